"""The state of a worker's vertices, in one copy for all its threads."""

import itertools

import numpy as np

from pregel.compiler.memory import Cells, Struct, Table
from pregel.engine.arrays import Store
from pregel.engine.frontier import VertexSet
from pregel.engine.memory import MemoryBudget
from pregel.engine.messaging.broadcasts import BroadcastBuffer, Senders
from pregel.engine.messaging.buckets import BucketQueue
from pregel.engine.messaging.mailboxes import Mailboxes
from pregel.engine.messaging.outbox import Segments, SortedBatch
from pregel.engine.protocol import Assignment
from pregel.engine.tasks import Tasks
from pregel.engine.topology.edges import SIDES, PartitionEdges
from pregel.engine.topology.held import held_sides
from pregel.engine.topology.partitions import Partitions
from pregel.engine.topology.view import heeds_weights
from pregel.program.features import Features


class WorkerState(Struct):
    """While threads run, each writes only what belongs to the chunk or the share that it has taken.

    Arrays that go by slot span the whole graph, but the system gives memory only to the part that is used.
    """

    stores: dict[str, Store]  # all the rows that may hold arrays, by name
    # By partition, this has the worker's own edges, or all if the program reads them.
    held: dict[int, tuple[PartitionEdges, ...]]
    # A partition that sends many messages has them combined here first, so that fewer wait and travel.
    staging: Mailboxes

    def __init__(
        self, assignment: Assignment, features: Features, partitions: Partitions, budget: MemoryBudget
    ) -> None:
        super().__init__()
        declaration, vertices, owned = (
            assignment.code.declaration,
            partitions.graph.vertices,
            partitions.slots,
        )
        held = held_sides(partitions, features.reads_edges, heeds_weights(assignment))
        vars(self).update(stores={}, held=held)
        self.sides = Table([held[p][side] for p in partitions.numbers for side in (0, -1)])
        if features.mutates:
            self.allow_removals()
        self.tasks = Tasks()

        self.stores["values"] = Store(declaration.value, owned, budget, writable=True)
        self.stores["values"].set_initial()
        self.values = self.stores["values"].cells  # by slot
        self.states = states = np.zeros(vertices, np.uint8)  # by slot
        self.rows = Cells(declaration.row or declaration.value, 1)  # by slot, once the result is written
        if features.reads_values:
            self.stores["published"] = Store(declaration.value, range(vertices), budget)
            self.stores["published"].set_initial()
            self.published = self.stores["published"].cells  # every vertex's value at the last barrier

        self.frontier = frontier = VertexSet(vertices, partitions.chunk_starts)  # those that compute next
        queued = vertices * features.prioritized
        self.queue = BucketQueue(queued, frontier, VertexSet(queued, partitions.chunk_starts))

        self.segments = Segments(frontier.chunk_count)
        self.inbox = SortedBatch(features.message)
        edges = [sum(len(sides[side].neighbors) for sides in partitions.sides) for side in SIDES]
        senders = [Senders(frontier, vertices, count) for count in edges]
        self.buffers = Table(
            [BroadcastBuffer(features.message, vertices, own, features.combines) for own in senders]
        )
        if features.combines:
            own = self.stores["mailboxes"] = Store(features.message, owned, budget)
            every = self.stores["staging"] = Store(features.message, range(vertices), budget)
            arrivals, keeps = self.queue.changed if features.prioritized else frontier, not features.gathers
            self.mailboxes = Mailboxes(own, arrivals, states, keeps, features.prioritized)
            staged = VertexSet(vertices, np.array(partitions.graph.starts))
            vars(self).update(staging=Mailboxes(every, staged, states, keeps))

    def allow_removals(self) -> None:
        for edges in itertools.chain(*self.held.values()):
            edges.allow_removals()

    def every_side(self) -> Table[PartitionEdges]:
        return Table([sides[side] for sides in self.held.values() for side in (0, -1)])
