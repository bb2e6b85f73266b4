"""Components, and what follows from their number. They come in the order of their first nodes."""

from collections.abc import Iterator
from typing import Any

import networkx as nx
import numpy as np

from pregel.backend.dispatch import dispatched, only
from pregel.backend.graph import BackendGraph, Node, Positions

WEAK, STRONG = "connected-components", "strongly-connected-components"


@dispatched(alias="weakly_connected_components")
def connected_components(G: BackendGraph) -> Iterator[set[Node]]:
    return _components(G, WEAK)


@dispatched()
def strongly_connected_components(G: BackendGraph) -> Iterator[set[Node]]:
    return _components(G, STRONG)


@dispatched(alias="number_weakly_connected_components")
def number_connected_components(G: BackendGraph) -> int:
    return _count(G, WEAK)


@dispatched()
def number_strongly_connected_components(G: BackendGraph) -> int:
    return _count(G, STRONG)


@dispatched(alias="is_weakly_connected")
def is_connected(G: BackendGraph) -> bool:
    return _is_connected(G, WEAK)


@dispatched()
def is_strongly_connected(G: BackendGraph) -> bool:
    return _is_connected(G, STRONG)


@dispatched()
def node_connected_component(G: BackendGraph, n: Node) -> set[Node]:
    if n not in G:
        raise KeyError(n)
    labels = _labels(G, WEAK)
    return set(G.nodes_at(np.flatnonzero(labels == labels[G.position(n)])))


@dispatched()
def is_forest(G: BackendGraph) -> bool:
    G.require_nodes("Connectivity")
    return G.number_of_edges() < len(G) and G.number_of_edges() == len(G) - _count(G, WEAK)


@dispatched()
def is_tree(G: BackendGraph) -> bool:
    G.require_nodes("Connectivity")
    return G.number_of_edges() == len(G) - 1 and _is_connected(G, WEAK)


@dispatched(only(scc=None))
def condensation(G: BackendGraph, scc: None = None) -> Any:
    labels = _labels(G, STRONG)
    numbers = np.unique(labels, return_inverse=True)[1]
    condensed = nx.DiGraph(mapping=G.by_node(numbers.tolist()))
    condensed.add_nodes_from(enumerate({"members": set(members)} for members in G.grouped(labels)))
    sources, targets = (numbers[ends] for ends in G.edge_ends())
    between = np.column_stack([sources, targets])[sources != targets]
    firsts = np.unique(between, return_index=True, axis=0)[1]
    condensed.add_edges_from(between[np.sort(firsts)].tolist())
    return condensed


def _labels(G: BackendGraph, algorithm: str) -> Positions:
    return G.run(algorithm).positions("component")


def _components(G: BackendGraph, algorithm: str) -> Iterator[set[Node]]:
    yield from map(set, G.grouped(_labels(G, algorithm)))


def _count(G: BackendGraph, algorithm: str) -> int:
    """Each component is labelled with one of its own nodes."""
    return int(np.count_nonzero(_labels(G, algorithm) == np.arange(len(G))))


def _is_connected(G: BackendGraph, algorithm: str) -> bool:
    G.require_nodes("Connectivity")
    return _count(G, algorithm) == 1
