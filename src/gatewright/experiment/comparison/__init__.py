"""A decision from evidence that exists already: two stored runs, or two files of scores."""
