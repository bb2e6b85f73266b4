"""Counts the memory that cannot be estimated before a job: single messages, arrays and added edges."""

import threading
import weakref
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import ByteSize

from pregel.process import resources

LARGE_BYTES = 1 << 24  # Before this much is taken, the system is asked whether it still has it.

_ADVICE = "Use more nodes, a higher job_memory, a combiner, or send_to_neighbors in place of a loop of send"


def readable(size: int) -> str:
    return ByteSize(size).human_readable(decimal=True, separator=" ")


class MemoryBudget:
    """What one worker may take beyond the estimate that was made before its job began."""

    def __init__(self, allowed: int, advice: str = _ADVICE) -> None:
        self._allowed, self._advice, self.used = allowed, advice, 0
        self._lock = threading.RLock()
        self.refusal: str | None = None  # the last error's text, which cannot cross compiled code

    def allocate(self, words: int, what: str = "arrays") -> NDArray[np.int64]:
        """Uninitialised words, which count against the budget until they are freed."""
        self.require(8 * words, what)
        return self.count(np.empty(words, np.int64))

    def for_edges(self, length: int, dtype: Any) -> NDArray[Any]:
        """Like `allocate`, for the edges that a filter keeps."""
        self.require(length * np.dtype(dtype).itemsize, "filtered edges")
        return self.count(np.empty(length, dtype))

    def count(self, array: NDArray[Any]) -> NDArray[Any]:
        self._change(array.nbytes)
        weakref.finalize(array, self._change, -array.nbytes)
        return array

    def require(self, size: int, what: str) -> None:
        """Raises `MemoryError` unless that many more bytes may be taken."""
        left = self._allowed - self.used
        if size >= LARGE_BYTES:
            left = min(left, resources.free_memory())
        if size > left:
            self.refusal = (
                f"the job has outgrown its memory: its {what} need {readable(self.used + size)} on one "
                f"worker, where {readable(max(self.used + left, 0))} is left for them. {self._advice}"
            )
            raise MemoryError(self.refusal)

    def _change(self, size: int) -> None:
        with self._lock:
            self.used += size
