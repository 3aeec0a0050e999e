"""Looks after datasets: finds duplicates, shows coverage, assigns splits and freezes versions."""
