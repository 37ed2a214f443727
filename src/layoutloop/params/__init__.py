"""Typed sections of params.yaml, a module each."""
