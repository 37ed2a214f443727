"""CSV feeds: their cells, and the briefs that a template makes of their rows."""
