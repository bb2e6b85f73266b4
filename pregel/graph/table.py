"""A stored graph as tables of vertices and of edges, whose columns are computed on demand."""

import functools
import json
from collections.abc import Iterable, Iterator
from typing import Any, Final, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pregel.errors import BadParameter
from pregel.graph.columns import TEXT
from pregel.graph.key_encoding import decode
from pregel.graph.keys import Keys
from pregel.graph.packed import PackedEdges, pack
from pregel.graph.stored import ID_OF_SLOT, Side, StoredGraph

METADATA_KEY = b"pregel"  # Under it, a table's schema says in JSON what kind of graph the table is from.
BATCH_ROWS = 1 << 18
_SHORT_DICTIONARY = 1 << 16  # DuckDB reads the whole dictionary for each batch.
DEGREES = ("in_degree", "out_degree")


def refuse_hidden_degree(graph: StoredGraph, name: str) -> None:
    """Raises if the name could mean either a degree or a vertex column that was stored under that name."""
    if name in DEGREES and name in graph.vertex_columns:
        raise BadParameter(
            f"{name!r} is both a column and the vertices' degree: rename the column, or drop it"
        )


class VertexBatch:
    """Consecutive vertices, in the order of their ids."""

    def __init__(self, table: "VertexTable", ids: slice) -> None:
        self._table, self._ids = table, ids

    def __len__(self) -> int:
        return int(self._ids.stop - self._ids.start)

    def column(self, name: str) -> pa.Array:
        if name == "vertex":  # Wide keys are decoded only for these rows.
            return decode(self._table.keys.stored[self._ids], self._table.keys.type)
        return self._table.column(name)[self._ids]


class VertexTable:
    noun: Final = "vertex"

    def __init__(self, graph: StoredGraph) -> None:
        self.graph, self.keys = graph, Keys(graph)
        self._columns: dict[str, pa.Array] = {}
        self._encoded: dict[str, pa.Array] = {}
        self.names = ["vertex", *graph.vertex_columns]
        self.filter_names = list(dict.fromkeys([*self.names, *DEGREES]))

    def column(self, name: str) -> pa.Array:
        if name == "vertex":
            return self.keys.array
        if name not in self._columns:
            if name in self.graph.vertex_columns:
                self._columns[name] = self.graph.vertex_column(name)
            else:
                self._columns[name] = pa.array(self.graph.degrees("in" if name == "in_degree" else "out"))
        return self._columns[name]

    def encoded_column(self, name: str) -> pa.Array:
        """Like `column`, but with a dictionary if it holds few different texts."""
        if name not in self._encoded:
            cells = self.column(name)
            is_short = cells.type == TEXT and 0 < pc.count_distinct(cells).as_py() <= _SHORT_DICTIONARY
            self._encoded[name] = cells.dictionary_encode() if is_short else cells
        return self._encoded[name]

    def no_rows(self) -> VertexBatch:
        return VertexBatch(self, slice(0, 0))

    def batches(self) -> Iterator[VertexBatch]:
        count = self.graph.vertices
        return (
            VertexBatch(self, slice(at, min(at + BATCH_ROWS, count))) for at in range(0, count, BATCH_ROWS)
        )


class PartitionSide:
    """The files of one side of a partition. Each is verified and mapped once."""

    def __init__(self, table: "EdgeTable", partition: int, side: Side) -> None:
        self.table, self.side, self.start = table, side, table.graph.starts[partition]
        self.adjacency = table.graph.adjacency(partition, side)
        self.column = functools.cache(lambda name: table.graph.edge_column(name, partition, side))

    def batches(self, size: int = BATCH_ROWS, whole_vertices: bool = False) -> Iterator["EdgeBatch"]:
        """With `whole_vertices`, a batch is longer than `size` where that keeps a vertex's edges together."""
        offsets, first = self.adjacency.offsets, 0
        while first < offsets[-1]:
            end = min(first + size, int(offsets[-1]))
            if whole_vertices:
                end = int(offsets[offsets.searchsorted(end)])
            yield EdgeBatch(self, slice(first, end))
            first = end


def owning_slots(offsets: NDArray[np.int64], first_slot: int, positions: slice) -> NDArray[np.uint32]:
    """The slot that lists each edge at these positions of a partition's lists."""
    first, end = positions.start, positions.stop
    low, high = int(offsets.searchsorted(first, "right")) - 1, int(offsets.searchsorted(end))
    slots = np.arange(first_slot + low, first_slot + max(low, high), dtype=np.uint32)
    return slots.repeat(np.diff(offsets[low : high + 1].clip(first, end)))


