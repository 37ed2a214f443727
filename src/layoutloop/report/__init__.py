"""Measures trained models on held-out data."""
