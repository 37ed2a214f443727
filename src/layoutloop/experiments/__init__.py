"""The ablations of Uni-Layout 5.2.3 and 5.3.4. Each reads the artifacts of the workspace that it runs in."""
