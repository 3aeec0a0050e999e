"""The candidate under load, graded afterwards, on the same runner, checks and store as any run."""
