"""Decides whether a superstep sweeps over tiles or pulls. The result is the same, so workers may differ."""

import numpy as np

from pregel.compiler.memory import Cells
from pregel.engine.compute.context import Context
from pregel.engine.compute.execution import Execution
from pregel.engine.messaging.broadcasts import PULLED
from pregel.engine.protocol import Assignment
from pregel.engine.tasks import NO_LIMIT, PULL, SWEEP
from pregel.engine.topology.edges import SIDES
from pregel.engine.topology.tiles import Tiling
from pregel.engine.topology.view import uses_weights


class Sweeping:
    def __init__(self, assignment: Assignment, context: Context, execution: Execution) -> None:
        self._assignment, self._context, self._execution = assignment, context, execution
        is_large = context.partitions.graph.vertices >= assignment.tuning.tiled_vertices
        self.is_possible = context.features.can_sweep and is_large and len(context.partitions.slots) > 0
        self._weighted = uses_weights(assignment) and context.features.reads_weights_on_edges

    def sweep_broadcasts(self) -> bool:
        """Fills the mailboxes and returns True, if every edge carries a message and there are tiles."""
        buffers = self._context.state.buffers
        sides = [side for side in SIDES if buffers[side].senders.route == PULLED]
        if self._context.gathering or not all(buffers[side].senders.complete for side in sides):
            return False
        tilings = self._tilings(sides)
        for side, tiling in tilings.items():
            if error := self._sweep(side, buffers[side].incoming, tiling):
                # A pull meets the same error, and knows its vertex.
                self._execution.run(PULL, 0, self._context.state.frontier.chunk_count, NO_LIMIT)
                raise self._execution.failure(self._execution.parts[0], error)
        return bool(tilings)

    def sweep_values(self) -> bool:
        """Gathers for every vertex and returns True, if most are about to compute and there are tiles.

        If `gather` raises, that may be for a vertex that is not woken. So the others gather for themselves.
        """
        state, gathering, owned = self._context.state, self._context.gathering, self._context.partitions.slots
        if not (gathering and self.is_possible) or 2 * np.count_nonzero(state.frontier.marks) < len(owned):
            return False
        tilings = self._tilings([1 - side for side in range(gathering.first_side, gathering.end_side)])
        np.asarray(gathering.swept.full)[owned.start : owned.stop] = 0
        return bool(tilings) and not any(
            self._sweep(side, state.published, tilings[side]) for side in tilings
        )

    def _tilings(self, sides: list[int]) -> dict[int, Tiling]:
        """By the senders' side. It is empty unless all these sides have tiles."""
        assignment, partitions = self._assignment, self._context.partitions
        state = self._context.state
        has_other_edges = state.job.graphs.leaders is not None or any(edges.mutated for edges in state.sides)
        if not (sides and self.is_possible) or has_other_edges:
            return {}
        partitions.dense_pulls += 1
        make = partitions.dense_pulls > assignment.tuning.pulls_before_tiles
        means = assignment.cache, self._context.pool, self._context.budget
        try:
            found = [partitions.tiling(side, self._weighted, *means, make) for side in sides]
        except (OSError, MemoryError):
            partitions.dense_pulls = -NO_LIMIT  # There is no room for tiles, and pulling needs none.
            return {}
        return dict(zip(sides, filter(None, found), strict=True)) if all(found) else {}

    def _sweep(self, side: int, sent: Cells, tiling: Tiling) -> BaseException | None:
        for parts in self._execution.parts:
            parts.structs[SWEEP].prepare(side, sent, tiling)
        groups = len(tiling.group_starts) - 1
        return next(filter(None, self._execution.attempt(SWEEP, 0, groups, NO_LIMIT)), None)
