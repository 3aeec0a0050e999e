"""Datasets and prompts that a team keeps in Langfuse."""
