"""Rewrites a user's function as simpler Python with the same meaning, before numba sees it.

Generator expressions, `any`, `all`, comprehensions of sets and dicts, and `key=` become plain loops. This
works on Python's syntax tree, and so depends neither on numba's internals nor on the form of the bytecode.
"""
