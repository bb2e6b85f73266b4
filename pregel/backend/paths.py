"""Lengths of shortest paths, and reachability."""

import math
import numbers
from collections.abc import Collection, Hashable, Iterator
from typing import TYPE_CHECKING, Any

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from pregel.backend.declining import Declined
from pregel.backend.dispatch import Arguments, dispatched
from pregel.backend.graph import UNWEIGHTED, BackendGraph, Node, Weights, in_rising_order

if TYPE_CHECKING:
    from pregel.backend.columns import Columns

Lengths = dict[Node, Any]

FARTHEST = 2**53  # No distance in hops or in integer weights comes up to this.


def numeric_cutoff(arguments: Arguments) -> Declined | None:
    cutoff = arguments["cutoff"]
    fits = cutoff is None or (isinstance(cutoff, numbers.Real) and not math.isnan(cutoff))
    return None if fits else Declined("cutoff", "it must be a number")


@dispatched(numeric_cutoff)
def single_source_shortest_path_length(G: BackendGraph, source: Node, cutoff: float | None = None) -> Lengths:
    G.require(source, role="Source")
    return _lengths(G, [source], UNWEIGHTED, hops_within(cutoff))


@dispatched(numeric_cutoff)
def single_target_shortest_path_length(G: BackendGraph, target: Node, cutoff: float | None = None) -> Lengths:
    G.require(target, role="Target")
    return _lengths(G, [target], UNWEIGHTED, hops_within(cutoff), "in")


@dispatched(numeric_cutoff)
def single_source_dijkstra_path_length(
    G: BackendGraph, source: Node, cutoff: float | None = None, weight: Hashable | None = "weight"
) -> Lengths:
    return multi_source_dijkstra_path_length(G, [source], cutoff, weight)


@dispatched(numeric_cutoff)
def multi_source_dijkstra_path_length(
    G: BackendGraph,
    sources: Collection[Node],
    cutoff: float | None = None,
    weight: Hashable | None = "weight",
) -> Lengths:
    if not isinstance(sources, Collection):
        raise Declined("sources", "it must be a collection")
    if not sources:
        raise ValueError("there must be at least one source")
    for source in sources:
        G.require(source)
    return _lengths(G, sources, weights_of_one_kind(G, weight), cutoff)


@dispatched()
def single_source_bellman_ford_path_length(
    G: BackendGraph, source: Node, weight: Hashable | None = "weight"
) -> Lengths:
    return multi_source_dijkstra_path_length(G, [source], None, weight)


@dispatched(alias="bellman_ford_path_length")
def dijkstra_path_length(
    G: BackendGraph, source: Node, target: Node, weight: Hashable | None = "weight"
) -> Any:
    G.require(source)
    if source == target:
        return 0
    weights = weights_of_one_kind(G, weight)
    if target not in G or (length := _distance_between(G, source, target, weights)) < 0:
        raise nx.NetworkXNoPath(f"no path leads from {source} to {target}")
    return length if weights.kind is None else weights.kind(length)


@dispatched()
def shortest_path_length(
    G: BackendGraph,
    source: Node | None = None,
    target: Node | None = None,
    weight: Hashable | None = None,
    method: str = "dijkstra",
) -> Any:
    check_method(method)
    if source is None and target is None:
        return lengths_from_each(G, weights_of_one_kind(G, weight), None)
    if source is None or target is None:
        start, direction = (target, "in") if source is None else (source, "out")
        G.require(start, role="Source")
        return _lengths(G, [start], weights_of_one_kind(G, weight), None, direction)
    if weight is None:
        _require_ends(G, source, target)
    return dijkstra_path_length(G, source, target, weight)


@dispatched()
def has_path(G: BackendGraph, source: Node, target: Node) -> bool:
    _require_ends(G, source, target)
    return _distance_between(G, source, target, UNWEIGHTED) >= 0


@dispatched()
def descendants(G: BackendGraph, source: Node) -> set[Node]:
    G.require(source, nx.NetworkXError)
    return set(G.nodes_at(np.flatnonzero(distances(G, [source]) > 0)))


