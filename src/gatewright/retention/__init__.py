"""Removes what people and models wrote from the store, and keeps the digests and figures."""
