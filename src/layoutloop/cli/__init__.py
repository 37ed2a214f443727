"""The layoutloop command."""
