"""Parses a pattern, plans the search for its matches, and runs that on a worker's threads."""
