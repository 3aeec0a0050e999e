"""A repository's pipeline, from `gatewright.ci.yaml`: what changed, its tests, its docs, its CI jobs."""
