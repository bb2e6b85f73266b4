"""Overlaps the steps of reading one file. Threads suffice, since those steps run without the GIL."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def read_ahead(items: Generator[T, None, None]) -> Generator[T, None, None]:
    """Yields the items, none of which is None. A thread makes the next while the caller works on the last."""
    with closing(items), ThreadPoolExecutor(1, "pregel-read") as thread:
        coming = thread.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item


def map_ahead(function: Callable[[T], R], items: Iterable[T], threads: int) -> Generator[R, None, None]:
    """Like `map`, but works on that many items at once. Results and errors still come in the items' order."""
    if threads <= 1:
        yield from map(function, items)
        return
    running: deque[Future[R]] = deque()
    remaining = iter(items)
    with ThreadPoolExecutor(threads, "pregel-parse") as pool:
        while True:
            try:
                running.append(pool.submit(function, next(remaining)))
            except Exception as ending:
                yield from (future.result() for future in running)
                if isinstance(ending, StopIteration):
                    return
                raise
            if len(running) == threads:
                yield running.popleft().result()
