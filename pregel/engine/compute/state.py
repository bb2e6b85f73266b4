"""The state of a worker's vertices, in one copy for all its threads."""

import itertools

import numpy as np

from pregel.compiler.memory import Cells, Struct, Table
from pregel.engine.arrays import Store
from pregel.engine.compute.properties import PropertyStores
from pregel.engine.frontier import VertexSet
from pregel.engine.memory import MemoryBudget
from pregel.engine.messaging.broadcasts import BroadcastBuffer, Senders
from pregel.engine.messaging.buckets import BucketQueue
from pregel.engine.messaging.exchange import VALUES, values_channel
from pregel.engine.messaging.mailboxes import Mailboxes
from pregel.engine.messaging.outbox import Segments, SortedBatch
from pregel.engine.protocol import Assignment
from pregel.engine.tasks import Tasks
from pregel.engine.topology.edges import SIDES, PartitionEdges
from pregel.engine.topology.graphs import HeldGraphs
from pregel.engine.topology.held import held_sides
from pregel.engine.topology.partitions import Partitions
from pregel.engine.topology.view import heeds_weights
from pregel.program.declaration import Declaration
from pregel.program.features import Features


class LastingState:
    """What stays from one step of an algorithm to the next. A vertex program is one step and one property."""

    def __init__(
        self, assignment: Assignment, features: Features, partitions: Partitions, budget: MemoryBudget
    ) -> None:
        declaration = assignment.code.declaration
        # By partition, this has the worker's own edges, or all if the program reads them.
        self.held = held_sides(partitions, features.reads_edges, heeds_weights(assignment))
        if features.mutates:
            self.allow_removals()
        self.graphs = HeldGraphs(self.held, partitions)
        self.states = np.zeros(partitions.graph.vertices, np.uint8)  # by slot
        self.delivery = 0  # how often the worker has taken in what vertices sent
        declared = {
            values_channel(name): (own.layout, own.initial) for name, own in declaration.properties.items()
        }
        declared[VALUES] = declaration.value, declaration.value.initial()
        self.properties = {  # by the channel in which their changes travel
            channel: PropertyStores(number, *own, partitions, budget)
            for number, (channel, own) in enumerate(declared.items())
        }
        if features.reads_values:
            values = self.properties[VALUES]
            values.published.set_initial(values.initial)
            values.is_published = True

    def allow_removals(self) -> None:
        for edges in itertools.chain(*self.held.values()):
            edges.allow_removals()


class WorkerState(Struct):
    """One step's state. A thread writes only what belongs to the chunk or the share that it has taken.

    Arrays that go by slot span the whole graph, but the system gives memory only to the part that is used.
    """

    lasting: LastingState
    properties: dict[str, PropertyStores]  # those that this step names
    stores: list[Store]  # all the rows that may hold arrays
    # A partition that sends many messages has them combined here first, so that fewer wait and travel.
    staging: Mailboxes

    def __init__(
        self,
        lasting: LastingState,
        declaration: Declaration,
        features: Features,
        partitions: Partitions,
        budget: MemoryBudget,
    ) -> None:
        super().__init__()
        vertices, owned = partitions.graph.vertices, partitions.slots
        channels = [VALUES] if declaration.step is None else map(values_channel, declaration.properties)
        properties = {channel: lasting.properties[channel] for channel in channels}
        stores = [store for own in lasting.properties.values() for store in (own.own, own.published)]
        vars(self).update(lasting=lasting, properties=properties, stores=stores)
        self.sides = Table([lasting.held[p][side] for p in partitions.numbers for side in (0, -1)])
        self.tasks = Tasks()

        self.states = states = lasting.states
        self.values = lasting.properties[VALUES].own.cells  # by slot
        self.published = lasting.properties[VALUES].published.cells
        self.rows = Cells(declaration.row or declaration.value, 1)  # by slot, once the result is written

        self.frontier = frontier = VertexSet(vertices, partitions.chunk_starts)  # those that compute next
        queued = vertices * features.prioritized
        self.queue = BucketQueue(queued, frontier, VertexSet(queued, partitions.chunk_starts))

        self.segments = Segments(frontier.chunk_count)
        self.inbox = SortedBatch(features.message)
        edges = [sum(len(sides[side].neighbors) for sides in partitions.sides) for side in SIDES]
        sending = vertices * declaration.takes_messages
        senders = [Senders(frontier, sending, count) for count in edges]
        self.buffers = Table(
            [BroadcastBuffer(features.message, sending, own, features.combines) for own in senders]
        )
        if features.combines:
            own, every = (Store(features.message, slots, budget) for slots in (owned, range(vertices)))
            stores += own, every
            arrivals, keeps = self.queue.changed if features.prioritized else frontier, not features.gathers
            self.mailboxes = Mailboxes(own, arrivals, states, keeps, features.prioritized, features.running)
            staged = VertexSet(vertices, np.array(partitions.graph.starts))
            vars(self).update(staging=Mailboxes(every, staged, states, keeps))

    def every_side(self) -> Table[PartitionEdges]:
        return Table([sides[side] for sides in self.lasting.held.values() for side in (0, -1)])
