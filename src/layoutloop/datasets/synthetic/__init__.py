"""Seeded procedural layouts for all four tasks."""
