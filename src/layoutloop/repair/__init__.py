"""Moves a sampled layout's boxes as little as it can, until the brief and the basic rules hold."""