class EdgeBatch:
    """Consecutive edges of one side of a partition."""

    def __init__(self, files: PartitionSide, positions: slice) -> None:
        self._files, self.positions, self._table = files, positions, files.table
        self.neighbors = files.adjacency.neighbors[positions]
        self.weights = files.adjacency.weights[positions] if self._table.graph.weighted else None

    def __len__(self) -> int:
        return len(self.neighbors)

    @functools.cached_property
    def owners(self) -> NDArray[np.uint32]:
        """The slot that lists each edge."""
        return owning_slots(self._files.adjacency.offsets, self._files.start, self.positions)

    @functools.cached_property
    def ends(self) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
        """The ids of the sources and of the targets. An undirected edge's source is its smaller key."""
        here, there = self._table.ids.take(self.owners), self._table.ids.take(self.neighbors)
        if not self._table.graph.directed:
            return np.minimum(here, there), np.maximum(here, there)
        return (here, there) if self._files.side == "out" else (there, here)

    def once(self) -> NDArray[np.bool_]:
        """A mask that selects each edge once. An undirected edge is stored at both its ends."""
        return np.ones(len(self), bool) if self._table.graph.directed else self.owners <= self.neighbors

    def column(self, name: str) -> pa.Array:
        if name in self._table.graph.edge_columns:
            return self._files.column(name)[self.positions]
        if name in self._table.end_columns:
            end, column = self._table.end_columns[name]
            return self._table.vertices.column(column).take(self.ends[end == "target"])
        if name == "weight":
            return pa.array(np.ones(len(self)) if self.weights is None else self.weights)
        return self._table.keys.take(self.ends[name == "target"])

    def encoded_column(self, name: str) -> pa.Array:
        """Like `column`, but texts at an end may come with a dictionary, which is twenty times as fast."""
        if name not in self._table.end_columns:
            return self.column(name)
        end, column = self._table.end_columns[name]
        return self._table.vertices.encoded_column(column).take(self.ends[end == "target"])

    def packed(self, new_slots: NDArray[Any] | None, names: Iterable[str]) -> PackedEdges:
        """The edges with these columns, and with each slot replaced by its entry in `new_slots`."""
        ends = self.owners, self.neighbors
        packed = pack(*ends) if new_slots is None else pack(*map(new_slots.take, ends))
        return PackedEdges(packed, self.weights, {name: self.column(name) for name in names})


class EdgeTable:
    noun: Final = "edge"

    def __init__(self, graph: StoredGraph) -> None:
        self.graph, self.keys, self.ids = graph, Keys(graph), graph.array(ID_OF_SLOT)
        self.names = ["source", "target", *["weight"] * graph.weighted, *graph.edge_columns]
        self.filter_names = list(dict.fromkeys([*self.names, "weight"]))
        self.end_columns: dict[str, tuple[str, str]] = {}  # by `name_of_end`

    @functools.cached_property
    def vertices(self) -> VertexTable:
        return VertexTable(self.graph)

    def name_of_end(self, end: str, column: str) -> str:
        """The name under which batches have a vertex column of their edges' "source" or "target"."""
        name = f"{end}.{column}"
        self.end_columns[name] = end, column
        return name

    def side(self, partition: int, side: Side) -> PartitionSide:
        return PartitionSide(self, partition, side)

    def no_rows(self) -> EdgeBatch:
        return EdgeBatch(self.side(0, "out"), slice(0, 0))


class GraphKind(NamedTuple):
    """What a table of edges does not show by itself."""

    directed: bool = True
    multigraph: bool = False
    isolated: int = 0  # vertices that the table leaves out
    origin: str | None = None  # the library that a graph in memory came from

    def metadata(self) -> dict[bytes, str]:
        return {METADATA_KEY: json.dumps(self._asdict())}

    @classmethod
    def of(cls, schema: pa.Schema) -> "GraphKind | None":
        """None unless pregel wrote the table. Raises `ValueError` if the metadata is malformed."""
        if METADATA_KEY not in (schema.metadata or {}):
            return None
        stated = json.loads(schema.metadata[METADATA_KEY])
        if not isinstance(stated, dict):
            raise ValueError("not an object")
        origin = str(stated["origin"])[:40] if stated.get("origin") else None
        directed, multigraph = stated.get("directed") is not False, stated.get("multigraph") is True
        return cls(directed, multigraph, stated.get("isolated", 0), origin)
