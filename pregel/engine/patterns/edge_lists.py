"""Builds the adjacency lists that a search follows, with only the edges that can match."""

import functools
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pregel.compiler.buffers import Ints, kernel, unsigned
from pregel.compiler.cache import read_only
from pregel.engine.memory import MemoryBudget
from pregel.engine.patterns.cells import Evaluator
from pregel.engine.patterns.conditions import Formula
from pregel.engine.patterns.names import Reference
from pregel.graph.compaction import kept_edges
from pregel.graph.stored import Adjacency, Side
from pregel.graph.table import EdgeBatch, EdgeTable, owning_slots

EDGE, OWNER, NEIGHBOR = range(3)  # the elements that the filter of a list reads
PLACE = ""  # No column has this name. It stands for a number that tells a vertex's edges apart.

Flags = NDArray[np.bool_]
Slots = NDArray[np.uint32]


class ListSpec(NamedTuple):
    """Says which edges each vertex lists. Pattern edges that have equal specs share their lists."""

    # A pattern without edges has `itself`, in which each vertex lists only itself.
    kind: Literal["out", "in", "both", "loops", "itself"]
    order: int = 0  # If it is 1 or -1, a vertex lists only neighbors of a higher or of a lower rank.
    filter: Formula | None = None
    owner: int | None = None  # If given, only vertices that pass this pattern vertex's filter have lists.


class PartitionList:
    """One partition's part of a list. Each vertex's neighbors are in rising order."""

    def __init__(self, table: EdgeTable, partition: int, kind: str, budget: MemoryBudget) -> None:
        graph, self._budget = table.graph, budget
        self.slots = range(graph.starts[partition], graph.starts[partition + 1])
        sides: tuple[Side, ...] = graph.sides if kind == "both" else ("in" if kind == "in" else "out",)
        self._sides = [table.side(partition, side) for side in sides]
        self._is_inward: Flags | None = None  # for each edge, if the two sides were merged
        self._kept: list[Flags] = []  # what each filter kept of the edges before it
        self.offsets, self.neighbors, _ = self._sides[0].adjacency
        if kind == "itself":
            self.offsets = np.arange(len(self.slots) + 1)
            self.neighbors = np.arange(self.slots.start, self.slots.stop, dtype=np.uint32)
        elif len(sides) == 2:
            self._merge(self._sides[1].adjacency)

    def keep(self, flags: Flags) -> None:
        whole = Adjacency(read_only(self.offsets), read_only(self.neighbors), np.empty(0))
        self.offsets, self.neighbors, _ = kept_edges(whole, 0, flags, None, self._budget.for_edges)
        self._kept.append(self._budget.count(flags))

    def column(self, name: str) -> pa.Array:
        """A cell for each edge. `source` and `target` come as ids."""
        batches = [EdgeBatch(side, slice(0, len(side.adjacency.neighbors))) for side in self._sides]
        parts = [
            _stored_cells(batch, side.side, name) for batch, side in zip(batches, self._sides, strict=True)
        ]
        cells = pa.concat_arrays(parts) if parts[1:] else parts[0]
        if self._is_inward is not None:
            inward_so_far = self._is_inward.cumsum()
            outward = np.arange(len(cells)) - inward_so_far
            cells = cells.take(np.where(self._is_inward, len(batches[0]) + inward_so_far - 1, outward))
        return functools.reduce(pa.Array.filter, self._kept, cells)

    def reader(self, evaluator: Evaluator) -> Callable[[Reference, slice], pa.Array]:
        """Reads the columns of these edges and of their ends."""
        column = functools.cache(self.column)

        def read(reference: Reference, edges: slice) -> pa.Array:
            if reference.element == EDGE:
                return column(reference.column)[edges]
            is_owner = reference.element == OWNER
            slots = owning_slots(self.offsets, self.slots.start, edges) if is_owner else self.neighbors[edges]
            return evaluator.vertex_cells(reference.column, slots)

        return read

    def _merge(self, inward: Adjacency) -> None:
        outward = self.offsets, self.neighbors
        self.offsets = self.offsets + inward.offsets
        self.neighbors = self._budget.for_edges(int(self.offsets[-1]), np.uint32)
        self._is_inward = self._budget.for_edges(len(self.neighbors), np.bool_)
        _merge(*outward, inward.offsets, inward.neighbors, self.neighbors, self._is_inward)


def _stored_cells(edges: EdgeBatch, side: Side, name: str) -> pa.Array:
    if name == PLACE:
        return pa.array(2 * np.arange(len(edges)) + (side == "in"))
    return pa.array(edges.ends[name == "target"]) if name in ("source", "target") else edges.column(name)


def filtered(
    edges: PartitionList, spec: ListSpec, owners: Flags | None, ranks: NDArray[Any], evaluator: Evaluator
) -> PartitionList:
    """Drops the edges that the spec leaves out. `owners` and `ranks` have an entry for each slot."""
    if owners is not None:
        edges.keep(owners[edges.slots.start : edges.slots.stop].repeat(np.diff(edges.offsets)))
    if spec.order or spec.kind == "loops":
        flags = np.empty(len(edges.neighbors), bool)
        lists = read_only(edges.offsets), read_only(edges.neighbors)
        _have_order(*lists, read_only(ranks), edges.slots.start, spec.order, flags)
        edges.keep(flags)
    if spec.filter:
        edges.keep(evaluator.passes(spec.filter, edges.reader(evaluator), len(edges.neighbors)))
    return edges


@kernel
def _have_order(
    offsets: Ints, neighbors: Slots, ranks: NDArray[Any], first_slot: int, order: int, flags: Flags
) -> None:
    """Flags the edges whose neighbor's rank, less their owner's, has this sign. So 0 flags the loops."""
    for vertex in range(len(offsets) - 1):
        own = np.int64(ranks[first_slot + vertex])
        for edge in range(unsigned(offsets[vertex]), unsigned(offsets[vertex + 1])):
            difference = np.int64(ranks[neighbors[edge]]) - own
            flags[edge] = difference * order > 0 if order else difference == 0


@kernel
def _merge(
    out_offsets: Ints, targets: Slots, in_offsets: Ints, sources: Slots, merged: Slots, is_inward: Flags
) -> None:
    outward = inward = 0
    for vertex in range(len(out_offsets) - 1):
        out_end, in_end = out_offsets[vertex + 1], in_offsets[vertex + 1]
        for place in range(outward + inward, out_end + in_end):
            takes_inward = outward == out_end or (inward < in_end and sources[inward] < targets[outward])
            merged[place] = sources[inward] if takes_inward else targets[outward]
            is_inward[place] = takes_inward
            inward += takes_inward
            outward += not takes_inward
