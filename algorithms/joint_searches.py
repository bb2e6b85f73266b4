"""Then and others, "The more the merrier: efficient multi-source graph traversal" (2014).

Many breadth-first searches run as one, with a bit for each. Where several arrive at a vertex in the same hop,
as most do in a small world, they read its edges only once.
"""

from typing import Any, NamedTuple

import numpy as np

from pregel import Array, Vertex

WIDTH = 63  # This many searches fit in an integer that is not negative.


class Arrivals(NamedTuple):
    """Sums over the searches that reach each vertex from elsewhere. Vertices go by their numbers."""

    searches: Array[int]
    distance: Array[float]
    nearness: Array[float]  # This adds up one over each distance.


def search_jointly(vertex: Vertex[Any, Any]) -> Arrivals:
    """Searches from `WIDTH` vertices, whose numbers begin with this one's."""
    size, hops = vertex.num_vertices, 0
    sums = Arrivals(np.zeros(size, np.int64), np.zeros(size), np.zeros(size))
    seen, leaving, arriving = np.zeros(size, np.int64), np.zeros(size, np.int64), np.zeros(size, np.int64)
    frontier, following = np.empty(size, np.int32), np.empty(size, np.int32)
    count = min(WIDTH, size - vertex.number)
    for bit in range(count):
        frontier[bit] = vertex.number + bit
        seen[frontier[bit]] = leaving[frontier[bit]] = 1 << bit
    while count:
        found, hops = 0, hops + 1
        for here in frontier[:count]:
            searches = leaving[here]
            for there in vertex.edges_of(vertex.id_of(here)):
                new = searches & ~seen[there]
                if new:
                    if not arriving[there]:
                        following[found] = there
                        found += 1
                    seen[there] |= new
                    arriving[there] |= new
        for there in following[:found]:
            arrived = count_bits(arriving[there])
            leaving[there], arriving[there] = arriving[there], 0
            sums.searches[there] += arrived
            sums.distance[there] += arrived * hops
            sums.nearness[there] += arrived / hops
        frontier, following, count = following, frontier, found
    return sums


def count_bits(bits: int) -> int:
    count = 0
    while bits:
        bits, count = bits & (bits - 1), count + 1
    return count
