"""Keeps the files of a shuffle in memory, while they are small and quick to make again.

Only tasks in this process can read such files, and a kill loses them. So once they exceed the memory budget
or `MAX_SECONDS` have passed, all of them spill to their folder. Later files are written there directly.
"""

import contextlib
import threading
import time
from collections.abc import Callable, Iterable, Iterator

import pyarrow as pa

from pregel.storage import Location

MAX_SECONDS = 10.0

Write = Callable[[Location, Iterable[pa.RecordBatch]], None]

_folders: dict[Location, "HeldFiles"] = {}


class HeldFiles:
    """The files of one folder that have not been written to it. Tasks on several threads share them."""

    def __init__(self, budget: int) -> None:
        self.batches: dict[Location, list[pa.RecordBatch]] = {}
        self.has_spilled = False
        self._sizes: dict[Location, int] = {}
        self._budget, self._deadline = budget, time.monotonic() + MAX_SECONDS
        self._lock = threading.Lock()

    def keep(self, path: Location, batches: list[pa.RecordBatch], write: Write) -> None:
        """Holds one more file, and spills with `write` if that is too much."""
        size = pa.Table.from_batches(batches).get_total_buffer_size()
        with self._lock:
            if not self.has_spilled:
                self.batches[path], self._sizes[path] = batches, size
                if sum(self._sizes.values()) > self._budget or time.monotonic() > self._deadline:
                    self._spill(write)
                return
        write(path, batches)

    def expect(self, size: int, write: Write) -> None:
        """Spills now if files of this size are to come, which would only fill the budget first."""
        with self._lock:
            if size > self._budget and not self.has_spilled:
                self._spill(write)

    def forget(self, path: Location) -> bool:
        """Returns whether the file was held."""
        with self._lock:
            self._sizes.pop(path, None)
            return self.batches.pop(path, None) is not None

    def paths(self) -> list[Location]:
        with self._lock:
            return list(self.batches)

    def _spill(self, write: Write) -> None:
        """A file leaves memory only once it is whole in the folder, so readers always find it."""
        for path in list(self.batches):
            write(path, self.batches[path])
            del self.batches[path]
        self.has_spilled = True


@contextlib.contextmanager
def holding(folder: Location, budget: int) -> Iterator[HeldFiles]:
    """Within this context, the shuffle files that this process writes into the folder may stay in memory."""
    _folders[folder] = held = HeldFiles(budget)
    try:
        yield held
    finally:
        del _folders[folder]
        held.batches.clear()


def held_in(folder: Location) -> HeldFiles | None:
    """None if the folder's files are all in the folder."""
    held = _folders.get(folder)
    return None if held is None or held.has_spilled else held
