"""The unified generator of Uni-Layout 4.2."""
