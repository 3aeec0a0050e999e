"""`gatewright serve`: pages for people and a JSON API for programs, both behind tokens."""
