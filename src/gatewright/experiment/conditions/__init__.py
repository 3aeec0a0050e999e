"""When a verdict counts: what a promotion needs, and whether a regression fails the run."""
