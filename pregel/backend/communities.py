"""Communities of high modularity. A seed repeats an answer, but not the one that networkx draws from it."""

from collections.abc import Hashable
from typing import Any

import networkx as nx

from pregel.backend.dispatch import dispatched, no_multigraph, only, undirected, within
from pregel.backend.graph import BackendGraph, Node

_CONDITIONS = (undirected, no_multigraph, within("resolution", 0), only(max_level=None))


@dispatched(*_CONDITIONS, only(threshold=1e-7), cost=20)
def louvain_communities(
    G: BackendGraph,
    weight: Hashable | None = "weight",
    resolution: float = 1,
    threshold: float = 1e-7,
    max_level: None = None,
    seed: Any = None,
) -> list[set[Node]]:
    return _communities(G, "louvain", weight, resolution, seed)


@dispatched(*_CONDITIONS, cost=20)
def leiden_communities(
    G: BackendGraph,
    weight: Hashable | None = "weight",
    resolution: float = 1,
    max_level: None = None,
    seed: Any = None,
) -> list[set[Node]]:
    return _communities(G, "leiden", weight, resolution, seed)


def _communities(
    G: BackendGraph, algorithm: str, weight: Hashable | None, resolution: float, seed: Any
) -> list[set[Node]]:
    if len(G.loops()):
        raise NotImplementedError("loops count in networkx's modularity, and not in the engine's")
    weights = G.weights(weight)
    drawn = int(nx.utils.create_py_random_state(seed).randint(0, 2**30))
    found = G.run(algorithm, weights, resolution=float(resolution), seed=drawn)
    return list(map(set, G.grouped(found.positions("community"))))
