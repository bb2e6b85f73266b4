"""Traag, Waltman and van Eck, "From Louvain to Leiden: guaranteeing well-connected communities" (2019).

It is Louvain's method with one more phase. Before a graph is contracted, each community is refined into
connected pieces. The pieces become the next graph's vertices, and each starts in the community that it came
from. The method ends when each community is one vertex, so every community is connected.
"""

from dataclasses import dataclass

from pregel import AlgorithmGraph, AlgorithmJob, Totals, Vertex, VertexId, step

from .local_moving import edge_count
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
        self.edge_count.set(vertex.id, edge_count(vertex))

    @step
    def refine(self, vertex: Vertex[None, None]) -> None:
        """Each vertex joins the neighbour in its community with which it gains the most.

        Under the constant Potts model all neighbours may tie. The one with the fewest edges then wins, since
        small pieces leave the next level more to choose from than stars around the hubs do.
        """
        if not self.is_open[vertex]:
            self.pieces.union(vertex.id, self.community[vertex])
            return
        best, best_gain, penalty, rebate = vertex.id, 0.0, self.penalty(vertex), self.rebate(vertex)
        if self.undirected:
            for edge in vertex.edges:
                gain = edge.weight - penalty * self.volume[edge.target]
                if gain >= best_gain and self.is_better(vertex, edge.target, best, gain == best_gain):
                    best, best_gain = edge.target, gain
        else:
            self.add_up_edges(vertex)
            for other, weight in self.weight_to:
                gain = weight - penalty * self.volume[other] + rebate * self.imbalance[other]
                if gain >= best_gain and self.is_better(vertex, other, best, gain == best_gain):
                    best, best_gain = VertexId(other), gain
        self.pieces.union(vertex.id, best)

    def add_up_edges(self, vertex: Vertex[None, None]) -> None:
        """Finds the weight of the parallel and mutual edges between the vertex and each neighbour."""
        for edge in vertex.edges:
            self.weight_to.add(edge.target, edge.weight)
        if vertex.directed:
            for edge in vertex.in_edges:
                self.weight_to.add(edge.source, edge.weight)

    def is_better(self, vertex: Vertex[None, None], other: int, best: int, is_tie: bool) -> bool:
        """Whether a neighbour that gains at least as much as the best one so far takes its place."""
        if is_tie and not (
            self.goal.value.is_cpm and best != vertex.id and self.edge_count[other] < self.edge_count[best]
        ):
            return False
        return self.community[other] == self.community[vertex] and other != vertex.id

    def aggregate(self, job: AlgorithmJob, graph: AlgorithmGraph) -> AlgorithmGraph:
        job.separate(self.pieces)
        if self.goal.value.is_cpm:
            graph.run(self.count_edges)
        graph.run(self.refine)
        return graph.contract(self.pieces, summed=self.summed())
