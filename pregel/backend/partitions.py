"""Checks and scores a partition that the caller gives."""

from collections.abc import Collection, Hashable, Iterable
from itertools import chain, repeat

from networkx.algorithms.community.quality import NotAPartition

from pregel.backend.declining import Declined
from pregel.backend.dispatch import NETWORKX_VERSION, dispatched, within
from pregel.backend.graph import BackendGraph, Node
from pregel.errors import TooLarge

Partition = Iterable[Collection[Node]]


@dispatched()
def is_partition(G: BackendGraph, communities: Partition) -> bool:
    members = list(chain.from_iterable(communities))
    return len(members) == len(G) and set(members) == set(G.nodes_at())


@dispatched(within("resolution", -float("inf")))
def modularity(
    G: BackendGraph, communities: Partition, weight: Hashable | None = "weight", resolution: float = 1
) -> float:
    # The weights come first, because networkx could not read an iterator again after a decline.
    weights = G.weights(weight, negatives=True)
    parts = list(communities)
    if not is_partition(G, parts):
        raise NotAPartition(G, parts)
    numbers = chain.from_iterable(map(repeat, range(len(parts)), map(len, parts)))
    by_key = dict(zip(map(G.key, chain.from_iterable(parts)), numbers, strict=True))
    try:
        job = G.run("modularity", weights, community=by_key, resolution=float(resolution)).job
    except TooLarge:
        advice = "join them to the graph as a column, and run the algorithm `modularity`"
        raise Declined("communities", f"they are too large to send to the server, so {advice}") from None
    if job and job.summary["total_degree"]:
        return float(job.summary["modularity"])
    if NETWORKX_VERSION < (3, 7):
        raise ZeroDivisionError("G has no edges, or their weights add up to zero")
    return 0
