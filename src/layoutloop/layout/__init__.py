"""Layout and brief records, and their geometry."""
