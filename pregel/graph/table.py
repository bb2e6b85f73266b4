"""A stored graph as tables of vertices and of edges, whose columns are computed on demand."""

import functools
import json
from collections.abc import Iterable, Iterator
from typing import Any, Final, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pregel.graph.keys import Keys
from pregel.graph.packed import PackedEdges, pack
from pregel.graph.stored import ID_OF_SLOT, Side, StoredGraph

METADATA_KEY = b"pregel"  # Under it, a table's schema says in JSON what kind of graph the table is from.
BATCH_ROWS = 1 << 18
DEGREES = ("in_degree", "out_degree")


class VertexBatch:
    """Consecutive vertices, in the order of their ids."""

    def __init__(self, table: "VertexTable", ids: slice) -> None:
        self._table, self._ids = table, ids

    def __len__(self) -> int:
        return int(self._ids.stop - self._ids.start)

    def column(self, name: str) -> pa.Array:
        return self._table.column(name)[self._ids]


class VertexTable:
    noun: Final = "vertex"

    def __init__(self, graph: StoredGraph) -> None:
        self.graph, self._columns = graph, {"vertex": Keys(graph).array}
        self.names = ["vertex", *graph.vertex_columns]
        self.filter_names = list(dict.fromkeys([*self.names, *DEGREES]))

    def column(self, name: str) -> pa.Array:
        if name not in self._columns:
            if name in self.graph.vertex_columns:
                self._columns[name] = self.graph.vertex_column(name)
            else:
                self._columns[name] = pa.array(self.graph.degrees("in" if name == "in_degree" else "out"))
        return self._columns[name]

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


class EdgeBatch:
    """Consecutive edges of one side of a partition."""

    def __init__(self, files: PartitionSide, positions: slice) -> None:
        self._files, self._positions, self._table = files, positions, files.table
        self.neighbors = files.adjacency.neighbors[positions]
        self.weights = files.adjacency.weights[positions] if self._table.graph.weighted else None

    def __len__(self) -> int:
        return len(self.neighbors)

    @functools.cached_property
    def owners(self) -> NDArray[np.uint32]:
        """The slot that lists each edge."""
        offsets, first, end = self._files.adjacency.offsets, self._positions.start, self._positions.stop
        low, high = int(offsets.searchsorted(first, "right")) - 1, int(offsets.searchsorted(end))
        slots = np.arange(self._files.start + low, self._files.start + max(low, high), dtype=np.uint32)
        return slots.repeat(np.diff(offsets[low : high + 1].clip(first, end)))

    @functools.cached_property
    def ends(self) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
        """The ids of the sources and of the targets. An undirected edge's source is its smaller key."""
        here, there = self._table.ids.take(self.owners), self._table.ids.take(self.neighbors)
        if not self._table.graph.directed:
            return np.minimum(here, there), np.maximum(here, there)
        return (here, there) if self._files.side == "out" else (there, here)

    def once(self) -> NDArray[np.bool_]:
        """Picks one of the two entries that an undirected edge has."""
        return np.ones(len(self), bool) if self._table.graph.directed else self.owners <= self.neighbors

    def column(self, name: str) -> pa.Array:
        if name in self._table.graph.edge_columns:
            return self._files.column(name)[self._positions]
        if name == "weight":
            return pa.array(np.ones(len(self)) if self.weights is None else self.weights)
        return self._table.keys.take(self.ends[name == "target"])

    def packed(self, new_slots: NDArray[Any] | None, names: Iterable[str]) -> PackedEdges:
        """With these columns, and with each slot replaced by its entry in `new_slots`."""
        ends = self.owners, self.neighbors
        packed = pack(*ends) if new_slots is None else pack(*map(new_slots.take, ends))
        return PackedEdges(packed, self.weights, {name: self.column(name) for name in names})


class EdgeTable:
    noun: Final = "edge"

    def __init__(self, graph: StoredGraph) -> None:
        self.graph, self.keys, self.ids = graph, Keys(graph), graph.array(ID_OF_SLOT)
        self.names = ["source", "target", *["weight"] * graph.weighted, *graph.edge_columns]
        self.filter_names = list(dict.fromkeys([*self.names, "weight"]))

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
