"""The three-stage labelling workflow of Uni-Layout 3.2."""
