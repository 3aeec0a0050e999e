"""Blue-green releases behind nginx, for a commit that has the evidence for it."""
