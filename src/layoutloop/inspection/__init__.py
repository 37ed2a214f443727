"""Measures the criteria of the finished poster, which rubric/criteria.yaml lists. The rubric sees only boxes."""
