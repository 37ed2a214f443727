"""Measures the data, the labels and the trained models. The figures become the JSON reports."""
