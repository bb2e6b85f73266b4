"""Triangles and the coefficients that are made of them. Where networkx returns the integer 0, so do these."""

from collections.abc import Hashable
from typing import Any

import networkx as nx

from pregel.backend.degrees import neighbor_counts
from pregel.backend.dispatch import dispatched, unless_given
from pregel.backend.graph import BackendGraph


@dispatched(cost=unless_given("nodes", 2))
def triangles(G: BackendGraph, nodes: Any = None) -> Any:
    if nodes is not None:
        _refuse_multigraph(G)
    return _chosen(G, G.run("triangle-count")["triangles"].tolist(), nodes)


@dispatched(cost=unless_given("nodes", 8))
def clustering(G: BackendGraph, nodes: Any = None, weight: Hashable | None = None) -> Any:
    _refuse_multigraph(G)
    definition = "fagiolo" if G.is_directed() else None
    found = G.run("clustering-coefficient", G.weights(weight), definition=definition)
    return _chosen(G, [value or 0 for value in found["coefficient"].tolist()], nodes)


@dispatched(cost=unless_given("nodes", 8))
def average_clustering(
    G: BackendGraph, nodes: Any = None, weight: Hashable | None = None, count_zeros: bool = True
) -> float:
    counted: list[float] = [value for value in clustering(G, nodes, weight).values() if value or count_zeros]
    return sum(counted) / len(counted)


@dispatched(cost=8)
def transitivity(G: BackendGraph) -> float:
    """On a directed graph, networkx counts the edges among each node's successors."""
    _refuse_multigraph(G)
    degrees = neighbor_counts(G)
    pairs = degrees * (degrees - 1)
    if G.is_directed():
        links = round(float(G.run("clustering-coefficient", definition="out")["coefficient"] @ pairs))
    else:
        links = 2 * int(G.run("triangle-count")["triangles"].sum())
    return links and links / int(pairs.sum())


def _chosen(G: BackendGraph, values: list[Any], nodes: Any) -> Any:
    return values[G.position(nodes)] if nodes in G else G.by_node(values, nodes)


def _refuse_multigraph(G: BackendGraph) -> None:
    if G.is_multigraph():
        raise nx.NetworkXNotImplemented("networkx does not define this for a multigraph")
