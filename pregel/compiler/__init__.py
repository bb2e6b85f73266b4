"""Everything that extends numba: plain Python objects that compiled code can use, and the cache."""
