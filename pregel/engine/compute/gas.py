"""Gather, apply, scatter, as a vertex program.

A vertex gathers by pulling its neighbours' published values along every edge. It scatters by broadcasting its
change, with `scatter` as the edge function, so the first edge that says yes wakes a neighbour and the rest
are never looked at.
"""

from typing import Any

import numpy as np

from pregel.compiler.arrays import copy_to_heap
from pregel.compiler.memory import Cells, Struct
from pregel.compiler.primitives import sides
from pregel.engine.arrays import Store, Writer
from pregel.engine.compute.state import WorkerState
from pregel.engine.compute.vertex import Vertex
from pregel.engine.frontier import VertexSet
from pregel.engine.memory import MemoryBudget
from pregel.engine.messaging.inbox import CombinedMessages
from pregel.engine.messaging.mailboxes import Mailboxes
from pregel.engine.messaging.outbox import SortedBatch
from pregel.engine.protocol import ROUND
from pregel.engine.states import HALTED
from pregel.engine.tasks import NO_LIMIT
from pregel.engine.topology.edges import IN_SIDE, OUT_SIDE, Cursor
from pregel.engine.topology.hubs import END, FIRST, HUB, PARTITION, PIECE_WORDS, SIDE
from pregel.engine.topology.partitions import Partitions
from pregel.program.declaration import Declaration
from pregel.program.features import Change, Features


class Gathering(Struct):
    """The state for gathering that all of a worker's threads share."""

    def __init__(
        self,
        declaration: Declaration,
        features: Features,
        partitions: Partitions,
        hub_degree: int,
        budget: MemoryBudget,
    ) -> None:
        super().__init__()
        both = features.gather_from == "both" and partitions.directed
        self.first_side = OUT_SIDE if both or features.gather_from == "out" else IN_SIDE
        self.end_side = self.first_side + 1 + both
        self.scatter_to = sides(features.scatter_to)
        self.colors = partitions.colors if features.asynchronous else np.zeros(0, np.uint32)

        # A vertex with more edges than this to gather is a hub. Its edges are gathered in pieces.
        self.hub_degree = hub_degree if features.splits_hubs else NO_LIMIT
        self.hubs = partitions.hubs(range(self.first_side, self.end_side), self.hub_degree)
        self.parts = SortedBatch(declaration.message)  # the totals of their pieces

        # These are the pieces that this worker gathers, for the hubs of all workers, and their totals.
        self.pieces, self.positions = np.zeros(0, np.int64), np.zeros(0, np.int64)
        self.neighbors = np.zeros(0, np.uint32)
        self.totals, self.has_total = Cells(declaration.message, 1), np.zeros(0, np.uint8)

        # When most vertices are about to compute, a sweep over tiles gathers for all of them at once.
        vertices, store = partitions.graph.vertices, Store(declaration.message, partitions.slots, budget)
        never_finished, unread = np.zeros(vertices, np.uint8), VertexSet(vertices, partitions.chunk_starts)
        self.swept, self.is_swept = Mailboxes(store, unread, never_finished, keeps_messages=True), 0


class GatherApplyScatter(Struct):
    """Adapts a gather-apply-scatter program to the interface of a vertex program."""

    scatters: bool
    initializes: bool
    asynchronous: bool

    def __init__(
        self,
        declaration: Declaration,
        features: Features,
        program: Any,
        cursor: Cursor,
        state: WorkerState,
        gathering: Gathering,
        gathered: CombinedMessages,
        values: Writer,
    ) -> None:
        super().__init__()
        self._constants(
            scatters=hasattr(declaration.cls, "scatter"),
            initializes=hasattr(declaration.cls, "initial"),
            asynchronous=features.asynchronous,
        )
        self.program, self.cursor, self.state, self.values = program, cursor, state, values
        self.gathering, self.gathered, self.published_words = gathering, gathered, state.published.raw()

    def initialize(self, vertex: Vertex) -> None:
        if self.initializes:
            vertex.value = self.program.initial(vertex)
        if self.asynchronous:
            vertex._advance_state(HALTED)  # It waits for its colour's turn.

    def compute(self, vertex: Vertex, wakes: Any) -> None:
        slot = self.cursor.slot
        self.gather()
        self.program.apply(vertex, self.gathered._cells[0] if self.gathered._count else None)
        vertex._advance_state(HALTED)
        if self.scatters:
            vertex._broadcast(Change(self.state.published[slot], vertex.value), self.gathering.scatter_to)
        elif self.values.differs(slot, self.published_words):
            vertex._broadcast(0, self.gathering.scatter_to)

    def gather(self) -> None:
        gathering, gathered, slot, degree = self.gathering, self.gathered, self.cursor.slot, 0
        for side in range(gathering.first_side, gathering.end_side):
            first, end = self.cursor.edges(side).span(slot)
            degree += end - first
        gathered._count = 0
        if degree > gathering.hub_degree:
            gathered._seek(slot)
            gathered._take_from_inbox()
        elif gathering.is_swept:
            gathered._cells[0], gathered._count = gathering.swept.cells[slot], gathering.swept.full[slot]
        else:
            for side in range(gathering.first_side, gathering.end_side):
                gathered._pull_every(self.state.published, side)

    def gather_piece(self, piece: int, heap: Any) -> None:
        """Gathers one piece of a hub's edges, which it reads in the partition of the hub's neighbours."""
        gathering, gathered, cursor, at = self.gathering, self.gathered, self.cursor, PIECE_WORDS * piece
        cursor.partition, side = gathering.pieces[at + PARTITION], gathering.pieces[at + SIDE]
        gathered._count = 0
        for edge in range(gathering.pieces[at + FIRST], gathering.pieces[at + END]):
            cursor.slot, position = gathering.neighbors[edge], gathering.positions[edge]
            if cursor.edges(side).holds(position):
                gathered._receive(self.state.published[cursor.slot], side, position)
        gathering.has_total[piece] = gathered._count
        if gathered._count:
            gathering.totals[piece] = copy_to_heap(heap, gathering.totals, gathered._cells[0])

    def hub_of(self, piece: int) -> int:
        return int(self.gathering.pieces[PIECE_WORDS * piece + HUB])

    def bucket(self, vertex: Vertex, wake: Any) -> int:
        """In an asynchronous run, the next turn of the vertex's colour, in this round or the next."""
        current = self.state.queue.current
        bucket: int = (current + 1 & -ROUND) + self.gathering.colors[self.cursor.slot]
        return bucket if bucket > current else bucket + ROUND

    def output(self, vertex: Vertex) -> Any:
        return self.program.output(vertex)
