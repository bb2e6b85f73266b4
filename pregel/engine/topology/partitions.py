"""A worker's partitions, mapped into memory, with all that can be derived from them without a program."""

import bisect
import copy
import functools
import itertools
import os
import threading
import time
import weakref
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pregel.compiler.cache import kernel
from pregel.compiler.memory import StructArray
from pregel.engine.memory import MemoryBudget
from pregel.engine.protocol import Assignment
from pregel.engine.threads import ThreadPool
from pregel.engine.topology.coloring import greedy_coloring
from pregel.engine.topology.edges import Cursor, PartitionEdges, compiled_bisect
from pregel.engine.topology.hubs import Pieces, cut_into_pieces
from pregel.engine.topology.tiles import LAYOUT, Tiles, Tiling, cached_tiles, make_tiles, tiles_in_memory
from pregel.engine.topology.undirected import lightest_edges, simple_undirected
from pregel.engine.topology.view import View, view_for, weighted_side
from pregel.graph.hashing import hashes_of
from pregel.graph.keys import Keys
from pregel.graph.part import Part, open_part
from pregel.graph.stored import ID_OF_SLOT, SLOT_OF_ID, Adjacency, StoredGraph
from pregel.program.declaration import Declaration
from pregel.program.features import Features
from pregel.storage import Location, StorePath
from pregel.storage.cache import Cache
from pregel.storage.sealed import digest

VERTEX_WORK = 8  # A vertex takes about as long as this many edges.
MAX_CHUNKS = 64  # in a partition
CACHED_VIEWS = 4
WATCH_SECONDS = 1.0  # between two checks for deleted graphs

_FILTER_ADVICE = "Use more nodes, a higher job_memory, or a stored subgraph, whose edges need no memory"


class ViewKey(NamedTuple):
    """Everything that `Partitions` depends on."""

    graph: Location
    files: frozenset[tuple[str, int, int]]
    part: Part
    view: View
    boundaries: tuple[int, ...]
    worker: int
    chunk_work: int


