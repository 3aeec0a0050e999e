"""GitHub: its API, the workflows that `init` writes, and what a job reports."""
