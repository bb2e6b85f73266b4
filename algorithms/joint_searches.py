"""Then and others, "The more the merrier: efficient multi-source graph traversal" (2014).

Many breadth-first searches run as one, with a bit for each. Where several arrive at a vertex in the same hop,
as most do in a small world, they read its edges only once.
"""

from dataclasses import dataclass
from typing import NamedTuple

from pregel import Array, Scratch

from .searches import FromSources, Source

WIDTH = 63  # This many searches fit in an integer that is not negative.


class Arrivals(NamedTuple):
    """Sums over the searches that reach each vertex from elsewhere. Vertices go by their numbers."""

    reached: Array[int]  # The other arrays hold only for these vertices.
    searches: Array[int]
    lengths: Array[float]  # the sum of the distances, or of their inverses


@dataclass(frozen=True)
class FromJointSources(FromSources):
    seen, leaving, arriving = Scratch(int), Scratch(int), Scratch(int)  # a bit for each search
    frontier, following = Scratch(int), Scratch(int)
    arrivals, lengths = Scratch(int), Scratch(float)

    def search_jointly(self, vertex: Source, inverses: bool) -> Arrivals:
        """One vertex in `WIDTH` searches for itself and those whose numbers follow."""
        self.is_source[vertex] = True
        seen, leaving, arriving = self.seen.array(), self.leaving.array(), self.arriving.array()
        frontier, following, order = self.frontier.array(), self.following.array(), self.order.array()
        arrivals, lengths = self.arrivals.array(), self.lengths.array()
        count, reached, hops = joined_by(vertex), 0, 0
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
                if not arrivals[there]:
                    order[reached], lengths[there] = there, 0.0
                    reached += 1
                arrived = count_bits(arriving[there])
                leaving[there], arriving[there] = arriving[there], 0
                arrivals[there] += arrived
                lengths[there] += arrived / hops if inverses else arrived * hops
            frontier, following, count = following, frontier, found
        return Arrivals(order[:reached], arrivals, lengths)

    def end_joint_search(self, vertex: Source, arrivals: Arrivals) -> None:
        """Leaves the arrays as the thread's next search expects them."""
        seen = self.seen.array()
        seen[vertex.number : vertex.number + joined_by(vertex)] = 0
        for here in arrivals.reached:
            seen[here] = arrivals.searches[here] = 0
        self.visits.add(len(arrivals.reached))


def joined_by(vertex: Source) -> int:
    """For how many sources the vertex searches."""
    return 0 if vertex.number % WIDTH else min(WIDTH, vertex.num_vertices - vertex.number)


def count_bits(bits: int) -> int:
    count = 0
    while bits:
        bits, count = bits & (bits - 1), count + 1
    return count
