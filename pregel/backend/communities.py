"""Communities, by modularity or by the constant Potts model ("cpm").

The same seed gives the same communities, but not those that networkx finds with that seed.
"""

from collections.abc import Hashable
from typing import Any

import networkx as nx
import numpy as np

from pregel.backend.dispatch import NETWORKX_VERSION, dispatched, one_of, only, within
from pregel.backend.graph import BackendGraph, Node, Positions

LEIDEN_METRIC = "cpm" if NETWORKX_VERSION >= (3, 7) else "modularity"

_CONDITIONS = (within("resolution", 0), only(max_level=None))


@dispatched(*_CONDITIONS, only(threshold=1e-7), cost=20)
def louvain_communities(
    G: BackendGraph,
    weight: Hashable | None = "weight",
    resolution: float = 1,
    threshold: float = 1e-7,
    max_level: None = None,
    seed: Any = None,
) -> list[set[Node]]:
    return _communities(G, "louvain", "modularity", weight, resolution, seed)


@dispatched(*_CONDITIONS, one_of("metric", "cpm", "modularity"), only(theta=0.01), cost=20)
def leiden_communities(
    G: BackendGraph,
    weight: Hashable | None = "weight",
    resolution: float = 1,
    max_level: None = None,
    seed: Any = None,
    *,
    metric: str = LEIDEN_METRIC,
    theta: float = 0.01,
) -> list[set[Node]]:
    """The engine refines by the best merge, as networkx nearly always does at the default `theta`."""
    if G.is_directed() and metric == "cpm":
        # networkx charges the resolution for each ordered pair of nodes, and the engine for each pair.
        resolution = 2 * resolution
    return _communities(G, "leiden", metric, weight, resolution, seed)


def _communities(
    G: BackendGraph, algorithm: str, objective: str, weight: Hashable | None, resolution: float, seed: Any
) -> list[set[Node]]:
    options = {"objective": objective, "resolution": float(resolution), "undirected": not has_repeats(G)}
    found = G.run(algorithm, G.weights(weight), seed=drawn_seed(seed), **options)
    return in_order_of_first_nodes(G, found.positions("community"))


def has_repeats(G: BackendGraph) -> bool:
    """Whether two nodes may have several edges, which the engine's simple graph would merge."""
    return G.is_directed() or G.is_multigraph()


def drawn_seed(seed: Any) -> int:
    return int(nx.utils.create_py_random_state(seed).randint(0, 2**30))


def in_order_of_first_nodes(G: BackendGraph, labels: Positions) -> list[set[Node]]:
    _, first_members, numbers = np.unique(labels, return_index=True, return_inverse=True)
    return list(map(set, G.grouped(first_members[numbers])))
