"""A part of a stored graph, which exists only in memory.

It has the ids, slots and edge lists that `subgraph` would store, so a program gives the same bits on both.
Each side of a partition is filtered when it is first read, so a worker pays only for its own partitions.
"""

import functools
import itertools
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pregel import storage
from pregel.graph.keys import KEYS, REDIRECTS, Keys
from pregel.graph.partition_files import DEGREE_BINS
from pregel.graph.renumbering import Renumbering
from pregel.graph.stored import ID_OF_SLOT, SLOT_OF_ID, Adjacency, Side, StoredGraph
from pregel.graph.table import EdgeTable
from pregel.storage import Location

if TYPE_CHECKING:
    from pregel.graph.filtering import Filter

_BATCH_EDGES = 1 << 20  # Each batch costs DuckDB some milliseconds, however short it is.

Allocate = Callable[[int, Any], NDArray[Any]]  # Like `numpy.empty`, it takes a length and a type.


class Part(NamedTuple):
    """Which part of a graph a job runs on. The default is the whole."""

    vertices: bytes | None = None  # a bit for each id, which is set if the vertex is kept
    edges: str | None = None  # a filter, which sees the edges in their stored direction
    reverse: bool = False

    @property
    def is_filtered(self) -> bool:
        return self.vertices is not None or self.edges is not None

    def kept_vertices(self, whole: StoredGraph) -> NDArray[np.bool_]:
        """A flag for each id."""
        if self.vertices is None:
            return np.ones(whole.vertices, bool)
        return np.unpackbits(np.frombuffer(self.vertices, np.uint8), count=whole.vertices).view(bool)


WHOLE = Part()


def open_part(folder: Location, part: Part, allocate: Allocate = np.empty) -> StoredGraph:
    """`allocate` provides the memory for the edges that a filter keeps."""
    graph = FilteredGraph(folder, part, allocate) if part.is_filtered else StoredGraph(folder)
    graph.is_reversed = part.reverse and graph.directed
    return graph


class FilteredGraph(StoredGraph):
    """`edges`, `entries` and `facts` stay those of the whole graph, and so are only upper bounds."""

    def __init__(self, folder: Location, part: Part, allocate: Allocate) -> None:
        super().__init__(folder)
        self._whole, self._edge_filter, self._allocate = StoredGraph(folder), part.edges, allocate
        self._renumbering: Renumbering | None = None
        if part.vertices is not None:
            self._renumbering = Renumbering(self._whole, part.kept_vertices(self._whole))
            self.starts = self._renumbering.starts
            self.vertices = self.starts[-1]
        self._filtered: dict[tuple[int, Side], tuple[Adjacency, pa.BooleanArray]] = {}
        self._per_thread = threading.local()

    def array(self, name: str) -> NDArray[Any]:
        if self._renumbering and name in (ID_OF_SLOT, SLOT_OF_ID):
            return self._renumbering.id_of_slot if name == ID_OF_SLOT else self._renumbering.slot_of_id
        return super().array(name)

    def batch(self, name: str) -> pa.RecordBatch:
        return (
            self._key_batches[name]
            if self._renumbering and name in (KEYS, REDIRECTS)
            else super().batch(name)
        )

    def link_keys(self, folder: Location) -> storage.Checksums:
        if self._renumbering:
            return self.write_keys(folder, self._key_batches)
        return super().link_keys(folder)

    def vertex_column(self, name: str) -> pa.Array:
        cells = super().vertex_column(name)
        return cells.filter(self._renumbering.kept) if self._renumbering else cells

    def edge_column(self, name: str, partition: int, side: Side) -> pa.Array:
        return super().edge_column(name, partition, side).filter(self._side(partition, side)[1])

    def adjacency(self, partition: int, side: Side) -> Adjacency:
        return self._side(partition, side)[0]

    def offsets(self, partition: int, side: Side) -> NDArray[np.int64]:
        return self.adjacency(partition, side).offsets

    def size(self) -> tuple[int, list[list[int]]]:
        """This takes a pass over all the edges, but holds only one partition's at a time."""
        entries, loops, histograms = 0, 0, np.zeros((len(self.sides), DEGREE_BINS), np.int64)
        for partition, (place, side) in itertools.product(range(self.partitions), enumerate(self.sides)):
            offsets, neighbors, _ = self._filter_side(partition, side)[0]
            degrees = np.diff(offsets)
            histograms[place] += np.bincount(np.frexp(degrees)[1], minlength=DEGREE_BINS)
            entries += len(neighbors)
            if not self.directed:  # Its loops are listed once, and all other edges twice.
                owners = np.arange(*self.starts[partition : partition + 2], dtype=np.uint32).repeat(degrees)
                loops += int(np.count_nonzero(owners == neighbors))
        return (entries + loops) // 2, [np.trim_zeros(counts, "b").tolist() for counts in histograms]

    def _side(self, partition: int, side: Side) -> tuple[Adjacency, pa.BooleanArray]:
        key = partition, self.stored_side(side)
        if key not in self._filtered:
            self._filtered[key] = self._filter_side(*key)
        return self._filtered[key]

    def _filter_side(self, partition: int, side: Side) -> tuple[Adjacency, pa.BooleanArray]:
        """The kept edges of a stored side, and for each stored edge whether it is among them."""
        from pregel.graph import compaction  # This loads numba, which the job service does without.

        stored, start = self._whole.adjacency(partition, side), self._whole.starts[partition]
        kept = np.ones(len(stored.neighbors), bool)
        if self._edge_filter is not None:
            test = self._filter_of_this_thread(self._edge_filter)
            for rows in self._edge_table.side(partition, side).batches(_BATCH_EDGES):
                kept[rows.positions] = test.passes(rows)
        new_slots = self._renumbering.new_slots if self._renumbering else None
        edges = compaction.kept_edges(stored, start, kept, new_slots, self._allocate)
        bits = pa.py_buffer(np.packbits(kept, bitorder="little"))
        return edges, pa.Array.from_buffers(pa.bool_(), len(kept), [None, bits])

    def _filter_of_this_thread(self, text: str) -> "Filter":
        from pregel.graph.filtering import Filter

        if not hasattr(self._per_thread, "filter"):
            self._per_thread.filter = Filter(text, self._edge_table)
        test: Filter = self._per_thread.filter
        return test

    @functools.cached_property
    def _edge_table(self) -> EdgeTable:
        return EdgeTable(self._whole)

    @functools.cached_property
    def _key_batches(self) -> dict[str, pa.RecordBatch]:
        assert self._renumbering
        keys = Keys(self._whole)
        return keys.changed(keys.stored.filter(self._renumbering.kept), self._renumbering.new_ids)
