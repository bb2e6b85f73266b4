"""Manne and Bisseling, "A parallel approximation algorithm for the weighted maximum matching problem" (2007).

Every vertex proposes to the unmatched neighbour along its heaviest edge. Two vertices that propose to each
other are matched, and the others that proposed to them choose again. Random ties keep the rounds few.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from pregel import Messages, Rows, Totals, Vertex, VertexId, VertexProgram, first

from .draws import MASK, Seeded, draw, mixed
from .weights import Weighted

NO_VERTEX = -1


class Row(NamedTuple):
    mate: VertexId


@dataclass(frozen=True)
class Matching(Seeded, Weighted, VertexProgram[int, int]):
    """Pairs up neighbours until no two free ones are left. By weight, it gets at least half of the best.

    Answers: How is the graph built?

    Cost: a few passes over the edges; a superstep for each link of a chain of rising weights
    """

    proposal, matched = Totals(int), Totals(int)
    undirected = True
    merge_edges = "sum"
    negative_weights = False
    combine = first

    def compute(self, vertex: Vertex[int, int], messages: Messages[int]) -> None:
        """A vertex's value is the neighbour that it proposes to. It stays awake to see if that is mutual."""
        if vertex.superstep == 0 or self.matched[vertex.value]:
            vertex.value = self.best_free_neighbor(vertex)
            self.proposal.set(vertex.id, vertex.value)
            if vertex.value == NO_VERTEX:
                vertex.finish()
            elif vertex.superstep > 0:
                vertex.send(vertex.value, 0)
        elif self.proposal[vertex.value] == vertex.id:
            self.matched.add(vertex.id, 1)
            vertex.send_to_neighbors(0)
            vertex.finish()
        else:
            vertex.vote_to_halt()

    def best_free_neighbor(self, vertex: Vertex[int, int]) -> int:
        """An edge's tiebreak comes from the sum of its ends' hashes, so both ends compute the same one."""
        best, own = (-1.0, 0, NO_VERTEX), draw(self.seed, 0, 0) + vertex.hash_of(vertex.id) & MASK
        for edge in vertex.edges:
            if edge.weight >= best[0] and not self.matched[edge.target]:
                tiebreak = mixed(own + vertex.hash_of(edge.target) & MASK)
                best = max(best, (edge.weight, tiebreak, int(edge.target)))
        return best[2]

    def output(self, vertex: Vertex[int, int]) -> Row:
        return Row(VertexId(vertex.value))

    def summarize(self, rows: Rows) -> Mapping[str, Any]:
        return {"pairs": rows["mate"].count() // 2}
