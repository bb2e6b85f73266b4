"""Triangles and the coefficients that are made of them. Where networkx returns the integer 0, so do these."""

from typing import Any

import networkx as nx

from pregel.backend.degrees import neighbor_counts
from pregel.backend.dispatch import dispatched, only, undirected, unless_given
from pregel.backend.graph import BackendGraph


@dispatched(cost=unless_given("nodes", 2))
def triangles(G: BackendGraph, nodes: Any = None) -> Any:
    if nodes is not None:
        _refuse_multigraph(G)
    return _chosen(G, G.run("triangle-count")["triangles"].tolist(), nodes)


@dispatched(undirected, only(weight=None), cost=unless_given("nodes", 8))
def clustering(G: BackendGraph, nodes: Any = None, weight: None = None) -> Any:
    _refuse_multigraph(G)
    return _chosen(
        G, [value or 0 for value in G.run("clustering-coefficient")["coefficient"].tolist()], nodes
    )


@dispatched(undirected, only(weight=None), cost=unless_given("nodes", 8))
def average_clustering(
    G: BackendGraph, nodes: Any = None, weight: None = None, count_zeros: bool = True
) -> float:
    counted: list[float] = [value for value in clustering(G, nodes).values() if value or count_zeros]
    return sum(counted) / len(counted)


@dispatched(undirected, cost=8)
def transitivity(G: BackendGraph) -> float:
    _refuse_multigraph(G)
    if not (corners := int(G.run("triangle-count")["triangles"].sum())):
        return 0
    degrees = neighbor_counts(G)
    return 2 * corners / int(degrees @ (degrees - 1))


def _chosen(G: BackendGraph, values: list[Any], nodes: Any) -> Any:
    return values[G.position(nodes)] if nodes in G else G.by_node(values, nodes)


def _refuse_multigraph(G: BackendGraph) -> None:
    if G.is_multigraph():
        raise nx.NetworkXNotImplemented("networkx does not define this for a multigraph")
