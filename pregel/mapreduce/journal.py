"""Remembers what finished tasks returned, so that interrupted work goes on where it stopped.

The work must ask for the same stages and tasks whenever it gets the same answers. The journal is no stored
format: it counts only for the code that wrote it, and any other begins again.
"""

import collections
import contextlib
import pickle
from pathlib import Path
from typing import Any, TypeVar

from pregel import storage
from pregel.mapreduce.holding import held_in
from pregel.storage import Location

T = TypeVar("T")

_PINNED = -1  # This stands in for the number of a stage.


class Journal:
    """A file of pickled entries, each the number of a stage, the number of a task, and its answer."""

    def __init__(self, folder: Path, work: object, scratch: Location) -> None:
        """`work` describes all that the answers depend on. It must print the same in every process.

        The answers name files in `scratch`, so none is written down while those are held in memory.
        """
        self._scratch, self._unwritten = scratch, list[bytes]()
        sources = sorted(Path(__file__).parents[1].rglob("*.py"))
        name = storage.digest({"work": repr(work), "code": [file.stat().st_mtime_ns for file in sources]})
        self._file = folder / f"{name}.journal"
        self._stage = _PINNED
        self._answers: dict[int, dict[int, Any]] = collections.defaultdict(dict)
        with contextlib.suppress(FileNotFoundError), self._file.open("r+b") as file:
            whole = 0
            with contextlib.suppress(EOFError, pickle.UnpicklingError):  # The last entry may be cut short.
                while True:
                    stage, task, answer = pickle.load(file)
                    self._answers[stage][task], whole = answer, file.tell()
            file.truncate(whole)
        self.resumed_tasks = sum(len(own) for stage, own in self._answers.items() if stage != _PINNED)

    def pinned(self, value: T) -> T:
        """The value that the first attempt gave. Call this once, before any stage."""
        if not self.resumed_tasks:
            self.record(0, value)
            return value
        first: T = self._answers[_PINNED][0]
        return first

    def next_stage(self) -> dict[int, Any]:
        """Begins a stage, and returns the answers that it has already, by task."""
        self._stage += 1
        return self._answers.pop(self._stage, {})

    def record(self, task: int, answer: object) -> None:
        self._unwritten.append(pickle.dumps((self._stage, task, answer)))
        if not held_in(self._scratch):
            with self._file.open("ab") as file:
                file.writelines(self._unwritten)
            self._unwritten.clear()
