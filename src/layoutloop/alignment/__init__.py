"""Dynamic-margin preference optimisation, Uni-Layout 4.4."""