class Partitions:
    """One worker's part of one view of a graph. Nothing in it changes, so jobs can share it.

    `sides[p]` holds the out side and the in side of the worker's p-th partition. In an undirected view they
    are the same arrays. Chunk c holds the slots from `chunk_starts[c]` up to `chunk_starts[c + 1]`, and
    partition p the chunks from `first_chunks[p]` up to `first_chunks[p + 1]`.
    """

    def __init__(self, key: ViewKey, scratch: Location, pool: ThreadPool, budget: MemoryBudget) -> None:
        """`budget` is for the edges that a filter keeps."""
        self.graph = graph = open_part(key.graph, key.part, budget.for_edges)
        self.is_filtered = key.part.is_filtered
        self.numbers = range(*key.boundaries[key.worker : key.worker + 2])
        self.starts = graph.starts[self.numbers.start : self.numbers.stop + 1]
        self.slots = range(self.starts[0], self.starts[-1])
        self.worker_starts = np.array([graph.starts[partition] for partition in key.boundaries])
        self.directed = graph.directed and not key.view.undirected
        self.has_repeats = graph.repeats == "keep" and not key.view.undirected
        self.view, self._chunk_work = key.view, key.chunk_work
        self.id_of_slot, self.slot_of_id = graph.array(ID_OF_SLOT), graph.array(SLOT_OF_ID)

        stored = pool.map(lambda p: (graph.adjacency(p, "out"), graph.adjacency(p, "in")), self.numbers)
        self.sides: Sequence[tuple[Adjacency, Adjacency]] = pool.map(
            lambda partition: self._derive_sides(partition, scratch), self.numbers
        )
        self.max_degree = _max_degree(self.sides)

        chunks = [
            [start + offset for offset in _chunk_offsets(*sides, key.chunk_work)]
            for start, sides in zip(self.starts, stored, strict=False)
        ]
        self.chunk_starts = np.array([*itertools.chain(*chunks), self.slots.stop])
        self.first_chunks = np.cumsum([0, *map(len, chunks)])
        self.partition_of_chunk = np.repeat(np.arange(len(chunks)), np.diff(self.first_chunks))
        self._read_by: dict[tuple[int, int], NDArray[np.uint32]] = {}
        self._pieces: dict[range, Pieces] = {}
        self._tilings: dict[tuple[int, bool], Tiling | None] = {}
        self.dense_pulls = 0  # the supersteps of all jobs on this view that tiles would have served
        self.every_side = self.sides  # the sides of all the graph's partitions, after `open_every_side`

    def with_sides(self, sides: Sequence[tuple[Adjacency, Adjacency]]) -> "Partitions":
        """The same vertices with other edges, as far as `read_by` and `max_degree` are concerned."""
        other = copy.copy(self)
        other.sides, other._read_by = sides, {}
        other.max_degree = _max_degree(sides)
        return other

    def open_every_side(self, scratch: Location, pool: ThreadPool) -> None:
        def sides(partition: int) -> tuple[Adjacency, Adjacency]:
            if partition in self.numbers:
                return self.sides[partition - self.numbers.start]
            return self._derive_sides(partition, scratch)

        if len(self.every_side) < self.graph.partitions:
            self.every_side = pool.map(sides, range(self.graph.partitions))

    def _derive_sides(self, partition: int, scratch: Location) -> tuple[Adjacency, Adjacency]:
        graph, view = self.graph, self.view
        if view.undirected:
            sides = [simple_undirected(graph, partition, view, scratch)]
        else:
            sides = [weighted_side(graph, partition, side, view, scratch) for side in graph.sides]
        return sides[0], sides[-1]

    def cursor(
        self, sides: StructArray[PartitionEdges], declaration: Declaration, features: Features
    ) -> Cursor:
        reads_others = features.reads_edges or features.reads_hashes or bool(declaration.sums)
        reads_others |= bool(declaration.sets or declaration.properties)
        reads_others |= features.reads_values and not features.gathers
        uses = declaration.reads_edge_columns, features.adds_edges, reads_others
        cursor = Cursor(self.id_of_slot, self.slot_of_id, sides, *uses)
        cursor.chunk_starts, cursor.partition_of_chunk = self.chunk_starts, self.partition_of_chunk
        return cursor

    @functools.cached_property
    def colors(self) -> NDArray[np.uint32]:
        return greedy_coloring(self.graph)

    @functools.cached_property
    def key_hashes(self) -> NDArray[np.int64]:
        """The hash of each slot's key."""
        return hashes_of(Keys(self.graph).stored).take(self.id_of_slot)

    def tiling(
        self, side: int, weighted: bool, cache: Cache, pool: ThreadPool, budget: MemoryBudget, make: bool
    ) -> Tiling | None:
        """The tiles of what is sent along a side. Those that the cache folder lacks are made if `make`."""
        side, weighted = side * self.directed, weighted and any(len(both[0].weights) for both in self.sides)

        def tiles_of(index: int) -> Tiles | None:
            edges = self.starts[index], self.sides[index][1 - side], weighted
            if self.is_filtered:
                return tiles_in_memory(*edges, budget) if make else None
            graph, prefix = self.graph, f"{self.numbers[index]:04d}."
            files = [
                graph.checksums[name] for name in graph.checksums if name.startswith((prefix, ID_OF_SLOT))
            ]
            facts = LAYOUT, prefix, files, graph.starts, graph.directed, [*graph.edge_columns], self.view
            key = f"tiles-{digest({'facts': facts, 'side': side ^ graph.is_reversed, 'weighted': weighted})}"
            if (found := cached_tiles(cache, key)) or not make:
                return found
            return make_tiles(cache, key, *edges)

        if (side, weighted) not in self._tilings or (make and self._tilings[side, weighted] is None):
            tiles = list(filter(None, pool.map(tiles_of, range(len(self.numbers)))))
            has_all = len(tiles) == len(self.numbers)
            self._tilings[side, weighted] = Tiling(tiles, self.graph.vertices, pool.size) if has_all else None
        return self._tilings[side, weighted]

    def hubs(self, sides: range, degree: int) -> NDArray[np.int64]:
        """The slots of our vertices that have more edges than that on these sides."""
        if self.max_degree <= degree:
            return np.zeros(0, np.int64)
        degrees = [sum(np.diff(both[side].offsets) for side in sides) for both in self.sides]
        return np.flatnonzero(np.concatenate(degrees) > degree) + self.slots.start

    def pieces(self, hubs: Sequence[int], sides: range) -> Pieces:
        """Our part of the edges that the graph's hubs have on these sides."""
        if sides not in self._pieces:
            far_sides = [1 - side for side in sides]
            known = self.starts, self.sides, far_sides, self.graph.vertices, self._chunk_work
            self._pieces[sides] = cut_into_pieces(hubs, *known)
        return self._pieces[sides]

    def edge_cells(self, column: str, partition: int, side: int, scratch: Location) -> pa.Array:
        """A cell for each edge on one side of a partition. The graph's own `weight` is a column too."""
        graph, view = self.graph, self.view
        if column in graph.edge_columns:
            stored = [graph.edge_column(column, partition, listed) for listed in graph.sides]
        elif view.adds_up:
            return pa.array(simple_undirected(graph, partition, view._replace(column=None), scratch).weights)
        else:
            stored = [pa.array(graph.adjacency(partition, listed).weights) for listed in graph.sides]
        if not view.undirected:
            return stored[side]
        return pa.concat_arrays(stored).take(lightest_edges(graph, partition, view, scratch))

    def read_by(self, worker: int, side: int) -> NDArray[np.uint32]:
        """Our vertices that have an edge, on this side, to that worker. It reads only their broadcasts."""
        if (worker, side) not in self._read_by:
            low, high = self.worker_starts[worker : worker + 2].tolist()
            found = np.zeros(self.slots.stop, np.uint8)
            for start, sides in zip(self.starts, self.sides, strict=False):
                _mark_if_adjacent(sides[side].offsets, sides[side].neighbors, low, high, found[start:])
            self._read_by[worker, side] = np.flatnonzero(found).astype(np.uint32)
        return self._read_by[worker, side]


