"""A graph on disk: hash partitions of flat arrays, mapped into memory on demand.

A vertex has a key (the user's), an id (the key's rank) and a slot (its place in the arrays).
Partition p holds the slots from `starts[p]` up to `starts[p + 1]`, highest degree first.
"""

import bisect
from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pregel.errors import BadParameter
from pregel.graph.columns import find_name
from pregel.graph.keys import KEYS, KeyedFolder
from pregel.schema.options import Repeats as Repeats
from pregel.storage import Format, Location

GRAPH_FORMAT = Format("graph", 3)

Side = Literal["out", "in"]

ID_OF_SLOT = "id-of-slot.npy"  # uint32
SLOT_OF_ID = "slot-of-id.npy"  # uint32


class Adjacency(NamedTuple):
    """One side of a partition's edges. The partition's i-th vertex has `offsets[i]:offsets[i + 1]`."""

    offsets: NDArray[np.int64]
    neighbors: NDArray[np.uint32]  # Each vertex's slots rise, and repeat only in a multigraph.
    weights: NDArray[np.float64]  # empty in an unweighted graph


def adjacency_file(partition: int, side: Side, array: str) -> str:
    return f"{partition:04d}.{side}.{array}.npy"


def edge_column_file(partition: int, side: Side, position: int) -> str:
    """Files go by number, because a column's name is the user's text."""
    return f"{partition:04d}.{side}.column-{position}.arrow"


def topology(checksums: Mapping[str, str]) -> dict[str, str]:
    """Of a graph's checksums, those of its keys, edges and weights, which only an append changes."""
    return {name: checksum for name, checksum in checksums.items() if name == KEYS or name.endswith(".npy")}


class ListedColumn(NamedTuple):
    """A vertex column as the manifest lists it. Its file has one batch, in the order of the ids."""

    type: str
    file: str
    is_result: bool = False  # whether a job stored it
    algorithm: str | None = None  # that job's, which format 2 does not record
    is_stale: bool = False  # whether it is a result that was renamed because the graph has grown since
    computation: dict[str, Any] | None = None  # the fields of a result's `Computation`, if they were recorded


class StoredGraph(KeyedFolder):
    """An undirected graph stores only the out side, with each edge at both ends and a loop once."""

    def __init__(self, folder: Location) -> None:
        super().__init__(folder, GRAPH_FORMAT)
        self.starts: list[int] = self.facts["starts"]
        self.entries: dict[Side, list[int]] = self.facts["entries"]  # length of each `neighbors`
        self.edges: int = self.facts["edges"]
        self.directed: bool = self.facts["directed"]
        self.weighted: bool = self.facts["weighted"]
        self.report: dict[str, Any] = self.facts["report"]
        self.vertices: int = self.starts[-1]
        self.partitions = len(self.starts) - 1
        self.sides: tuple[Side, ...] = ("out", "in") if self.directed else ("out",)
        self.is_reversed = False  # whether its edges are read against their stored direction

        # Format 1 has none of the following facts. Its only graphs with a known rule for repeats are wikis.
        was_dump = self.report.get("format") == "mediawiki"
        self.repeats: Repeats | None = self.facts.get("repeats", "sum" if was_dump else None)
        self.keeps_loops: bool = self.facts.get("keeps_loops", not was_dump)
        self.lineage: str = self.facts.get("lineage", folder.name)  # the id of the graph's first version
        self.edge_columns: dict[str, str] = self.facts.get("edge_columns", {})  # each one's type
        self.reading: dict[str, Any] = self.facts.get("reading") or {}  # how its edge lists were read
        listed = self.facts.get("vertex_columns", {})
        self.vertex_columns = {name: ListedColumn(**fields) for name, fields in listed.items()}

    def find_column(self, name: str, noun: Literal["vertex", "edge"], built_in: Iterable[str] = ()) -> str:
        """The vertex or edge column that a user means, among the stored ones and these others."""
        sides = [*self.vertex_columns], [*self.edge_columns]
        (names, others), owners = (sides, "edges") if noun == "vertex" else (sides[::-1], "vertices")
        known = dict.fromkeys([*built_in, *names])
        if name in others and name.casefold() not in map(str.casefold, known):
            raise BadParameter(
                f"there is no {noun} column {name!r:.200}: that column belongs to the {owners}"
            )
        return find_name(name, known, f"{noun} column")

    def vertex_column(self, name: str) -> pa.Array:
        return self.batch(self.vertex_columns[name].file).column(0)

    def edge_column(self, name: str, partition: int, side: Side) -> pa.Array:
        """A cell for each of the adjacency's `neighbors`."""
        position = list(self.edge_columns).index(name)
        return self.batch(edge_column_file(partition, self.stored_side(side), position)).column(0)

    def degrees(self, side: Side) -> NDArray[np.int64]:
        """Each vertex's degree on this side, by id."""
        by_slot = np.concatenate([np.diff(self.offsets(p, side)) for p in range(self.partitions)])
        return by_slot.take(self.array(SLOT_OF_ID))

    def size(self) -> tuple[int, list[list[int]]]:
        """The number of edges and, for each side, of vertices by the bit length of their degree."""
        return self.edges, [self.facts["degrees"][side] for side in self.sides]

    def edges_of(self, slot: int, side: Side) -> tuple[NDArray[np.uint32], NDArray[np.float64]]:
        """One vertex's part of `neighbors` and of `weights`."""
        partition = bisect.bisect_right(self.starts, slot) - 1
        offsets, neighbors, weights = self.adjacency(partition, side)
        first, end = offsets[slot - self.starts[partition] :][:2].tolist()
        return np.asarray(neighbors[first:end]), weights[first:end]

    def stored_side(self, side: Side) -> Side:
        """The side whose files hold the edges that are seen on this one."""
        return "in" if self.directed and (side == "in") != self.is_reversed else "out"

    def offsets(self, partition: int, side: Side) -> NDArray[np.int64]:
        return self.array(adjacency_file(partition, self.stored_side(side), "offsets"))

    def adjacency(self, partition: int, side: Side) -> Adjacency:
        def part(array: str) -> NDArray[Any]:
            return self.array(adjacency_file(partition, self.stored_side(side), array))

        return Adjacency(
            part("offsets"), part("neighbors"), part("weights") if self.weighted else np.empty(0)
        )
