"""The decorator for plain compiled loops."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compiles a function at its first call, and runs it without the GIL. Other kernels may call it.

    From Python it takes arrays, numbers and tuples of those, and returns None, a number or a tuple
    of numbers. Its caller allocates every array.
    """
    return cast(F, numba.njit(cache=True, nogil=True)(function))
