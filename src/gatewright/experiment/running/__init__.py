"""From a plan to trials in the store, and a decision."""
