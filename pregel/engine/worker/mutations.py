"""Changes a worker's edges at a barrier. Removals come first, and a removed vertex gains no edge."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from pregel.engine.compute.state import WorkerState
from pregel.engine.memory import MemoryBudget
from pregel.engine.messaging.batches import Batch, sort_by_target
from pregel.engine.states import REMOVED
from pregel.engine.threads import ThreadPool
from pregel.engine.topology.additions import add_edges
from pregel.engine.topology.edges import PartitionEdges
from pregel.engine.topology.removals import EVERY_EDGE, remove_edges
from pregel.errors import JobFailed

Rows = NDArray[np.int64]
MUTATION_WORK = 16  # Applying one mutation takes about as long as handling this many items of an array.


class Mutations:
    def __init__(self, state: WorkerState, pool: ThreadPool, budget: MemoryBudget) -> None:
        self._held, self._states = state.job.held, state.job.states
        self._graphs, self._pool, self._budget = state.job.graphs, pool, budget

    def remove(self, removals: list[Batch], delivery: int) -> None:
        def apply(edges: PartitionEdges, side: int, slots: Rows, rows: Rows) -> None:
            remove_edges(edges, side, slots, rows.ravel(), delivery)

        self._by_side([self._without_redundant(batch) for batch in removals], apply)

    def add(self, additions: list[Batch]) -> None:
        def apply(edges: PartitionEdges, side: int, slots: Rows, rows: Rows) -> None:
            stay = (self._states[slots] != REMOVED) & (self._states[rows[:, 0] >> 1] != REMOVED)
            add_edges(edges, side, slots[stay], rows[stay], self._budget)

        self._by_side(additions, apply)

    def _without_redundant(self, removals: Batch) -> Batch:
        """A vertex that was removed loses every edge by one removal, and needs none for its single edges."""
        targets, payloads = removals.targets(), removals.payloads()
        removes_all = payloads.ravel() >> 1 == EVERY_EDGE
        self._states[targets[removes_all]] = REMOVED  # Another worker's vertex is not marked yet.
        needed = np.flatnonzero((self._states[targets] != REMOVED) | removes_all)
        return Batch.of(targets[needed], payloads[needed])

    def _by_side(
        self, batches: list[Batch], apply: Callable[[PartitionEdges, int, Rows, Rows], None]
    ) -> None:
        if self._graphs.leaders is not None:
            raise JobFailed("a step on a contracted graph cannot add or remove edges or vertices")
        batch = sort_by_target(batches, self._pool, self._budget)
        slots, rows = batch.targets(), batch.payloads()
        sides = list(self._held.values())
        starts = [both[0].start for both in sides]
        boundaries = slots.searchsorted([*starts, starts[-1] + len(sides[-1][0].offsets) - 1]).tolist()

        def change(index: int) -> None:
            span = slice(boundaries[index], boundaries[index + 1])
            for side, edges in enumerate(sides[index]):
                apply(edges, side, slots[span], rows[span])

        touched = [index for index in range(len(sides)) if boundaries[index] < boundaries[index + 1]]
        self._pool.map(change, touched, work=MUTATION_WORK * len(slots))
