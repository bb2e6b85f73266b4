"""A vertex's edges on one side, over the mapped arrays of its partition."""

import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pregel.compiler.memory import Collection, Struct
from pregel.engine import kernels
from pregel.graph.stored import ID_OF_SLOT, SLOT_OF_ID, Adjacency, StoredGraph


class Edge(NamedTuple):
    source: int
    target: int
    weight: float


class Focus(Struct):
    """Where a worker stands: the vertex that is computing, and what is the same for all of them."""

    def __init__(self, graph: StoredGraph) -> None:
        super().__init__()
        self.slot = 0
        self.superstep = 0
        self.partition = 0
        self.vertices: int = graph.vertices
        self.id_of_slot: memoryview = graph.array(ID_OF_SLOT).data
        self.slot_of_id: memoryview = graph.array(SLOT_OF_ID).data


class Edges(Collection):
    """A removed edge keeps its place. Its stamp is the first superstep without it."""

    def __init__(self, focus: Focus, start: int, adjacency: Adjacency, outward: bool) -> None:
        super().__init__()
        self._focus = focus
        self._start, self._stop = start, start + len(adjacency.offsets) - 1
        self._outward = outward
        self._offsets, self._neighbors, self._weights = adjacency
        self._size = len(adjacency.neighbors)
        self._weighted = len(adjacency.weights) > 0
        self._mutated = False
        self._stamps = np.zeros(0, np.int32)
        self._lost = np.zeros(0, np.uint32)

    def __len__(self) -> int:
        first, end = self._span()
        if self._mutated:
            end -= self._lost[self._focus.slot - self._start]
        return end - first

    def __bool__(self) -> bool:
        return len(self) > 0

    def _span(self) -> tuple[int, int]:
        return self._span_of(self._focus.slot)

    def _span_of(self, slot: int) -> tuple[int, int]:
        return self._offsets[slot - self._start], self._offsets[slot - self._start + 1]

    def _holds(self, position: int) -> bool:
        return not self._mutated or self._stamps[position] == 0

    def _item(self, position: int) -> Edge:
        here = self._focus.id_of_slot[self._focus.slot]
        there = self._focus.id_of_slot[self._neighbors[position]]
        weight = self._weights[position] if self._weighted else 1.0
        return Edge(here if self._outward else there, there if self._outward else here, weight)

    def _reaches(self, slot: int) -> bool:
        first, end = self._span()
        span = end - first
        while span > 1:
            half = span >> 1
            first += half * (self._neighbors[first + half] <= slot)
            span -= half
        return span > 0 and self._neighbors[first] == slot and self._holds(first)


def apply_cuts(edges: Edges, slots: NDArray[np.uint32], others: NDArray[np.int64], superstep: int) -> None:
    if not edges._mutated:
        restore_cuts(edges, np.zeros(0, np.int64))
    arrays = map(np.asarray, (edges._offsets, edges._neighbors, edges._stamps, edges._lost))
    kernels.cut(slots, others, edges._start, *arrays, superstep)


def share_cuts(edges: Edges, twin: Edges) -> None:
    """The two sides of an undirected graph are one."""
    if twin._stamps is not edges._stamps:
        twin._stamps, twin._lost, twin._mutated = edges._stamps, edges._lost, True


def saved_cuts(edges: Edges) -> NDArray[np.uint8]:
    """A bit for each edge, or nothing if none was ever removed."""
    return np.packbits(np.asarray(edges._stamps) != 0)


def restore_cuts(edges: Edges, positions: NDArray[np.int64]) -> None:
    offsets = np.asarray(edges._offsets)
    stamps = np.zeros(edges._size, np.int32)
    stamps[positions] = -1
    edges._stamps = stamps
    edges._lost = np.diff(np.searchsorted(positions, offsets)).astype(np.uint32)
    edges._mutated = True


def simple_undirected(graph: StoredGraph, partition: int, scratch: Path) -> Adjacency:
    """Built in unnamed files, so that it too can be larger than memory and leaves nothing behind."""
    out, into = graph.adjacency(partition, "out"), graph.adjacency(partition, "in")
    most = len(out.neighbors) + len(into.neighbors) * graph.directed + 1
    offsets = np.zeros_like(out.offsets)
    neighbors = _scratch_array(scratch, most, np.uint32)
    weights = _scratch_array(scratch, most, np.float64) if graph.weighted else np.empty(0)
    kernels.merge_sides(graph.starts[partition], tuple(out), tuple(into), offsets, neighbors, weights)
    offsets.flags.writeable = neighbors.flags.writeable = False
    return Adjacency(offsets, neighbors[: offsets[-1]], weights[: offsets[-1]])


def _scratch_array(folder: Path, size: int, dtype: Any) -> NDArray[Any]:
    with tempfile.TemporaryFile(dir=folder) as file:
        np.zeros(size, dtype).tofile(file)  # a full disk is an error here, but a crash under a mapping
        return np.asarray(np.memmap(file, dtype, "r+"))
