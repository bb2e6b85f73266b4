"""What follows from the degrees alone."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from pregel.backend.dispatch import dispatched
from pregel.backend.graph import BackendGraph, Node


@dispatched()
def degree_centrality(G: BackendGraph) -> dict[Node, float]:
    return _centrality(G, total_degrees(G))


@dispatched()
def in_degree_centrality(G: BackendGraph) -> dict[Node, float]:
    return _centrality(G, G.run("degree")["in_degree"])


@dispatched()
def out_degree_centrality(G: BackendGraph) -> dict[Node, float]:
    return _centrality(G, G.run("degree")["out_degree"])


@dispatched()
def isolates(G: BackendGraph) -> Iterator[Node]:
    return iter(G.nodes_at(np.flatnonzero(total_degrees(G) == 0)))


@dispatched()
def number_of_isolates(G: BackendGraph) -> int:
    return int(np.count_nonzero(total_degrees(G) == 0))


def neighbor_counts(G: BackendGraph) -> NDArray[np.int64]:
    """How many edges lead from each node to another node."""
    out_degrees: NDArray[np.int64] = G.run("degree")["out_degree"]
    return out_degrees - _loop_counts(G)


def total_degrees(G: BackendGraph) -> NDArray[np.int64]:
    """In networkx, both ends of a loop count. The engine follows an undirected loop once."""
    degrees = G.run("degree")
    other_ends = degrees["in_degree"] if G.is_directed() else _loop_counts(G)
    return np.asarray(degrees["out_degree"] + other_ends)


def _loop_counts(G: BackendGraph) -> NDArray[np.int64]:
    return np.bincount(G.loops(), minlength=len(G))


def _centrality(G: BackendGraph, degrees: NDArray[np.int64]) -> dict[Node, float]:
    return G.by_node((degrees * (1 / (len(G) - 1))).tolist() if len(G) > 1 else [1] * len(G))