class PartitionCache:
    """The views that a warm worker used last, so that the next job need not map or derive them again."""

    def __init__(self) -> None:
        self._views: dict[ViewKey, Partitions] = {}  # the most recently used comes last
        self._lock = threading.Lock()
        threading.Thread(target=_watch, args=[weakref.ref(self)], name="pregel-views", daemon=True).start()

    def filter_edges(self, assignment: Assignment) -> tuple[int, int]:
        """Opens a filtered view for the job that is about to load. Returns its out-edges and its bytes."""
        budget = MemoryBudget(assignment.spare_memory, _FILTER_ADVICE)
        partitions = self.open(assignment, ThreadPool(assignment.threads), budget)
        lists = (partitions.graph.adjacency(number, "out").neighbors for number in partitions.numbers)
        return sum(map(len, lists)), budget.used

    def open(self, assignment: Assignment, pool: ThreadPool, budget: MemoryBudget) -> Partitions:
        key = ViewKey(
            assignment.graph,
            _file_versions(assignment.graph),
            assignment.part,
            view_for(assignment, StoredGraph(assignment.graph)),
            tuple(assignment.boundaries),
            assignment.worker,
            assignment.tuning.chunk_work,
        )
        partitions = self._views.get(key) or Partitions(key, assignment.scratch, pool, budget)
        with self._lock:
            others = [pair for pair in self._views.items() if pair[0] != key]
            self._views = dict([*others, (key, partitions)][-CACHED_VIEWS:])
        return partitions

    def drop_filtered(self) -> None:
        """A filtered view holds its edges in memory, so it does not outlast its job."""
        with self._lock:
            self._views = {key: view for key, view in self._views.items() if not view.is_filtered}

    def drop_deleted(self) -> None:
        """A mapping keeps a deleted graph's files on the disk, so its views must go."""
        with self._lock:
            self._views = {
                key: view
                for key, view in self._views.items()
                if isinstance(key.graph, StorePath) or key.graph.is_dir()
            }


def _watch(reference: "weakref.ref[PartitionCache]") -> None:
    """Any process may delete a graph while this worker is idle, so the cache is checked while it exists."""
    while cache := reference():
        cache.drop_deleted()
        del cache
        time.sleep(WATCH_SECONDS)


def _file_versions(folder: Location) -> frozenset[tuple[str, int, int]]:
    """Changes when a file is altered or replaced. The graph is then opened, and so verified, again."""
    if isinstance(folder, StorePath):  # Our copies of its files were checked, and are ours alone.
        return frozenset()
    with os.scandir(folder) as files:
        return frozenset((file.name, file.inode(), file.stat().st_mtime_ns) for file in files)


def _max_degree(partitions: Sequence[tuple[Adjacency, Adjacency]]) -> int:
    """No vertex has more edges than this on both its sides together."""
    return max(sum(int(np.diff(side.offsets).max(initial=0)) for side in sides) for sides in partitions)


def _chunk_offsets(out: Adjacency, into: Adjacency, chunk_work: int) -> list[int]:
    """Where a partition's chunks begin, counted from its first vertex, so that each is about as much work.

    This depends on the stored graph alone. Aggregates are folded by chunk, and so get the same bits on any
    number of threads and workers.
    """

    def work_before(vertex: int) -> int:
        return out_offsets[vertex] + in_offsets[vertex] + VERTEX_WORK * vertex

    out_offsets, in_offsets, vertices = out.offsets.data, into.offsets.data, len(out.offsets) - 1
    total = work_before(vertices)
    count = max(1, min(MAX_CHUNKS, total // chunk_work))
    goals = (total * chunk // count for chunk in range(count))
    return sorted({bisect.bisect_left(range(vertices), goal, key=work_before) for goal in goals})


@kernel
def _mark_if_adjacent(
    offsets: NDArray[np.int64], neighbors: NDArray[np.uint32], low: int, high: int, found: NDArray[np.uint8]
) -> None:
    """Sets `found`, which has an item for each vertex, if it has a neighbour in `range(low, high)`."""
    for vertex in range(len(offsets) - 1):
        end = offsets[vertex + 1]
        first = compiled_bisect(neighbors, offsets[vertex], end, low)
        found[vertex] = first < end and neighbors[first] < high
