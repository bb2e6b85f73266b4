"""Everything that extends numba: plain Python objects that compiled code can use, and the cache."""

from pregel import collector

with collector.importing():
    import numba  # noqa: F401
