"""Reads a networkx graph's edges into arrays. Each pass over them is a chain of iterators, run in C."""

import functools
from collections.abc import Hashable, Iterable, Iterator
from itertools import chain, compress
from operator import methodcaller
from typing import Any

import numpy as np

from pregel.backend.declining import Declined
from pregel.backend.graph import UNWEIGHTED, Node, Positions, Weights

EXACT = 2**53  # A float holds every integer up to this.
SPARSEST_IDS = 8  # Integer nodes are looked up in an array if it needs at most this many entries for each.

_values = methodcaller("values")


class EdgeArrays:
    """`sources` and `targets` hold positions, and list each edge once, in the order of `graph.edges`."""

    def __init__(self, graph: Any) -> None:
        self.nodes: list[Node] = list(graph)
        self._multigraph = graph.is_multigraph()
        self._neighbors = list(map(graph._adj.__getitem__, self.nodes))
        if hasattr(graph, "_graph"):
            # In a view of a multigraph, the length of a node's neighbours also counts the hidden ones.
            self._neighbors = list(map(dict, self._neighbors))
        degrees = np.fromiter(map(len, self._neighbors), np.int64, len(self.nodes))
        sources = np.arange(len(self.nodes)).repeat(degrees)
        targets = self._positions(chain.from_iterable(self._neighbors), len(sources))
        # An undirected edge is listed at both its ends, so only its entry at the earlier end is kept.
        self._once = None if graph.is_directed() else sources <= targets
        if self._once is not None:
            kept = np.flatnonzero(self._once)
            sources, targets = sources.take(kept), targets.take(kept)
        if self._multigraph:
            parallel = np.fromiter(map(len, self._entries()), np.int64, len(sources))
            sources, targets = sources.repeat(parallel), targets.repeat(parallel)
        self.sources, self.targets = sources, targets

    @functools.cached_property
    def index(self) -> dict[Node, int]:
        return dict(zip(self.nodes, range(len(self.nodes)), strict=True))

    def attributes(self) -> Iterator[Any]:
        """Each edge's dictionary of attributes."""
        return chain.from_iterable(map(_values, self._entries())) if self._multigraph else self._entries()

    def edge_keys(self) -> Iterator[Hashable]:
        """Each edge's key in a multigraph."""
        return chain.from_iterable(self._entries())

    def weights(self, attribute: Hashable) -> Weights:
        if not any(self.attributes()):
            return UNWEIGHTED
        given = list(map(methodcaller("get", attribute, 1), self.attributes()))
        kinds = set(map(_kind, set(map(type, given))))
        try:
            values = np.array(given, np.float64)
        except OverflowError:
            raise Declined("weight", "a weight is too large for a float") from None
        with np.errstate(over="ignore"):
            total = np.abs(values).sum()
        if not np.isfinite(total) or (int in kinds and np.abs(values).max() >= EXACT):
            raise Declined("weight", "a weight is NaN, or too large for a float")
        kind = kinds.pop() if len(kinds) == 1 and (float in kinds or total < EXACT) else None
        if (values == 1).all():
            return Weights(kind=kind)
        return Weights("weight", kind, bool(values.min() > 0), bool(values.min() < 0), values)

    def _entries(self) -> Iterator[Any]:
        entries = chain.from_iterable(map(_values, self._neighbors))
        return entries if self._once is None else compress(entries, self._once.tobytes())

    def _positions(self, nodes: Iterable[Node], count: int) -> Positions:
        """Nodes that are small integers are looked up in an array, which is faster than a dictionary."""
        own: list[Any] = self.nodes
        if set(map(type, own)) == {int} and min(own) >= 0 and max(own) < SPARSEST_IDS * len(own):
            table = np.empty(max(own) + 1, np.int64)
            table[own] = np.arange(len(own))
            return table.take(np.fromiter(nodes, np.int64, count))
        return np.fromiter(map(self.index.__getitem__, nodes), np.int64, count)


def _kind(weight: type) -> type:
    """Narrower floats, fractions and decimals add up differently from the engine's floats."""
    if issubclass(weight, float):
        return float
    if issubclass(weight, int | np.int64 | np.int32):
        return int
    raise Declined("weight", f"a weight is of the type {weight.__name__}")
