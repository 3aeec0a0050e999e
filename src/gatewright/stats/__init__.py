"""Estimates and their uncertainty. No I/O. Only `weights`, `paired` and `ratios` import NumPy."""
