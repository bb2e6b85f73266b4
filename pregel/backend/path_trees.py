"""Shortest paths as lists of nodes. Where several are equally short, networkx may choose another."""

from collections.abc import Hashable, Iterator
from typing import TYPE_CHECKING, Any

import networkx as nx
import numpy as np

from pregel.backend.declining import Declined
from pregel.backend.dispatch import dispatched
from pregel.backend.graph import UNWEIGHTED, BackendGraph, Node, Weights, in_rising_order
from pregel.backend.paths import (
    check_method,
    hops_within,
    lengths_in,
    numeric_cutoff,
    search,
    search_towards,
    weights_of_one_kind,
)

if TYPE_CHECKING:
    from pregel.backend.columns import Columns

Paths = dict[Node, list[Node]]


@dispatched(numeric_cutoff)
def single_source_shortest_path(G: BackendGraph, source: Node, cutoff: float | None = None) -> Paths:
    G.require(source, role="Source")
    return _all_paths(G, search(G, [source], UNWEIGHTED, hops_within(cutoff)))


@dispatched(numeric_cutoff)
def single_source_dijkstra_path(
    G: BackendGraph, source: Node, cutoff: float | None = None, weight: Hashable | None = "weight"
) -> Paths:
    G.require(source)
    return _all_paths(G, search(G, [source], G.weights(weight), cutoff))


@dispatched(numeric_cutoff)
def single_source_dijkstra(
    G: BackendGraph,
    source: Node,
    target: Node | None = None,
    cutoff: float | None = None,
    weight: Hashable | None = "weight",
) -> tuple[Any, Any]:
    G.require(source)
    if target == source:
        return 0, [target]
    found = search(G, [source], weights := weights_of_one_kind(G, weight), cutoff)
    if target is None:
        return lengths_in(G, found["distance"], [source], weights), _all_paths(G, found)
    path = _path_to(G, found, target)
    return found["distance"].astype(weights.kind).item(G.position(target)), path


@dispatched()
def dijkstra_path(G: BackendGraph, source: Node, target: Node, weight: Hashable | None = "weight") -> Any:
    G.require(source)
    if target is None:
        raise Declined("target", "it must be a node")
    return _path_to(G, search_towards(G, source, target, G.weights(weight)), target)


@dispatched()
def shortest_path(
    G: BackendGraph,
    source: Node | None = None,
    target: Node | None = None,
    weight: Hashable | None = None,
    method: str = "dijkstra",
) -> Any:
    check_method(method)
    weights = G.weights(weight)
    if source is None and target is None:
        return paths_from_each(G, weights, None)
    G.require(target if source is None else source, role="Source")
    if target is None:
        return _all_paths(G, search(G, [source], weights))
    if source is None:
        backwards = _all_paths(G, search(G, [target], weights, direction="in"))
        return {node: path[::-1] for node, path in backwards.items()}
    if weight is None or method == "dijkstra":
        G.require(target, role="Target")
    return _path_to(G, search_towards(G, source, target, weights), target)


def paths_from_each(G: BackendGraph, weights: Weights, cutoff: float | None) -> Iterator[tuple[Node, Paths]]:
    return ((source, _all_paths(G, search(G, [source], weights, cutoff))) for source in G)


def _path_to(G: BackendGraph, found: "Columns", target: Node) -> list[Node]:
    if target not in G or found["distance"][G.position(target)] < 0:
        raise nx.NetworkXNoPath(f"no path leads to {target}")
    parents, path = found.positions("parent"), [G.position(target)]
    while parents[path[-1]] >= 0:
        path.append(parents[path[-1]])
    return G.nodes_at(np.array(path[::-1]))


def _all_paths(G: BackendGraph, found: "Columns") -> Paths:
    """The nearest come first. The answer is a Python list for each node, so this loops over them."""
    order = in_rising_order(found["distance"]).tolist()
    parents, nodes = found.positions("parent").tolist(), G.nodes_at()
    paths: dict[int, list[Node]] = {-1: []}
    for position in order:
        unknown = [position]  # After an edge of no length, the parent's path may not be known yet.
        while parents[unknown[-1]] not in paths:
            unknown.append(parents[unknown[-1]])
        for own in reversed(unknown):
            paths[own] = [*paths[parents[own]], nodes[own]]
    return {nodes[position]: paths[position] for position in order}
