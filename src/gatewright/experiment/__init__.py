"""The steps from a suite to a result, as library calls. The command line and `evaluate` only wrap these."""
