"""Alembic migrations: append only, one for each format version."""
