"""Core numbers, and the subgraphs that they select."""

from collections.abc import Callable
from typing import Any

import networkx as nx

from pregel.backend.declining import Declined
from pregel.backend.dispatch import dispatched, only
from pregel.backend.graph import BackendGraph, Node


@dispatched(cost=1.5)
def core_number(G: BackendGraph) -> dict[Node, int]:
    if len(G.loops()):
        raise nx.NetworkXNotImplemented("Input graph has self loops, so it has no core numbers")
    return G.by_node(G.run("k-core", undirected=not G.is_directed())["core"].tolist())


@dispatched(only(core_number=None))
def k_core(G: BackendGraph, k: int | None = None, core_number: None = None) -> Any:
    return _subgraph(G, lambda core, max_core: core >= (max_core if k is None else k))


@dispatched(only(core_number=None))
def k_shell(G: BackendGraph, k: int | None = None, core_number: None = None) -> Any:
    return _subgraph(G, lambda core, max_core: core == (max_core if k is None else k))


@dispatched(only(core_number=None))
def k_crust(G: BackendGraph, k: int | None = None, core_number: None = None) -> Any:
    return _subgraph(G, lambda core, max_core: core < max_core if k is None else core <= k)


def _subgraph(G: BackendGraph, keeps: Callable[[int, int], bool]) -> Any:
    if not len(G):
        raise Declined("G", "it has no nodes")
    cores = core_number(G)
    max_core = max(cores.values())
    return G.subgraph(node for node, core in cores.items() if keeps(core, max_core))
