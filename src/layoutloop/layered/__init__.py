"""Reads slides and Photoshop files into dressed designs."""
