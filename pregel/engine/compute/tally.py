"""`Tally`: one thread's sparse accumulator (Gilbert, Moler and Schreiber, 1992).

An array as long as the graph says where each key's sum lies in a short list. Adding is then two reads, where
a hash table takes several times as long, and clearing costs only as much as was added.
"""

import numpy as np

from pregel.compiler.memory import Collection
from pregel.compiler.primitives import no_such_vertex, whole
from pregel.engine.topology.edges import Cursor


class ThreadTally(Collection):
    def __init__(self, cursor: Cursor) -> None:
        super().__init__(8)
        self._cursor = cursor
        self._places = np.zeros(cursor.vertices, np.uint32)  # by key: its place from 1 on, or else 0
        self._keys, self._sums = np.zeros(cursor.vertices + 1, np.uint32), np.zeros(cursor.vertices + 1)
        self._count = 0

    def add(self, key: int, amount: float) -> None:
        """Whether a key is new cannot be predicted, and a branch on it would keep reads from overlapping."""
        places, keys, sums, count = self._places, self._keys, self._sums, self._count
        place = places[self._checked(key)]
        count += place == 0
        place += count * (place == 0)
        places[key], keys[place], self._count = place, key, count
        sums[place] += amount

    def clear(self) -> None:
        for place in range(1, self._count + 1):
            self._places[self._keys[place]], self._sums[place] = 0, 0.0
        self._count = 0

    def __getitem__(self, key: int) -> float:
        return float(self._sums[self._places[self._checked(key)]])

    def __len__(self) -> int:
        return self._count

    def _span(self) -> tuple[int, int]:
        return 1, self._count + 1

    def _item(self, position: int) -> tuple[int, float]:
        return self._keys[position], self._sums[position]

    def _checked(self, key: int) -> int:
        if not 0 <= whole(key) < self._cursor.vertices:
            no_such_vertex("a Tally was given", key)
        return key
