"""How far apart a graph's nodes are, and what lies near one of them.

Eccentricities follow Takes and Kosters (2013). By the triangle inequality, a search from one node bounds the
eccentricity of every other, so a few searches usually settle the diameter and the radius. Floats are
rounded, so their bounds get some slack, and a node is settled only by its own search.

Each of those searches is a job. Once they have cost as much as searching from all the unsettled nodes would,
one job does that. So a small graph takes a single job, and a graph whose bounds settle little takes few.
"""

import itertools
from collections.abc import Callable, Hashable
from typing import Any

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from pregel.backend.components import is_connected, is_strongly_connected
from pregel.backend.declining import Declined
from pregel.backend.dispatch import dispatched, only, within
from pregel.backend.graph import BackendGraph, Node, Positions, Weights
from pregel.backend.paths import distances, hops_within, weights_of_one_kind

Bounds = NDArray[Any]

ROUNDING = 4 * np.finfo(float).eps  # the most that each edge adds to the relative error of a bound
JOB_EDGES = 5_000_000  # A job's fixed cost is about that of searching this many edges.
MAX_SOURCES = 10_000  # for one job, so that its request stays small


@dispatched(only(sp=None))
def eccentricity(G: BackendGraph, v: Any = None, sp: None = None, weight: Hashable | None = None) -> Any:
    nodes = G.nodes_at() if v is None else G.selected(v)
    positions = np.array(list(map(G.position, nodes)), np.int64)
    is_wanted = np.isin(np.arange(len(G)), positions)
    values = _settled(G, weight, lambda lower, upper: is_wanted)[0].take(positions).tolist()
    values = [value or 0 for value in values]  # A node is at the integer 0 from itself.
    return values[0] if v in G else dict(zip(nodes, values, strict=True))


@dispatched(only(e=None))
def diameter(G: BackendGraph, e: None = None, usebounds: bool = False, weight: Hashable | None = None) -> Any:
    return _settled(G, weight, lambda lower, upper: upper > lower.max())[0].max().item() or 0


@dispatched(only(e=None))
def radius(G: BackendGraph, e: None = None, usebounds: bool = False, weight: Hashable | None = None) -> Any:
    return _settled(G, weight, lambda lower, upper: lower < upper.min())[1].min().item() or 0


@dispatched(only(e=None))
def periphery(
    G: BackendGraph, e: None = None, usebounds: bool = False, weight: Hashable | None = None
) -> list[Node]:
    lower, _ = _settled(G, weight, lambda lower, upper: upper >= lower.max())
    return G.nodes_at(np.flatnonzero(lower == lower.max()))


@dispatched(only(e=None))
def center(
    G: BackendGraph, e: None = None, usebounds: bool = False, weight: Hashable | None = None
) -> list[Node]:
    _, upper = _settled(G, weight, lambda lower, upper: lower <= upper.min())
    return G.nodes_at(np.flatnonzero(upper == upper.min()))


def _settled(
    G: BackendGraph, weight: Hashable | None, matters: Callable[[Bounds, Bounds], NDArray[np.bool_]]
) -> tuple[Bounds, Bounds]:
    """Lower and upper bounds on the eccentricities, which are equal for each node that still `matters`."""
    if not len(G):
        raise Declined("G", "it has no nodes")
    weights = weights_of_one_kind(G, weight)
    is_rounded = weights.kind is float and weights.column is not None
    lower, upper = np.zeros(len(G), weights.kind), np.full(len(G), np.inf if weights.kind is float else 2**62)
    edges = G.number_of_edges()
    for turn in itertools.count():
        if not len(unsettled := np.flatnonzero(matters(lower, upper) & (lower < upper))):
            break
        if len(unsettled) * edges <= (turn + 1) * (JOB_EDGES + edges):
            batch = unsettled[:MAX_SOURCES]
            lower[batch] = upper[batch] = _eccentricities(G, batch, weights)
            continue
        # Central nodes lower the upper bounds, and peripheral ones raise the lower bounds.
        chosen = unsettled[upper[unsettled].argmax() if turn % 2 else lower[unsettled].argmin()]
        start = G.nodes_at(np.array([chosen]))
        outward = distances(G, start, weights).astype(weights.kind)
        if outward.min() < 0:
            raise _not_connected(G)
        inward = (
            distances(G, start, weights, direction="in").astype(weights.kind) if G.is_directed() else outward
        )
        reaches = inward >= 0
        # networkx minds a node that cannot get here only if it is asked about that node.
        if matters(lower, upper)[~reaches].any():
            raise _not_connected(G)
        farthest = outward.max()
        slack = ROUNDING * len(G) * (farthest + inward.max()) if is_rounded else 0
        lower = np.maximum.reduce([lower, inward - slack, farthest - outward - slack])
        upper = np.where(reaches, np.minimum(upper, inward + farthest + slack), upper)
        lower[chosen] = upper[chosen] = farthest
    return lower, upper


def _eccentricities(G: BackendGraph, positions: Positions, weights: Weights) -> Bounds:
    found = G.run("eccentricity", weights, source=list(map(G.key, G.nodes_at(positions))))
    if found["reached"].take(positions).min() < len(G):
        raise _not_connected(G)
    return found["eccentricity"].take(positions)


@dispatched(cost=lambda arguments: 0.1 * len(arguments["G"]))
def average_shortest_path_length(
    G: BackendGraph, weight: Hashable | None = None, method: str | None = None
) -> float:
    if method not in (None, "unweighted", "dijkstra", "bellman-ford"):
        raise Declined("method", "it must be unweighted, dijkstra or bellman-ford")
    G.require_nodes("The average shortest path length")
    if len(G) == 1:
        return 0
    if not (is_strongly_connected(G) if G.is_directed() else is_connected(G)):
        raise _not_connected(G)
    weights = G.weights(None if method == "unweighted" else weight, zeros=False)
    others = len(G) - 1
    sums = others / G.run("closeness", weights)["closeness"]
    if weights.kind is int:
        sums = sums.round()  # This undoes the rounding of the division, so the answer is exactly networkx's.
    return float(sums.sum()) / (len(G) * others)


@dispatched(within("radius", 0))
def ego_graph(
    G: BackendGraph,
    n: Node,
    radius: float = 1,
    center: bool = True,
    undirected: bool = False,
    distance: Hashable | None = None,
) -> Any:
    if undirected and distance is not None and G.is_directed():
        raise Declined("undirected", "on a directed graph, it cannot go together with distance")
    G.require(n, role="Source")
    cutoff = hops_within(radius) if distance is None else radius
    found = distances(G, [n], G.weights(distance), cutoff, "both" if undirected else "out")
    ego = G.subgraph(G.nodes_at(np.flatnonzero(found >= 0)))
    if not center:
        ego.remove_node(n)
    return ego


def _not_connected(G: BackendGraph) -> Exception:
    manner = "strongly connected" if G.is_directed() else "connected"
    error: Exception = nx.NetworkXError(f"Graph is not {manner}, so some paths are infinitely long")
    return error
