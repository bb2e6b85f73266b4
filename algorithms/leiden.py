"""Traag, Waltman and van Eck, "From Louvain to Leiden: guaranteeing well-connected communities" (2019).

It is Louvain's method with one more phase. Before a level is merged, each community is refined into groups,
which grow from single nodes along edges, and it is these that become the next level's nodes. Every node is
therefore connected, and so is every community, because the method ends when each is one node.
"""

from dataclasses import dataclass

from pregel import Shared, Sum, Totals, Vertex

from .draws import draw
from .louvain import Louvain, Node

ROUNDS = 6  # of refining. In each, about half of the nodes that want to join a group may do so.


@dataclass(frozen=True)
class Leiden(Louvain):
    """Connected communities of high modularity, each named after its smallest key.

    Answers: Which vertices belong together?

    Cost: some tens of passes over the edges, and memory for a copy of them
    """

    group, group_volume, joiners = Totals(int), Totals(float), Totals(int)
    wanted, link = Totals(int), Totals(float)
    waiting, joined = Sum(int), Sum(int)
    any_joined = Shared(bool)

    def begin_level(self, vertex: Vertex[Node, Node]) -> None:
        self.group.set(vertex.id, vertex.id)
        self.group_volume.set(vertex.id, vertex.value.volume)
        self.joiners.set(vertex.id, 0)

    def refine(self, vertex: Vertex[Node, Node]) -> None:
        """A node that is still alone joins the best group in its community, if that is sure to stay."""
        if self.group[vertex.id] != vertex.id or self.joiners[vertex.id]:
            return
        price = self.price(vertex.value.volume)
        best = self.group[self.wanted[vertex.id]]
        if self.turn.value == 0 or self.link[vertex.id] <= price * self.group_volume[best]:
            best = self.best_group(vertex, price)
        if best < 0:
            return
        if self.may_leave(vertex, vertex.id) and (self.joiners[best] or not self.may_leave(vertex, best)):
            self.group.set(vertex.id, best)
            self.group_volume.add(best, vertex.value.volume)
            self.joiners.add(best, 1)
            self.joined.add(1)
        else:
            self.waiting.add(1)

    def best_group(self, vertex: Vertex[Node, Node], price: float) -> int:
        """The choice is noted, so that a node that must wait need not go through its edges again."""
        self.count_links(vertex, self.group, self.community[vertex.id])
        best, most = -1, 0.0
        for other, weight in self.links:
            if weight > most and weight - price * self.group_volume[other] > most:
                best, most = other, weight - price * self.group_volume[other]
        self.wanted.set(vertex.id, max(best, 0))
        self.link.set(vertex.id, self.links[best] if best >= 0 else -1.0)
        return best

    def may_leave(self, vertex: Vertex[Node, Node], node: int) -> bool:
        return draw(self.seed, vertex.superstep, vertex.hash_of(node)) % 2 == 0

    def heirs(self) -> Totals[int]:
        return self.group

    def is_refined(self) -> bool:
        self.any_joined.value = bool(self.joined.value) or (self.any_joined.value and self.turn.value > 1)
        return not self.waiting.value or (self.turn.value >= ROUNDS and self.any_joined.value)
