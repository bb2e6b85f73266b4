"""Traag, Waltman and van Eck, "From Louvain to Leiden: guaranteeing well-connected communities" (2019).

It is Louvain's method with one more phase. Before a graph is contracted, each community is refined into
connected pieces. The pieces become the next graph's vertices, and each starts in the community that it came
from. The method ends when each community is one vertex, so every community is connected.
"""

from dataclasses import dataclass

from pregel import AlgorithmGraph, AlgorithmJob, Totals, Vertex, step

from .louvain import Louvain


@dataclass(frozen=True)
class Leiden(Louvain):
    """Connected communities of high modularity, each named after its member with the most edges.

    Answers: Which vertices belong together?

    Cost: about ten passes over the edges, and memory for two copies of them
    """

    edge_count = Totals(int)  # for each vertex

    @step
    def count_edges(self, vertex: Vertex[None, None]) -> None:
        self.edge_count.set(vertex.id, vertex.out_degree)

    @step
    def refine(self, vertex: Vertex[None, None]) -> None:
        """Each vertex joins the neighbour in its community with which it gains the most.

        Under the constant Potts model all neighbours may tie. The one with the fewest edges then wins, since
        small pieces leave the next level more to choose from than stars around the hubs do.
        """
        if not self.is_open[vertex]:
            self.pieces.union(vertex.id, self.community[vertex])
            return
        best, best_gain, penalty = vertex.id, 0.0, self.penalty(vertex)
        for edge in vertex.edges:
            other = edge.target
            gain = edge.weight - penalty * self.volume[other]
            is_tie = self.goal.value.is_cpm and gain == best_gain and best != vertex.id
            is_better = gain > best_gain or (is_tie and self.edge_count[other] < self.edge_count[best])
            if is_better and self.community[other] == self.community[vertex] and other != vertex.id:
                best, best_gain = other, gain
        self.pieces.union(vertex.id, best)

    def aggregate(self, job: AlgorithmJob, graph: AlgorithmGraph) -> AlgorithmGraph:
        job.separate(self.pieces)
        if self.goal.value.is_cpm:
            graph.run(self.count_edges)
        graph.run(self.refine)
        return graph.contract(self.pieces, summed=[self.volume])
