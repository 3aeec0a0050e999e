"""What apps import in production: a few modules of the standard library, and nothing else of Gatewright."""
