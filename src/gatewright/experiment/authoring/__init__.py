"""Help with writing a suite: a starter, and schemas for editors."""
