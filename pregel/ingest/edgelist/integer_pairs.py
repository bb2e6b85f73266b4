"""Reads the commonest form of a large graph: two whole numbers on each line, and nothing else.

One compiled pass both checks and converts them, in a third of the time that reading with Arrow takes.
"""

import numpy as np
from numpy.typing import NDArray

from pregel.compiler.cache import kernel, read_only

_MAX_DIGITS = 18  # Any number of so many fits in an int64.
_LF, _CR, _ZERO = b"\n\r0"


def read_pairs(data: bytearray, separator: str) -> NDArray[np.int64] | None:
    """The two columns, unless a line has anything else, or a number has a sign or a leading zero."""
    assert data.endswith(b"\n")  # The kernel stops there.
    # The shortest line has four bytes. Pages of the array that are never written take no memory.
    columns = np.empty((2, len(data) // 4 + 1), np.int64)
    rows = _parse(read_only(np.frombuffer(data, np.uint8)), ord(separator), columns)
    return None if rows < 0 else columns[:, :rows]


@kernel
def _parse(data: NDArray[np.uint8], separator: int, columns: NDArray[np.int64]) -> int:
    """Returns the number of rows, or -1. Positions are unsigned, so numba omits wraparound."""
    at, row, one = np.uint64(0), 0, np.uint64(1)
    while at < np.uint64(len(data)):
        for column in range(2):
            start, number = at, 0
            while _ZERO <= data[at] <= _ZERO + 9:
                number = 10 * number + np.int64(data[at]) - _ZERO  # type: ignore[assignment]
                at += one
            digits = np.int64(at - start)
            if not 0 < digits <= _MAX_DIGITS or (data[start] == _ZERO and digits > 1):
                return -1
            if column and data[at] == _CR:
                at += one
            if data[at] != (_LF if column else separator):
                return -1
            columns[column, np.uint64(row)] = number
            at += one
        row += 1
    return row
