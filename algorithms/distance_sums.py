"""What closeness and harmonic centrality share: for each vertex, a sum over the distances that lead to it.

An exact run without weights uses the multi-source search of Then and others, "The more the merrier" (2014).
Many breadth-first searches run as one, with a bit for each. Where several arrive at a vertex in the same hop,
as most do in a small-world graph, they read its edges only once.
"""

from dataclasses import dataclass
from typing import ClassVar

from pregel import AlgorithmJob, Scratch, step

from .searches import FromSources, Source

WIDTH = 63  # This many searches fit in an integer that is not negative.


@dataclass(frozen=True)
class DistanceSums(FromSources):
    sums_inverses: ClassVar[bool] = False

    seen, leaving, arriving = Scratch(int), Scratch(int), Scratch(int)  # a bit for each search
    frontier, next_frontier = Scratch(int), Scratch(int)
    arrivals, totals = Scratch(int), Scratch(float)  # how many searches reached a vertex, and their terms

    def add_to(self, id: int, sources: int, total: float) -> None:
        """Records that this many sources reach a vertex, and the sum of their terms."""
        raise NotImplementedError

    def term(self, distance: float) -> float:
        return 1 / distance if self.sums_inverses and distance > 0 else distance

    def run(self, job: AlgorithmJob) -> None:
        if not self.searches_from_all():
            self.search_from_sources(job, self.search_forwards)
        elif self.uses_weights():
            self.search_from_sources(job, self.search_backwards)
        else:
            self.search_from_sources(job, self.search_together, WIDTH)

    @step
    def search_forwards(self, vertex: Source) -> None:
        order, distances = searched = self.search(vertex, "out")
        for other in order[1:]:
            self.add_to(vertex.id_of(other), 1, self.term(distances[other]))
        self.end_search(searched)

    @step
    def search_backwards(self, vertex: Source) -> None:
        """If all vertices are sources, each can find its own sum, and need not add to those of others."""
        order, distances = searched = self.search(vertex, "in")
        self.add_to(vertex.id, len(order) - 1, sum(self.term(distances[other]) for other in order))
        self.end_search(searched)

    @step
    def search_together(self, vertex: Source) -> None:
        """One vertex in every `WIDTH` searches from itself and from those whose numbers follow."""
        self.is_source[vertex] = True
        width = 0 if vertex.number % WIDTH else min(WIDTH, vertex.num_vertices - vertex.number)
        reached = self.multi_source_search(vertex, width)
        seen, arrivals, totals = self.seen.array(), self.arrivals.array(), self.totals.array()
        for other in self.order.array()[:reached]:
            self.add_to(vertex.id_of(other), arrivals[other], totals[other])
            seen[other] = arrivals[other] = 0  # The thread's next search expects clean arrays.
        seen[vertex.number : vertex.number + width] = 0
        self.visits.add(reached)

    def multi_source_search(self, vertex: Source, count: int) -> int:
        """Lists the vertices that it reaches in `order`, and returns how many there are."""
        seen, leaving, arriving = self.seen.array(), self.leaving.array(), self.arriving.array()
        frontier, next_frontier, order = self.frontier.array(), self.next_frontier.array(), self.order.array()
        arrivals, totals = self.arrivals.array(), self.totals.array()
        reached, hops = 0, 0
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
                            next_frontier[found] = there
                            found += 1
                        seen[there] |= new
                        arriving[there] |= new
            for there in next_frontier[:found]:
                if not arrivals[there]:
                    order[reached], totals[there] = there, 0.0
                    reached += 1
                arrived = count_bits(arriving[there])
                leaving[there], arriving[there] = arriving[there], 0
                arrivals[there] += arrived
                totals[there] += arrived / hops if self.sums_inverses else arrived * hops
            frontier, next_frontier, count = next_frontier, frontier, found
        return reached


def count_bits(bits: int) -> int:
    count = 0
    while bits:
        bits, count = bits & (bits - 1), count + 1
    return count
