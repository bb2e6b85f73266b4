"""Compiles the engine and users' programs with numba, and caches the machine code."""

from pregel.process import garbage_collection

with garbage_collection.importing():
    import numba  # noqa: F401
