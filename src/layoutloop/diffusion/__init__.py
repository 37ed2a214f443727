"""UniLayDiff: one diffusion transformer for poster layouts."""
