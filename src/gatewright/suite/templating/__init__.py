"""Users' Jinja templates, and the sandbox that bounds what they may do."""
