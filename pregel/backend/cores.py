"""Core numbers, and the subgraphs that they select."""

from collections.abc import Callable
from typing import Any

import networkx as nx

from pregel.backend.dispatch import dispatched, in_memory, only, undirected
from pregel.backend.graph import BackendGraph, Node


@dispatched(undirected, cost=1.5)
def core_number(G: BackendGraph) -> dict[Node, int]:
    if len(G.loops()):
        raise nx.NetworkXNotImplemented("Input graph has self loops, so it has no core numbers")
    return G.by_node(G.run("k-core")["core"].tolist())


@dispatched(undirected, in_memory, only(core_number=None))
def k_core(G: BackendGraph, k: int | None = None, core_number: None = None) -> Any:
    return _subgraph(G, lambda core, max_core: core >= (max_core if k is None else k))


@dispatched(undirected, in_memory, only(core_number=None))
def k_shell(G: BackendGraph, k: int | None = None, core_number: None = None) -> Any:
    return _subgraph(G, lambda core, max_core: core == (max_core if k is None else k))


@dispatched(undirected, in_memory, only(core_number=None))
def k_crust(G: BackendGraph, k: int | None = None, core_number: None = None) -> Any:
    return _subgraph(G, lambda core, max_core: core < max_core if k is None else core <= k)


def _subgraph(G: BackendGraph, keeps: Callable[[int, int], bool]) -> Any:
    if not len(G):
        raise NotImplementedError("the graph has no nodes")
    cores = core_number(G)
    max_core = max(cores.values())
    return G.to_networkx().subgraph(node for node, core in cores.items() if keeps(core, max_core)).copy()
