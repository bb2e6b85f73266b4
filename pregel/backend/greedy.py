"""Spanning forests and matchings, which networkx builds by taking edges greedily in some order.

The engine is given each edge's rank in that order as its weight. No two ranks tie, so there is only one
answer, and it is networkx's. A stored graph's edges have no such order, so there the engine breaks the ties.
"""

from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from pregel.backend.converted import ConvertedGraph
from pregel.backend.declining import Declined
from pregel.backend.dispatch import Arguments, dispatched, in_memory, only, undirected
from pregel.backend.graph import BackendGraph, Node, Positions, Weights

Edge = tuple[Any, ...]


def _simple_if_stored(arguments: Arguments) -> Declined | None:
    """The engine's forest knows only the ends and the weight of each edge."""
    record = getattr(arguments["G"], "record", None)
    if record and (record.multigraph or record.edge_columns):
        return Declined("G", "a view must have no parallel edges and no edge column but its weight")
    if record and arguments["weight"] != "weight":
        return Declined("weight", "on a view it must be 'weight'")
    return None


_KRUSKAL = (undirected, only(algorithm="kruskal"))


@dispatched(*_KRUSKAL, _simple_if_stored, cost=1.5)
def minimum_spanning_edges(
    G: BackendGraph,
    algorithm: str = "kruskal",
    weight: Hashable = "weight",
    keys: bool = True,
    data: bool = True,
    ignore_nan: bool = False,
) -> Iterator[Edge]:
    return _edge_tuples(_forest(G, weight, 1), keys, data)


@dispatched(*_KRUSKAL, in_memory, cost=1.5)
def maximum_spanning_edges(
    G: BackendGraph,
    algorithm: str = "kruskal",
    weight: Hashable = "weight",
    keys: bool = True,
    data: bool = True,
    ignore_nan: bool = False,
) -> Iterator[Edge]:
    return _edge_tuples(_forest(G, weight, -1), keys, data)


@dispatched(*_KRUSKAL, _simple_if_stored, cost=1.5)
def minimum_spanning_tree(
    G: BackendGraph, weight: Hashable = "weight", algorithm: str = "kruskal", ignore_nan: bool = False
) -> Any:
    return _tree(G, _forest(G, weight, 1))


@dispatched(*_KRUSKAL, in_memory, cost=1.5)
def maximum_spanning_tree(
    G: BackendGraph, weight: Hashable = "weight", algorithm: str = "kruskal", ignore_nan: bool = False
) -> Any:
    return _tree(G, _forest(G, weight, -1))


@dispatched()
def maximal_matching(G: BackendGraph) -> set[Edge]:
    if isinstance(G, ConvertedGraph):
        found = G.run("matching", _ranks(np.arange(G.number_of_edges())[::-1]))
    else:
        found = G.run("matching")
    mates = found.positions("mate")
    earlier = np.flatnonzero(mates > np.arange(len(G)))
    return set(zip(G.nodes_at(earlier), G.nodes_at(mates[earlier]), strict=True))


def _ranks(order: Positions) -> Weights:
    """Weights that rise from 1 along this order of the edges."""
    values = np.empty(len(order))
    values[order] = np.arange(1, len(order) + 1)
    return Weights("weight", values=values)


def _forest(G: BackendGraph, attribute: Hashable, sign: int) -> list[Edge]:
    """The edges in Kruskal's order, each with its ends, its key in a multigraph, and its attributes."""
    if not G.number_of_edges():
        return []
    weights = G.read_weights(attribute)
    if not isinstance(G, ConvertedGraph):
        return _stored_forest(G, weights)
    edges, values = G.adjacency, weights.values
    order = np.arange(G.number_of_edges()) if values is None else np.argsort(sign * values, kind="stable")
    forest = G.run("spanning-forest", _ranks(order))
    chosen = order[np.sort(forest["weight"][forest.positions("parent") >= 0]).astype(np.int64) - 1]
    details = [edges.edge_keys(), edges.attributes()] if G.is_multigraph() else [edges.attributes()]
    picked = (map(list(detail).__getitem__, chosen.tolist()) for detail in details)
    return list(
        zip(G.nodes_at(edges.sources[chosen]), G.nodes_at(edges.targets[chosen]), *picked, strict=True)
    )


def _stored_forest(G: BackendGraph, weights: Weights) -> list[Edge]:
    forest = G.run("spanning-forest", weights)
    parents, lengths = forest.positions("parent"), forest["weight"]
    children = np.flatnonzero(parents >= 0)
    children = children[np.argsort(lengths[children], kind="stable")]
    ends: list[list[Node]] = [
        G.nodes_at(end(children, parents[children])) for end in (np.minimum, np.maximum)
    ]
    attributes = [{"weight": length} if weights.column else {} for length in lengths[children].tolist()]
    return list(zip(*ends, attributes, strict=True))


def _edge_tuples(forest: list[Edge], keys: bool, data: bool) -> Iterator[Edge]:
    for source, target, *key, attributes in forest:
        yield (source, target, *(key if keys else ()), *([attributes] if data else ()))


def _tree(G: BackendGraph, forest: list[Edge]) -> Any:
    tree = G.without_edges()
    tree.add_edges_from(forest)
    return tree
