"""Cycles and topological order."""

from collections.abc import Iterator

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from pregel.backend.dispatch import dispatched
from pregel.backend.graph import BackendGraph, Node


@dispatched()
def topological_generations(G: BackendGraph) -> Iterator[list[Node]]:
    """A node joins its generation when its last inbound edge has been followed, which settles their order."""
    layers, previous = _layers(G), None
    for members in G.grouped(layers):
        yield (previous := members if previous is None else G.in_edge_order(members, previous, last=True))
    if (layers < 0).any():
        raise nx.NetworkXUnfeasible("Graph contains a cycle, so it has no topological order")


@dispatched()
def topological_sort(G: BackendGraph) -> Iterator[Node]:
    for generation in topological_generations(G):
        yield from generation


@dispatched()
def has_cycle(G: BackendGraph) -> bool:
    return bool((_layers(G) < 0).any())


@dispatched()
def is_directed_acyclic_graph(G: BackendGraph) -> bool:
    return G.is_directed() and not has_cycle(G)


def _layers(G: BackendGraph) -> NDArray[np.int64]:
    if not G.is_directed():
        raise nx.NetworkXError("an undirected graph has no topological order")
    return G.run("topological-layers")["layer"]
