"""Centralities that are made of shortest paths."""

import math
import numbers
from collections.abc import Hashable
from typing import Any

import networkx as nx
import numpy as np

from pregel.backend.dispatch import Arguments, dispatched, only, within
from pregel.backend.graph import BackendGraph, Node
from pregel.backend.paths import distances

SEARCH_MICROSECONDS = 0.05  # what networkx's breadth-first search takes for each adjacency entry


def _betweenness_cost(arguments: Arguments) -> float:
    return float(4 * SEARCH_MICROSECONDS * (arguments["k"] or len(arguments["G"])))


def _closeness_cost(arguments: Arguments) -> float:
    return SEARCH_MICROSECONDS * len(arguments["G"]) if arguments["u"] is None else 0


def _harmonic_cost(arguments: Arguments) -> float:
    everyone = arguments["nbunch"] is None and arguments["sources"] is None
    return SEARCH_MICROSECONDS * len(arguments["G"]) if everyone else 0


@dispatched(within("k", 1, kind=numbers.Integral, optional=True), cost=_betweenness_cost)
def betweenness_centrality(
    G: BackendGraph,
    k: int | None = None,
    normalized: bool = True,
    weight: Hashable | None = None,
    endpoints: bool = False,
    seed: Any = None,
) -> dict[Node, float]:
    """The pivots are drawn as networkx draws them, so the same seed gives the same estimate."""
    weights, pivots = G.weights(weight, zeros=False), []
    if k is not None and k != len(G):
        pivots = G.nodes_at(np.array(nx.utils.create_py_random_state(seed).sample(range(len(G)), k)))
    options = {"normalized": bool(normalized), "endpoints": bool(endpoints)}
    scores = G.run("betweenness", weights, source=list(map(G.key, pivots)) or None, **options)
    by_node = G.by_node(scores["betweenness"].tolist())
    if k == 1 and len(G) > 2 and not endpoints:  # No other pivot's paths could pass through the only one.
        by_node[pivots[0]] = math.nan
    return by_node


@dispatched(only(sp=None), cost=_closeness_cost)
def closeness_centrality(
    G: BackendGraph,
    u: Node | None = None,
    distance: Hashable | None = None,
    wf_improved: bool = True,
    *,
    sp: None = None,
) -> dict[Node, float] | float:
    """A caller who gives the lengths of the shortest paths in `sp` leaves the engine nothing to search."""
    weights = G.weights(distance, zeros=False)
    if u is None:
        return G.by_node(G.run("closeness", weights, wf_improved=bool(wf_improved))["closeness"].tolist())
    G.require(u)
    inward = distances(G, [u], weights, direction="in")
    others = inward[inward > 0]
    if not len(others):
        return 0.0
    return float(len(others) / others.sum() * (len(others) / (len(G) - 1) if wf_improved else 1))


@dispatched(cost=_harmonic_cost)
def harmonic_centrality(
    G: BackendGraph, nbunch: Any = None, distance: Hashable | None = None, sources: Any = None
) -> dict[Node, float]:
    weights = G.weights(distance, zeros=False)
    keys = None if sources is None else list(map(G.key, G.selected(sources)))
    sums = [0] * len(G) if keys == [] else G.run("harmonic", weights, source=keys)["harmonic"].tolist()
    return G.by_node([total or 0 for total in sums], nbunch)  # networkx's empty sum is an integer.
