"""What the `labels` commands do in a workspace, with its git, DVC and models."""
