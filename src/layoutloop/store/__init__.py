"""Parquet tables and the paths of a workspace."""
