"""A repository as it was at a commit, and a process that runs a target in it."""