@dispatched()
def ancestors(G: BackendGraph, source: Node) -> set[Node]:
    G.require(source, nx.NetworkXError)
    return set(G.nodes_at(np.flatnonzero(distances(G, [source], direction="in") > 0)))


@dispatched()
def descendants_at_distance(G: BackendGraph, source: Node, distance: int) -> set[Node]:
    G.require(source, nx.NetworkXError)
    hops = distances(G, [source], cutoff=distance)
    return set(G.nodes_at(np.flatnonzero((hops == distance) & (hops >= 0))))


@dispatched()
def bfs_layers(G: BackendGraph, sources: Any) -> Iterator[list[Node]]:
    layer = list({sources} if sources in G else set(sources))
    for source in layer:
        G.require(source, nx.NetworkXError)
    if layer:
        later = G.grouped(distances(G, layer))[1:]
        yield layer
        for members in later:
            yield (layer := G.in_edge_order(members, layer))


def distances(
    G: BackendGraph,
    sources: Collection[Node],
    weights: Weights = UNWEIGHTED,
    cutoff: float | None = None,
    direction: str = "out",
) -> NDArray[Any]:
    """Each node's distance from the nearest source, with -1 for what is out of reach or beyond the cutoff."""
    return search(G, sources, weights, cutoff, direction)["distance"]


def search(
    G: BackendGraph,
    sources: Collection[Node],
    weights: Weights = UNWEIGHTED,
    cutoff: float | None = None,
    direction: str = "out",
) -> "Columns":
    """Each node's `distance` from the nearest source, and its `parent` on the way."""
    options: dict[str, Any] = {"source": list(dict.fromkeys(map(G.key, sources))), "direction": direction}
    limit = None if cutoff is None or cutoff == math.inf else max(cutoff, 0)
    only_the_sources = cutoff is not None and cutoff < 0  # Not even an edge of no length is followed.
    if weights.column is None or only_the_sources:
        depth = None if limit is None else int(min(limit, FARTHEST))
        return G.run("bfs", max_depth=depth, **options)
    return G.run("sssp", weights, max_distance=None if limit is None else float(limit), **options)


def search_towards(G: BackendGraph, source: Node, target: Node, weights: Weights) -> "Columns":
    """Like `search`, but without weights it stops at the target."""
    if weights.column is None and target in G:
        return G.run("bfs", source=G.key(source), target=G.key(target))
    return search(G, [source], weights)


def _distance_between(G: BackendGraph, source: Node, target: Node, weights: Weights) -> float:
    return float(search_towards(G, source, target, weights)["distance"][G.position(target)])


def check_method(method: str) -> None:
    if method not in ("dijkstra", "bellman-ford"):
        raise ValueError(f"the method is dijkstra or bellman-ford, not {method}")


def _lengths(
    G: BackendGraph, sources: Collection[Node], weights: Weights, cutoff: float | None, direction: str = "out"
) -> Lengths:
    return lengths_in(G, distances(G, sources, weights, cutoff, direction), sources, weights)


def lengths_from_each(
    G: BackendGraph, weights: Weights, cutoff: float | None
) -> Iterator[tuple[Node, Lengths]]:
    return ((source, _lengths(G, [source], weights, cutoff)) for source in G)


def lengths_in(G: BackendGraph, found: NDArray[Any], sources: Collection[Node], weights: Weights) -> Lengths:
    """The nearest come first. A source is at the integer 0, whatever the type of the weights."""
    order = in_rising_order(found)
    starts = dict.fromkeys(sources, 0)
    lengths = dict(starts)
    lengths.update(zip(G.nodes_at(order), found[order].astype(weights.kind).tolist(), strict=True))
    lengths.update(starts)
    return lengths


def weights_of_one_kind(G: BackendGraph, attribute: Hashable | None) -> Weights:
    if (weights := G.weights(attribute)).kind is None:
        raise Declined("weight", "it mixes integers and floats, or their sum is too large for a float")
    return weights


def hops_within(cutoff: float | None) -> float | None:
    """networkx takes one more hop from any depth that is below the cutoff."""
    return cutoff if cutoff is None or math.isinf(cutoff) else math.ceil(cutoff)


def _require_ends(G: BackendGraph, source: Node, target: Node) -> None:
    G.require(source, role="Source")
    G.require(target, role="Target")
