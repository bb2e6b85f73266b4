"""The state of a worker's vertices, in one copy for all its threads."""

import itertools

import numpy as np

from pregel.compiler.memory import Cells, Struct, StructArray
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
from pregel.engine.topology.graphs import JobGraphs, partition_sides
from pregel.engine.topology.partitions import Partitions
from pregel.engine.topology.view import uses_weights
from pregel.program.declaration import Declaration
from pregel.program.features import Features


class JobState:
    """The state that all steps of an algorithm share. A vertex program has one step and one property."""

    def __init__(
        self, assignment: Assignment, features: Features, partitions: Partitions, budget: MemoryBudget
    ) -> None:
        declaration = assignment.code.declaration
        # By partition, this has the worker's own edges, or all if the program reads them.
        self.held = partition_sides(partitions, features.reads_edges, uses_weights(assignment))
        if features.mutates:
            self.allow_removals()
        self.graphs = JobGraphs(self.held, partitions)
        self.states = np.zeros(partitions.graph.vertices, np.uint8)  # by slot
        self.delivery = 0  # how many times messages and mutations have been delivered
        declared = {
            values_channel(name): (member.layout, member.initial)
            for name, member in declaration.properties.items()
        }
        declared[VALUES] = declaration.value, declaration.value.initial()
        self.properties = {  # by the channel in which their changes travel
            channel: PropertyStores(number, *spec, partitions, budget)
            for number, (channel, spec) in enumerate(declared.items())
        }
        if features.reads_values:
            values = self.properties[VALUES]
            values.published.set_initial(values.initial)
            values.is_published = True

    def allow_removals(self) -> None:
        for edges in itertools.chain(*self.held.values()):
            edges.allow_removals()


class WorkerState(Struct):
    """One step's state. A thread writes only what belongs to the chunk or range that it has taken.

    Arrays that go by slot span the whole graph, but the system gives memory only to the part that is used.
    """

    job: JobState
    properties: dict[str, PropertyStores]  # those that this step names
    stores: list[Store]  # all the rows that may hold arrays
    # A partition that sends many messages has them combined here first, so that fewer wait and travel.
    staging: Mailboxes

    def __init__(
        self,
        job: JobState,
        declaration: Declaration,
        features: Features,
        partitions: Partitions,
        budget: MemoryBudget,
    ) -> None:
        super().__init__()
        vertices, owned = partitions.graph.vertices, partitions.slots
        channels = [VALUES] if declaration.step is None else map(values_channel, declaration.properties)
        properties = {channel: job.properties[channel] for channel in channels}
        stores = [store for stores in job.properties.values() for store in (stores.own, stores.published)]
        vars(self).update(job=job, properties=properties, stores=stores)
        self.sides = StructArray([job.held[p][side] for p in partitions.numbers for side in (0, -1)])
        self.tasks = Tasks()

        self.states = states = job.states
        self.values = job.properties[VALUES].own.cells  # by slot
        self.published = job.properties[VALUES].published.cells
        self.rows = Cells(declaration.row or declaration.value, 1)  # by slot, once the result is written

        self.frontier = frontier = VertexSet(vertices, partitions.chunk_starts)
        queued = vertices * features.prioritized
        self.queue = BucketQueue(queued, frontier, VertexSet(queued, partitions.chunk_starts))

        self.segments = Segments(frontier.chunk_count)
        self.inbox = SortedBatch(features.message)
        edges = [sum(len(sides[side].neighbors) for sides in partitions.sides) for side in SIDES]
        sending = vertices * declaration.takes_messages
        senders = [Senders(frontier, sending, count) for count in edges]
        self.buffers = StructArray(
            [BroadcastBuffer(features.message, sending, side, features.combines) for side in senders]
        )
        if features.combines:
            local, every = (Store(features.message, slots, budget) for slots in (owned, range(vertices)))
            stores += local, every
            arrivals, keeps = self.queue.changed if features.prioritized else frontier, not features.gathers
            self.mailboxes = Mailboxes(local, arrivals, states, keeps, features.prioritized, features.running)
            staged = VertexSet(vertices, np.array(partitions.graph.starts))
            vars(self).update(staging=Mailboxes(every, staged, states, keeps))

    def every_side(self) -> StructArray[PartitionEdges]:
        return StructArray([sides[side] for sides in self.job.held.values() for side in (0, -1)])
