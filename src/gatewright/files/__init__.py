"""Reads the files that people write, and says on which line they go wrong."""
