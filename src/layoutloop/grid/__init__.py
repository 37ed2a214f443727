"""Hand-written rules for a poster: the baseline, the last resort, and the teacher of the starter models."""
