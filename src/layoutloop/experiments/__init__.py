"""The papers' ablations. Each reads the artifacts of the workspace that it runs in."""
