"""What the `http`, `command` and `mcp` targets are made of."""
