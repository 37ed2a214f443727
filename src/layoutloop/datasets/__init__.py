"""Sources of layouts, and their way into the training tables."""
