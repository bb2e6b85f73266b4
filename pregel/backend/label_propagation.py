"""Label propagation. Each function stops when every node has a label that is commonest among its neighbours.

They differ in the order of their updates, which the engine does not follow, and in which edges vote. The
engine lets no loop vote. A loop would only add to a node's own label, so the rule still holds with it.
"""

from collections.abc import Hashable, Iterator, ValuesView
from typing import Any

from pregel.backend.communities import drawn_seed, has_repeats, in_order_of_first_nodes
from pregel.backend.dispatch import dispatched, undirected
from pregel.backend.graph import UNWEIGHTED, BackendGraph, Node, Weights


@dispatched()
def label_propagation_communities(G: BackendGraph) -> ValuesView[set[Node]]:
    return dict(enumerate(_communities(G, UNWEIGHTED, False, 0))).values()


@dispatched(undirected, cost=3)
def asyn_lpa_communities(
    G: BackendGraph, weight: Hashable | None = None, seed: Any = None
) -> Iterator[set[Node]]:
    every_edge_votes = weight is not None and G.is_multigraph()
    return iter(_communities(G, G.weights(weight), every_edge_votes, drawn_seed(seed)))


@dispatched(cost=2)
def fast_label_propagation_communities(
    G: BackendGraph, *, weight: Hashable | None = None, seed: Any = None
) -> Iterator[set[Node]]:
    return iter(_communities(G, G.weights(weight), has_repeats(G), drawn_seed(seed)))


def _communities(G: BackendGraph, weights: Weights, every_edge_votes: bool, seed: int) -> list[set[Node]]:
    found = G.run("majority-vote", weights, undirected=not every_edge_votes, seed=seed)
    return in_order_of_first_nodes(G, found.positions("label"))
