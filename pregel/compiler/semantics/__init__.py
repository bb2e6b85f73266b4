"""Makes compiled code mean what Python means, where numba's own meaning differs.

Each difference ends in one of three ways: a rule gives the operation Python's meaning, a check fails the job
at run time, or the function is refused and the program runs as Python. All of this lives in a pipeline of
our own, so code that others compile with numba in the same process is left as it is.
"""
