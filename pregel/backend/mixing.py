"""Which nodes the edges join: those of like degree, each other, or themselves."""

import networkx as nx
import numpy as np

from pregel.backend.declining import Declined
from pregel.backend.degrees import total_degrees
from pregel.backend.dispatch import dispatched, one_of, only
from pregel.backend.graph import BackendGraph
from pregel.backend.mutual_edges import undirected_rows


@dispatched(
    one_of("x", "in", "out"),
    one_of("y", "in", "out"),
    only(weight=None, nodes=None),
    cost=1.5,
    alias="degree_pearson_correlation_coefficient",
)
def degree_assortativity_coefficient(
    G: BackendGraph, x: str = "out", y: str = "in", weight: None = None, nodes: None = None
) -> float:
    """The correlation of the degrees at the two ends of an edge. It is NaN if either is always the same."""
    if G.number_of_edges() < 2:
        raise Declined("G", "it has fewer than two edges")
    sources, targets = G.edge_ends()
    if G.is_directed():
        degrees = G.run("degree")
        first, second = degrees[f"{x}_degree"][sources], degrees[f"{y}_degree"][targets]
    else:
        total, back = total_degrees(G), sources != targets
        first, second = total[np.r_[sources, targets[back]]], total[np.r_[targets, sources[back]]]
    with np.errstate(invalid="ignore", divide="ignore"):
        return float(np.corrcoef(first, second)[0, 1])


@dispatched()
def overall_reciprocity(G: BackendGraph) -> float:
    if not (edges := G.number_of_edges()):
        raise nx.NetworkXError("G has no edges, so its reciprocity is not defined")
    return 2 * (edges - len(undirected_rows(*G.edge_ends()))) / edges if G.is_directed() else 0.0


@dispatched(only(nodes=None))
def reciprocity(G: BackendGraph, nodes: None = None) -> float:
    return overall_reciprocity(G)


@dispatched()
def number_of_selfloops(G: BackendGraph) -> int:
    return len(G.loops())
