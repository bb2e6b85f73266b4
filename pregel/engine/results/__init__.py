"""A job's result: how its rows become columns, how they are sorted, and how they are stored and read."""
