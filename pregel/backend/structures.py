"""Bridges, articulation points, trusses and short cycles."""

import numbers
from collections.abc import Iterator
from typing import Any

import networkx as nx
import numpy as np

from pregel.backend.declining import Declined
from pregel.backend.dispatch import Arguments, dispatched, is_stored, only, within
from pregel.backend.graph import BackendGraph, Node

LONGEST_CYCLE = 100  # the most that the algorithm `cycles` takes


def _simple(arguments: Arguments) -> Declined | None:
    return Declined("G", "it is a multigraph") if arguments["G"].is_multigraph() else None


@dispatched(_simple, only(root=None))
def bridges(G: BackendGraph, root: None = None) -> Iterator[tuple[Node, Node]]:
    if len(G):
        found = G.run("bridges")
        sources, targets = (found.positions(end, "bridges") for end in ("source", "target"))
        order = np.lexsort((targets, sources))
        yield from zip(G.nodes_at(sources[order]), G.nodes_at(targets[order]), strict=True)


@dispatched(_simple, only(root=None))
def has_bridges(G: BackendGraph, root: None = None) -> bool:
    return any(True for _ in bridges(G))


@dispatched()
def articulation_points(G: BackendGraph) -> Iterator[Node]:
    yield from G.nodes_at(np.flatnonzero(G.run("bridges")["articulation"]))


@dispatched(within("k", -np.inf), cost=5)
def k_truss(G: BackendGraph, k: float) -> Any:
    if len(G.loops()):
        raise nx.NetworkXNotImplemented("Input graph has self loops, so it has no trusses")
    if not len(G):
        return G.without_edges()
    found = G.run("k-truss")
    is_kept = found["truss"] >= max(k, 1)
    if is_stored(G):
        truss = G.subgraph(G.nodes_at(np.flatnonzero(is_kept)))
    else:  # A small subgraph would lose the order of the nodes.
        truss = G.to_networkx().copy()
        truss.remove_nodes_from(G.nodes_at(np.flatnonzero(~is_kept)))
    sources, targets = (found.positions(end, "edges") for end in ("source", "target"))
    is_weak = (found.table("edges")["truss"].to_numpy() < k) & is_kept[sources] & is_kept[targets]
    truss.remove_edges_from(zip(G.nodes_at(sources[is_weak]), G.nodes_at(targets[is_weak]), strict=True))
    return truss


@dispatched(_simple, within("length_bound", 1, LONGEST_CYCLE, numbers.Integral))
def simple_cycles(G: BackendGraph, length_bound: int | None = None) -> Iterator[list[Node]]:
    if len(G):
        found = G.run("cycles", min_length=1, max_length=length_bound)
        nodes = G.nodes_at(found.positions("vertices", "cycles"))
        ends = found.table("cycles")["vertices"].combine_chunks().value_lengths().to_numpy().cumsum().tolist()
        yield from map(nodes.__getitem__, map(slice, [0, *ends], ends))
