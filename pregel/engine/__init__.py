"""Runs a vertex program: a coordinator, and workers that each own a run of partitions."""
