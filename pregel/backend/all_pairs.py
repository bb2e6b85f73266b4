"""Shortest paths between all pairs of nodes. Each source is one job, which runs when its turn comes."""

from collections.abc import Hashable, Iterator

from pregel.backend.dispatch import dispatched
from pregel.backend.graph import UNWEIGHTED, BackendGraph, Node
from pregel.backend.path_trees import Paths, paths_from_each, single_source_dijkstra
from pregel.backend.paths import Lengths, hops_within, lengths_from_each, numeric_cutoff, weights_of_one_kind


@dispatched(numeric_cutoff)
def all_pairs_shortest_path_length(
    G: BackendGraph, cutoff: float | None = None
) -> Iterator[tuple[Node, Lengths]]:
    return lengths_from_each(G, UNWEIGHTED, hops_within(cutoff))


@dispatched(numeric_cutoff)
def all_pairs_dijkstra_path_length(
    G: BackendGraph, cutoff: float | None = None, weight: Hashable | None = "weight"
) -> Iterator[tuple[Node, Lengths]]:
    return lengths_from_each(G, weights_of_one_kind(G, weight), cutoff)


@dispatched(numeric_cutoff)
def all_pairs_shortest_path(G: BackendGraph, cutoff: float | None = None) -> Iterator[tuple[Node, Paths]]:
    return paths_from_each(G, UNWEIGHTED, hops_within(cutoff))


@dispatched(numeric_cutoff)
def all_pairs_dijkstra_path(
    G: BackendGraph, cutoff: float | None = None, weight: Hashable | None = "weight"
) -> Iterator[tuple[Node, Paths]]:
    return paths_from_each(G, G.weights(weight), cutoff)


@dispatched(numeric_cutoff)
def all_pairs_dijkstra(
    G: BackendGraph, cutoff: float | None = None, weight: Hashable | None = "weight"
) -> Iterator[tuple[Node, tuple[Lengths, Paths]]]:
    weights_of_one_kind(G, weight)  # Once the iterator has been returned, it is too late to decline.
    return ((source, single_source_dijkstra(G, source, None, cutoff, weight)) for source in G)
