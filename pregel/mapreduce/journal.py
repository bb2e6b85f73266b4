"""Remembers what finished tasks returned, so that interrupted work goes on where it stopped.

Given the same results, the work must ask for the same stages and tasks. A journal is valid only for the
version of the code that wrote it. Any other version starts the work again.
"""

import collections
import contextlib
import functools
import pickle
from pathlib import Path
from typing import Any, TypeVar

from pregel import storage
from pregel.mapreduce.holding import held_in
from pregel.storage import Location

T = TypeVar("T")

_SETUP = -1  # the stage number of the entry that `from_first_attempt` writes


class Journal:
    """A file of pickled entries, each the number of a stage, the number of a task, and its result."""

    def __init__(self, folder: Path, work: object, scratch: Location) -> None:
        """`work` describes all that the results depend on. It must print the same in every process.

        The results name files in `scratch`, so none is written down while those are held in memory.
        """
        self._scratch, self._unwritten = scratch, list[bytes]()
        self._folder, self._work = folder, repr(work)
        self._stage = _SETUP
        self._results: dict[int, dict[int, Any]] = collections.defaultdict(dict)
        if any(folder.glob("*.journal")):
            self._read()
        self.resumed_tasks = sum(len(tasks) for stage, tasks in self._results.items() if stage != _SETUP)

    @functools.cached_property
    def _file(self) -> Path:
        """Listing the sources takes longer than a small ingest, which never has a journal to name."""
        sources = sorted(Path(__file__).parents[1].rglob("*.py"))
        name = storage.digest({"work": self._work, "code": [file.stat().st_mtime_ns for file in sources]})
        return self._folder / f"{name}.journal"

    def _read(self) -> None:
        with contextlib.suppress(FileNotFoundError), self._file.open("r+b") as file:
            valid_bytes = 0
            with contextlib.suppress(EOFError, pickle.UnpicklingError):  # The last entry may be cut short.
                while True:
                    stage, task, result = pickle.load(file)
                    self._results[stage][task], valid_bytes = result, file.tell()
            file.truncate(valid_bytes)

    def from_first_attempt(self, value: T) -> T:
        """The value that the first attempt gave. Call this once, before any stage."""
        if not self.resumed_tasks:
            self.record(0, value)
            return value
        first: T = self._results[_SETUP][0]
        return first

    def next_stage(self) -> dict[int, Any]:
        """Begins a stage, and returns the results that it has already, by task."""
        self._stage += 1
        return self._results.pop(self._stage, {})

    def record(self, task: int, result: object) -> None:
        self._unwritten.append(pickle.dumps((self._stage, task, result)))
        if not held_in(self._scratch):
            with self._file.open("ab") as file:
                file.writelines(self._unwritten)
            self._unwritten.clear()
