"""Production records, held to objectives and to a reference."""
