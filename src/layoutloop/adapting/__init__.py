"""Adapts a finished ad to other contents and other sizes, and keeps its design."""
