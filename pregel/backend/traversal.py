"""The edges of a breadth-first search, layer by layer."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, groupby, repeat
from operator import itemgetter
from typing import Any

import networkx as nx
import numpy as np

from pregel.backend.converted import ConvertedGraph
from pregel.backend.dispatch import dispatched, only, within
from pregel.backend.graph import BackendGraph, Node
from pregel.backend.paths import hops_within, search

Edge = tuple[Node, Node]

_CONDITIONS = (only(sort_neighbors=None), within("depth_limit", -np.inf, optional=True))


@dispatched(*_CONDITIONS)
def bfs_edges(
    G: BackendGraph,
    source: Node,
    reverse: bool = False,
    depth_limit: int | None = None,
    sort_neighbors: None = None,
) -> Iterator[Edge]:
    G.require(source, nx.NetworkXError)
    is_reversed = reverse and G.is_directed()
    found = search(G, [source], cutoff=hops_within(depth_limit), direction="in" if is_reversed else "out")
    if isinstance(G, ConvertedGraph):
        adjacency, previous = G.original._pred if is_reversed else G.original._adj, [source]
        for layer in G.grouped(found["distance"])[1:]:
            edges = _first_edges(adjacency, previous, layer)
            previous = list(map(itemgetter(1), edges))
            yield from edges
    else:
        parents = found.positions("parent")
        children = np.lexsort((parents, found["distance"]))
        children = children[parents[children] >= 0]
        yield from zip(G.nodes_at(parents[children]), G.nodes_at(children), strict=True)


@dispatched(*_CONDITIONS)
def bfs_tree(
    G: BackendGraph,
    source: Node,
    reverse: bool = False,
    depth_limit: int | None = None,
    sort_neighbors: None = None,
) -> Any:
    tree = nx.DiGraph()
    tree.add_node(source)
    tree.add_edges_from(bfs_edges(G, source, reverse, depth_limit))
    return tree


@dispatched(*_CONDITIONS)
def bfs_successors(
    G: BackendGraph, source: Node, depth_limit: int | None = None, sort_neighbors: None = None
) -> Iterator[tuple[Node, list[Node]]]:
    edges = list(bfs_edges(G, source, depth_limit=depth_limit))
    for parent, own in groupby(edges, itemgetter(0)):
        yield parent, list(map(itemgetter(1), own))
    if not edges:
        yield source, []


def _first_edges(
    adjacency: Mapping[Node, Iterable[Node]], previous: list[Node], layer: list[Node]
) -> list[Edge]:
    """The edge by which networkx comes to each node of the layer, in the order in which it does."""
    neighbors = list(map(list, map(adjacency.__getitem__, previous)))
    targets = list(chain.from_iterable(neighbors))
    sources = list(chain.from_iterable(map(repeat, previous, map(len, neighbors))))
    first_source = dict(zip(reversed(targets), reversed(sources), strict=True))
    children = list(dict.fromkeys(filter(set(layer).__contains__, targets)))
    return list(zip(map(first_source.__getitem__, children), children, strict=True))
