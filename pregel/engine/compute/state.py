"""The state of a worker's vertices, in one copy for all its threads."""

import itertools

import numpy as np

from pregel.compiler.memory import Cells, Struct, Table
from pregel.engine.arrays import Store
from pregel.engine.memory import MemoryBudget
from pregel.engine.messaging.broadcasts import BroadcastBuffer
from pregel.engine.messaging.buckets import BucketQueue
from pregel.engine.messaging.mailboxes import Mailboxes
from pregel.engine.messaging.outbox import SortedBatch
from pregel.engine.messaging.sweep import Tiling
from pregel.engine.protocol import Assignment
from pregel.engine.states import AWAKE
from pregel.engine.topology.edges import SIDES, PartitionEdges
from pregel.engine.topology.held import held_sides
from pregel.engine.topology.partitions import Partitions
from pregel.engine.topology.view import heeds_weights
from pregel.program.features import Features

# These are the tasks that threads are started on.
COMPUTE, PUSH, OUTPUT, DELIVER, PULL, PUBLISH, INITIALIZE, FIND_HUBS, GATHER = range(9)
SEGMENT_WORDS = 3


class WorkerState(Struct):
    """While threads run, each writes only the items of the chunk that it has taken.

    Arrays that go by slot span the whole graph, but the system gives memory only to the part that is used.
    """

    stores: dict[
        str, Store
    ]  # `values`, and where the program needs them `published`, `mailboxes` and `staging`
    # By partition, this has the worker's own edges, or all if the program reads them.
    held: dict[int, tuple[PartitionEdges, ...]]

    def __init__(
        self, assignment: Assignment, features: Features, partitions: Partitions, budget: MemoryBudget
    ) -> None:
        super().__init__(48)
        declaration = assignment.code.declaration
        vertices, owned = partitions.graph.vertices, partitions.slots
        chunks = self.chunks = len(partitions.partition_of_chunk)
        self.chunk_starts = partitions.chunk_starts
        self.partition_of_chunk = partitions.partition_of_chunk
        vars(self).update(
            stores={}, held=held_sides(partitions, features.reads_edges, heeds_weights(assignment))
        )
        self.sides = Table([self.held[p][side] for p in partitions.numbers for side in (0, -1)])

        self.stores["values"] = Store(declaration.value, owned, budget, writable=True)
        self.stores["values"].set_initial()
        self.values = self.stores["values"].cells  # by slot
        self.states = np.zeros(vertices, np.uint8)  # by slot
        self.rows = Cells(declaration.row or declaration.value, 1)  # by slot, once the result is written

        # The frontier lists the vertices that are awake: each chunk's from its own first slot on. It has two
        # halves, and each superstep reads the half that the last one wrote.
        self.frontier = np.zeros(2 * vertices, np.uint32)
        self.awake = np.zeros(chunks, np.int64)  # how many of each chunk's vertices are listed
        self.active = np.zeros(chunks, np.int64)  # how many of them computed
        self.dense = 1  # whether to visit every vertex, and not only the frontier and the inbox's targets
        self.drowsiest = AWAKE  # Vertices up to this state compute even without a message.

        self.inbox = SortedBatch(features.message)
        self.buffers = Table([BroadcastBuffer(features.message, partitions, side) for side in SIDES])
        self.first_pulled = self.end_pulled = 0  # the range of sides whose buffers have anything to pull

        self.task = COMPUTE
        self.next_chunk = np.zeros(1, np.int64)  # the counter from which threads take chunks
        self.end_chunk = 0
        self.outbox_limit = 0  # A thread takes no more chunks once it holds this many messages and sums.

        # Each chunk's single messages form a segment of some thread's outbox: the thread's number, its first
        # row and its end. Behind those come the segments that each chunk pushes. Read in this order, they
        # give the messages in the order in which a single thread would have sent them.
        self.segments = np.zeros(SEGMENT_WORDS * 2 * chunks, np.int64)
        self.first_segment = self.end_segment = 0  # those that are being delivered

        if features.reads_values:
            self.stores["published"] = Store(declaration.value, range(vertices), budget)
            self.stores["published"].set_initial()
            self.published = self.stores["published"].cells  # every vertex's value at the last barrier
            # Each chunk lists here the vertices that computed. Publishing leaves those whose value changed.
            self.computed = np.zeros(vertices, np.uint32)
            self.changed = np.zeros(chunks, np.int64)
        if features.combines:
            self.stores["mailboxes"] = Store(features.message, owned, budget)
            self.stores["staging"] = Store(features.message, range(vertices), budget)
            self.mailboxes = Mailboxes(partitions.chunk_starts, vertices, assignment.threads)
        if features.prioritized:
            self.queue = BucketQueue(self.mailboxes)
        if features.can_sweep:
            self.tiling = Tiling()

    def every_side(self) -> Table[PartitionEdges]:
        return Table([sides[side] for sides in self.held.values() for side in (0, -1)])

    def changed_slots(self) -> np.typing.NDArray[np.uint32]:
        listed = np.asarray(self.computed)
        spans = itertools.compress(zip(self.chunk_starts, self.changed, strict=False), self.changed)
        return np.concatenate([listed[:0], *(listed[first : first + count] for first, count in spans)])
