"""Checks a repository's documentation."""
