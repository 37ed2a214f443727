"""Makes workspaces."""
