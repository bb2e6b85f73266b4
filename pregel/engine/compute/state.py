"""The state of a worker's vertices, in one copy for all its threads."""

import numpy as np

from pregel.compiler.memory import Cells, Struct, Table
from pregel.engine.messaging.broadcasts import BroadcastBuffer
from pregel.engine.messaging.outbox import SortedBatch
from pregel.engine.states import AWAKE
from pregel.engine.topology.edges import SIDES, PartitionEdges
from pregel.engine.topology.partitions import Partitions
from pregel.program.declaration import Declaration

COMPUTE, COMBINE, OUTPUT = range(3)  # the tasks that threads are started on
SEGMENT_WORDS = 3


class WorkerState(Struct):
    """While threads run, each writes only the items of the chunk that it has taken.

    Arrays that go by slot span the whole graph, but the system gives memory only to the part that is used.
    """

    def __init__(self, declaration: Declaration, partitions: Partitions) -> None:
        super().__init__()
        vertices, owned = partitions.graph.vertices, partitions.slots
        chunks, count = len(partitions.partition_of_chunk), len(partitions.numbers)
        self.chunk_starts = partitions.chunk_starts
        self.first_chunks = partitions.first_chunks
        self.partition_of_chunk = partitions.partition_of_chunk
        self.sides = Table(_sides(partitions))

        self.values = Cells(declaration.value, len(owned), owned.start)  # by slot
        self.states = np.zeros(vertices, np.uint8)  # by slot
        self.rows = Cells(declaration.row or declaration.value, 1)  # by slot, once the result is written

        # The frontier lists the vertices that are awake: each chunk's from its own first slot on. It has two
        # halves, and each superstep reads the half that the last one wrote.
        self.frontier = np.zeros(2 * vertices, np.uint32)
        self.awake = np.zeros(chunks, np.int64)  # how many of each chunk's vertices are listed
        self.active = np.zeros(chunks, np.int64)  # how many of them computed
        self.dense = 1  # whether to visit every vertex, and not only the frontier and the inbox's targets
        self.drowsiest = AWAKE  # Vertices up to this state compute even without a message.

        self.inbox = SortedBatch(declaration.message)
        self.combining = SortedBatch(declaration.message)
        self.buffers = Table([BroadcastBuffer(declaration.message, partitions, side) for side in SIDES])
        self.first_pulled = self.end_pulled = 0  # the range of sides whose buffers have anything to pull

        self.task = COMPUTE
        self.next_chunk = np.zeros(1, np.int64)  # the counter from which threads take chunks
        self.end_chunk = 0
        self.outbox_limit = 0  # A thread takes no more chunks once its outbox holds this many messages.
        self.chunks_done = np.zeros(count, np.int64)  # by partition

        # Each chunk's messages, and after a partition's last chunk those that it pushes, form a segment of
        # some thread's outbox: the thread's number, its first row and its end. Read in this order, the
        # segments give the messages in the order in which a single thread would have sent them.
        self.segments = np.zeros(SEGMENT_WORDS * (chunks + count), np.int64)
        self.partition_ends = np.zeros(count, np.int64)  # for the combiner


def _sides(partitions: Partitions) -> list[PartitionEdges]:
    """The two sides of an undirected graph are one object, so that an edge removed from one leaves both."""
    sides = []
    for start, (out, into) in zip(partitions.starts, partitions.sides, strict=False):
        outward = PartitionEdges(start, out)
        sides += [outward, PartitionEdges(start, into) if partitions.directed else outward]
    return sides
