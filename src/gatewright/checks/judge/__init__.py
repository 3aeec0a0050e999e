"""`judge`: a model grades the answer, with closed labels."""
