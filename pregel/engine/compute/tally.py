"""`Tally`: one thread's sparse accumulator (Gilbert, Moler and Schreiber, 1992).

An array as long as the graph says where each key's sum lies in a short list. Adding is then two reads, where
a hash table takes several times as long, and clearing costs only as much as was added.

A key is often itself read at random, such as a neighbour's label. So additions first wait in a short queue,
which lets the processor fetch many keys and their places at once, and not one after another.
"""

import numpy as np

from pregel.compiler.memory import Collection
from pregel.compiler.primitives import as_int, no_such_vertex, prefetch
from pregel.engine.topology.edges import Cursor

QUEUE_LENGTH = 256


class ThreadTally(Collection):
    def __init__(self, cursor: Cursor) -> None:
        super().__init__(12)
        self._cursor = cursor
        self._places = np.zeros(cursor.vertices, np.uint32)  # by key: its place from 1 on, or else 0
        self._keys, self._sums = np.zeros(cursor.vertices + 1, np.uint32), np.zeros(cursor.vertices + 1)
        self._queued_keys, self._queued_amounts = np.zeros(QUEUE_LENGTH, np.uint32), np.zeros(QUEUE_LENGTH)
        self._count = self._queued = 0

    def add(self, key: int, amount: float) -> None:
        queued = self._queued
        self._queued_keys[queued], self._queued_amounts[queued] = self._checked(key), amount
        prefetch(self._places, key)
        self._queued = queued + 1
        if queued + 1 == QUEUE_LENGTH:
            self._add_queued()

    def clear(self) -> None:
        places, keys, sums = self._places, self._keys, self._sums
        for place in range(1, self._count + 1):
            places[keys[place]], sums[place] = 0, 0.0
        self._count = self._queued = 0

    def __getitem__(self, key: int) -> float:
        self._add_queued()
        return float(self._sums[self._places[self._checked(key)]])

    def __len__(self) -> int:
        self._add_queued()
        return self._count

    def _span(self) -> tuple[int, int]:
        return 1, len(self) + 1

    def _item(self, position: int) -> tuple[int, float]:
        self._add_queued()
        return self._keys[position], self._sums[position]

    def _add_queued(self) -> None:
        """This is branch-free: a mispredicted test for a new key would keep reads from overlapping."""
        if not self._queued:
            return
        places, keys, sums, count = self._places, self._keys, self._sums, self._count
        queued_keys, queued_amounts = self._queued_keys, self._queued_amounts
        for position in range(self._queued):
            key = queued_keys[position]
            place = places[key]
            count += place == 0
            place += count * (place == 0)
            places[key], keys[place] = place, key
            sums[place] += queued_amounts[position]
        self._count, self._queued = count, 0

    def _checked(self, key: int) -> int:
        if not 0 <= as_int(key) < self._cursor.vertices:
            no_such_vertex("a Tally was given", key)
        return key
