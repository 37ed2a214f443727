"""A reader for each format. It says what a file holds; `datasets.cleaning` decides what is usable."""
