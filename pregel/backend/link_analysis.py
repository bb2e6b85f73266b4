"""Scores that are found by power iteration. As in networkx, `tol` is multiplied by the number of nodes."""

import math
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any

import networkx as nx

from pregel.backend.declining import Declined
from pregel.backend.dispatch import NETWORKX_VERSION, Arguments, dispatched, iterations, one_of, only, within
from pregel.backend.graph import BackendGraph, Node
from pregel.errors import BadParameter

if TYPE_CHECKING:
    from pregel.backend.columns import Columns

Scores = dict[Node, float]

# Both of networkx's methods for HITS approach the limit that the engine finds. "svd" gets further in one
# iteration than the engine does, and "power_iteration" measures its change on another scale.
HITS_METHOD = "power_iteration" if NETWORKX_VERSION >= (3, 7) else "svd"
HITS_ITERATIONS = 100  # The engine may make this many updates for each one of `max_iter`.
HITS_TOLERANCE = 1e-11


@dispatched(within("alpha", 0, 1), within("tol", 0), iterations(), only(dangling=None), cost=2)
def pagerank(
    G: BackendGraph,
    alpha: float = 0.85,
    personalization: Mapping[Node, float] | None = None,
    max_iter: int = 100,
    tol: float = 1e-6,
    nstart: Mapping[Node, float] | None = None,
    weight: Hashable | None = "weight",
    dangling: None = None,
) -> Scores:
    if not len(G):
        return {}
    jumps, start = _proportions(G, personalization, "personalization"), _proportions(G, nstart, "nstart")
    if jumps is not None and not any(jumps.values()):
        raise ZeroDivisionError("the personalization is zero for every node")
    if start is not None and not any(start.values()):
        raise Declined("nstart", "it is zero for every node")
    ranks = G.run(
        "pagerank",
        G.weights(weight),
        damping=float(alpha),
        tolerance=float(tol) * len(G),
        personalization=jumps,
        start=start,
        # One superstep sets the first ranks, and another adds up the columns if any is given.
        max_supersteps=int(max_iter) + 1 + (jumps is not None or start is not None),
    )
    if ranks.job and ranks.job.stopped_by == "giving up":
        raise Declined("tol", "the ranks stopped settling before they came within it")
    return _converged_scores(G, ranks, "pagerank", max_iter)


def _scale_is_defined(arguments: Arguments) -> Declined | None:
    unscaled = arguments["method"] == "svd" and not arguments["normalized"]
    return Declined("normalized", "without it, a singular vector has either sign") if unscaled else None


@dispatched(
    within("tol", 0),
    iterations(100),
    only(nstart=None),
    one_of("method", "power_iteration", "svd"),
    _scale_is_defined,
    cost=2,
)
def hits(
    G: BackendGraph,
    max_iter: int = 100,
    tol: float = 1e-8,
    nstart: None = None,
    normalized: bool = True,
    *,
    method: str = HITS_METHOD,
) -> tuple[Scores, Scores]:
    if not len(G):
        return {}, {}
    weights = G.weights("weight", zeros=False)
    if len(G) == 1 or not G.number_of_edges():
        raise Declined("G", "it has no leading singular vector to find")
    tolerance = min(float(tol) or HITS_TOLERANCE, HITS_TOLERANCE)
    scores = G.run("hits", weights, tolerance=tolerance, max_iter=HITS_ITERATIONS * int(max_iter))
    if not scores.converged:
        raise Declined("G", "power iteration is too slow on it")
    hubs, authorities = scores["hub"], scores["authority"]
    if not normalized:
        hubs, authorities = hubs / hubs.max(), authorities / authorities.max()
    return G.by_node(hubs.tolist()), G.by_node(authorities.tolist())


@dispatched(within("tol", 0), iterations(), only(nstart=None), cost=4)
def eigenvector_centrality(
    G: BackendGraph,
    max_iter: int = 100,
    tol: float = 1e-6,
    nstart: None = None,
    weight: Hashable | None = None,
) -> Scores:
    G.require_nodes("Centrality")
    weights = G.weights(weight or None)
    scores = G.run("eigenvector", weights, shift=1.0, tolerance=float(tol) * len(G), max_iter=int(max_iter))
    return _converged_scores(G, scores, "eigenvector", max_iter)


@dispatched(within("alpha", 0), within("beta", 0), within("tol", 0), iterations(), only(nstart=None), cost=8)
def katz_centrality(
    G: BackendGraph,
    alpha: float = 0.1,
    beta: float = 1.0,
    max_iter: int = 1000,
    tol: float = 1e-6,
    nstart: None = None,
    normalized: bool = True,
    weight: Hashable | None = None,
) -> Scores:
    try:
        scores = G.run(
            "katz",
            G.weights(weight),
            alpha=float(alpha),
            beta=float(beta),
            tolerance=float(tol) * len(G) / (float(beta) or 1.0),  # Ours is in units of beta.
            normalized=bool(normalized),
            max_iter=int(max_iter),
        )
    except BadParameter as error:
        if "diverge" in str(error):
            raise nx.PowerIterationFailedConvergence(max_iter) from error
        raise
    return _converged_scores(G, scores, "katz", max_iter)


def _converged_scores(G: BackendGraph, scores: "Columns", column: str, max_iter: int) -> Scores:
    if not scores.converged:
        raise nx.PowerIterationFailedConvergence(max_iter)
    return G.by_node(scores[column].tolist())


def _proportions(
    G: BackendGraph, given: Mapping[Node, Any] | None, argument: str
) -> dict[int | str, float] | None:
    """The mapping by the engine's keys, without the nodes that are not in the graph."""
    if given is None:
        return None
    try:
        by_key = {G.key(node): float(share) for node, share in given.items() if node in G}
    except (AttributeError, TypeError, ValueError):
        raise Declined(argument, "it must map nodes to numbers") from None
    if not all(0 <= share < math.inf for share in by_key.values()):
        raise Declined(argument, "its values must be finite and not negative")
    return by_key
