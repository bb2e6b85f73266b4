"""Counts the memory that only running a program can tell: single messages, arrays and added edges."""

import threading
import weakref
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import ByteSize

from pregel import machine

LARGE_BYTES = 1 << 24  # Before this much is taken, the system is asked whether it still has it.


def readable(size: int) -> str:
    return ByteSize(size).human_readable(decimal=True, separator=" ")


class MemoryBudget:
    """What one worker may take beyond the estimate that was made before its job began."""

    def __init__(self, allowed: int) -> None:
        self._allowed, self._used = allowed, 0
        self._lock = threading.RLock()
        self.refusal: str | None = None  # Compiled code cannot pass this on, so it is kept here.

    def allocate(self, words: int, what: str = "arrays") -> NDArray[np.int64]:
        """Words that are not cleared, and count for as long as they live."""
        self.require(8 * words, what)
        return self.count(np.empty(words, np.int64))

    def count(self, array: NDArray[Any]) -> NDArray[Any]:
        self._change(array.nbytes)
        weakref.finalize(array, self._change, -array.nbytes)
        return array

    def require(self, size: int, what: str) -> None:
        """Raises `MemoryError` unless that many more bytes may be taken."""
        left = self._allowed - self._used
        if size >= LARGE_BYTES:
            left = min(left, machine.free_memory())
        if size > left:
            self.refusal = (
                f"the job has outgrown its memory: its {what} need {readable(self._used + size)} on one "
                f"worker, where {readable(max(self._used + left, 0))} is left for them. Use more nodes, "
                "a higher job_memory, a combiner, or send_to_neighbors in place of a loop of send"
            )
            raise MemoryError(self.refusal)

    def _change(self, size: int) -> None:
        with self._lock:
            self._used += size
