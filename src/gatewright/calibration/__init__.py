"""Measures a judge against people's labels, and records how far it may be trusted."""
