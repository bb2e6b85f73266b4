"""Traag, Waltman and van Eck, "From Louvain to Leiden: guaranteeing well-connected communities" (2019).

It is Louvain's method with one more phase. Before a graph is contracted, each community is refined into
groups that grow along its edges. These become the next graph's vertices, and start in the community that they
came from. The method ends when each community is one vertex, so every community is connected.
"""

from dataclasses import dataclass

from pregel import AlgorithmGraph, AlgorithmJob, Sets, Vertex, step

from .louvain import Louvain


@dataclass(frozen=True)
class Leiden(Louvain):
    """Connected communities of high modularity, each named after its smallest key.

    Answers: Which vertices belong together?

    Cost: about ten passes over the edges, and memory for two copies of them
    """

    groups = Sets()

    @step
    def refine(self, vertex: Vertex[None, None]) -> None:
        """Each vertex joins the neighbour in its community with which it gains the most."""
        best, most, price = vertex.id, 0.0, self.price(vertex)
        for edge in vertex.edges:
            gain = edge.weight - price * self.volume[edge.target]
            if (
                gain > most
                and self.community[edge.target] == self.community[vertex]
                and edge.target != vertex.id
            ):
                best, most = edge.target, gain
        self.groups.union(vertex.id, best)

    def aggregate(self, job: AlgorithmJob, graph: AlgorithmGraph) -> AlgorithmGraph:
        job.separate(self.groups)
        graph.run(self.refine)
        return graph.contract(self.groups, summed=[self.volume])
