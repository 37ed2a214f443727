"""Pictures of layouts, for models and for people."""
