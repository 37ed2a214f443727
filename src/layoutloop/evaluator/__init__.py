"""The evaluator of Uni-Layout 4.3."""
