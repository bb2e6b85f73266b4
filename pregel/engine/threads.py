"""A worker's threads. They run compiled code and numpy, both of which release the GIL."""

import itertools
import math
import queue
import threading
import weakref
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")
R = TypeVar("R")

PARALLEL_ITEMS = 1 << 15
"""Waking a thread costs as much as handling about this many items of an array. Only the pool reads this."""


class ThreadPool:
    """The caller's thread and `size - 1` more, which end when the pool is dropped.

    The standard library's executor would not do: the interpreter waits for its threads at exit, and compiled
    code cannot be interrupted, so a program that loops for ever would keep a cancelled command from ending.
    """

    def __init__(self, size: int) -> None:
        self.size = size
        self._tasks: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._finished: queue.SimpleQueue[None] = queue.SimpleQueue()
        for _ in range(size - 1):
            queues = self._tasks, self._finished
            threading.Thread(target=_serve, args=queues, name="pregel-compute", daemon=True).start()
            weakref.finalize(self, self._tasks.put, None)

    def map(self, function: Callable[[T], R], items: Iterable[T], work: float = math.inf) -> list[R]:
        """Calls the function for every item. If any calls raise, the error of the first item is raised.

        `work` is how many array items the calls handle in all. For few, no other thread is woken.
        """
        listed = list(items)
        others = min(self.size, len(listed)) - 1
        if others < 1 or work < PARALLEL_ITEMS:
            return [function(item) for item in listed]
        untaken, results = enumerate(listed), dict[int, R]()
        errors: dict[int, BaseException] = {}

        def take_items() -> None:
            for index, item in untaken:
                try:
                    results[index] = function(item)
                except BaseException as error:
                    errors[index] = error

        for _ in range(others):
            self._tasks.put(take_items)
        take_items()
        for _ in range(others):
            self._finished.get()
        try:
            if errors:
                raise errors[min(errors)]
            return [results[index] for index in range(len(listed))]
        finally:
            # An error's traceback leads back to these two, and such a cycle would keep its frames alive.
            results.clear()
            errors.clear()

    def ranges(self, count: int) -> list[slice]:
        """Divides `count` items into one range for each thread that is worth waking."""
        runs = max(1, min(self.size, count // PARALLEL_ITEMS))
        boundaries = [count * run // runs for run in range(runs + 1)]
        return list(itertools.starmap(slice, itertools.pairwise(boundaries)))

    def for_blocks(self, function: Callable[[slice], R], count: int) -> list[R]:
        """Calls the function on blocks of `count` items. Arrays as long as a block stay in the cache."""
        size = 2 * PARALLEL_ITEMS
        return self.map(function, (slice(first, min(first + size, count)) for first in range(0, count, size)))

    def sort(self, array: NDArray[Any]) -> None:
        """Sorts in place: halves the array around medians until each thread has a part, then sorts those."""
        parts = [array]
        while len(parts) < self.size and len(parts[0]) >= PARALLEL_ITEMS:
            self.map(lambda part: part.partition(len(part) // 2), parts)
            parts = [half for part in parts for half in np.split(part, [len(part) // 2])]
        self.map(np.ndarray.sort, parts)


def _serve(
    tasks: "queue.SimpleQueue[Callable[[], None] | None]", finished: "queue.SimpleQueue[None]"
) -> None:
    while task := tasks.get():
        task()
        del task  # An idle thread must not keep its last task's arrays, or the pool itself, alive.
        finished.put(None)
