"""Scores by shared neighbours (Liben-Nowell and Kleinberg, "The link-prediction problem", 2007).

A vertex tallies its neighbours' neighbours. It skips the list of its hub, the neighbour of highest degree.
Of the vertices that share only the hub, those of lowest degree score best, so the hub shortlists them once.
"""

import math
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from pregel import Array, GraphSize, Messages, Tally, Totals, Vertex, VertexId, VertexProgram, before_start

IDS = 1 << 31  # more than any id
SEARCH_COST = 8  # Looking a vertex up in a hub's list takes about as long as tallying this many.
GRAIN = 2.0**40  # Terms are rounded to one part in this, so that their sums are exact and ties are ties.
MUCH_WORK = 20_000_000_000  # pairs of edges


class Row(NamedTuple):
    similar: Array[VertexId]
    score: Array[float]


class Value(NamedTuple):
    shortlist: Array[int]  # the neighbours that score best if this vertex is all that they share
    similar: Array[VertexId]
    score: Array[float]


@dataclass(frozen=True)
class Similarity(VertexProgram[Value, int]):
    """The vertices that are most alike by the neighbours they share, whatever the edges' direction.

    Answers: Which vertices are alike?

    Cost: the sum of the squared degrees, less each vertex's largest neighbour; far less with `source`
    """

    top: int = field(default=10, metadata={"ge": 1, "description": "How many similar vertices to list"})
    metric: Literal["jaccard", "cosine", "adamic-adar"] = field(
        default="jaccard", metadata={"description": "How shared neighbours are scored"}
    )
    source: tuple[VertexId, ...] | None = field(
        default=None, metadata={"description": "Only for these vertices", "min_length": 1}
    )
    by_rarity: bool = field(init=False)
    by_cosine: bool = field(init=False)

    degree = Totals(int)
    shared = Tally()
    undirected = True
    order_by = "-score"

    def __post_init__(self) -> None:
        object.__setattr__(self, "by_rarity", self.metric == "adamic-adar")
        object.__setattr__(self, "by_cosine", self.metric == "cosine")

    def compute(self, vertex: Vertex[Value, int], messages: Messages[int]) -> None:
        if vertex.superstep == 0:
            self.degree.add(vertex.id, vertex.out_degree)
        elif vertex.superstep == 1:
            ranks = np.empty(vertex.out_degree, np.int64)
            for place, edge in enumerate(vertex.edges):
                ranks[place] = (0 if self.by_rarity else self.degree[edge.target]) * IDS + edge.target
            last = np.sort(ranks)[min(self.top, len(ranks) - 1)] if len(ranks) > self.top else IDS * IDS
            vertex.value = vertex.value._replace(
                shortlist=vertex.edges_of(vertex.id)[ranks <= last].astype(np.int64)
            )
        else:
            if self.is_asked(vertex) and vertex.out_degree:
                self.tally(vertex)
                self.keep_best(vertex)
            vertex.vote_to_halt()

    def tally(self, vertex: Vertex[Value, int]) -> None:
        busiest = (0, 0)
        for edge in vertex.edges:
            busiest = max(busiest, (self.degree[edge.target], int(edge.target)))
        hub = busiest[1]
        for edge in vertex.edges:
            if edge.target != hub:
                self.add_each(vertex.edges_of(edge.target), self.worth(edge.target))
        around, worth = vertex.edges_of(hub), self.worth(hub)
        if len(around) < SEARCH_COST * len(self.shared):
            self.add_each(around, worth)
            return
        for other in vertex.value_of(hub).shortlist:
            self.shared.add(other, 0.0)
        for other, _ in self.shared:
            if around[min(int(np.searchsorted(around, other)), len(around) - 1)] == other:
                self.shared.add(other, worth)

    def add_each(self, others: Array[int], worth: float) -> None:
        for other in others:
            self.shared.add(other, worth)

    def worth(self, neighbor: int) -> float:
        return round(GRAIN / math.log(max(self.degree[neighbor], 2))) / GRAIN if self.by_rarity else 1.0

    def keep_best(self, vertex: Vertex[Value, int]) -> None:
        """Inserts into a short sorted list. Most candidates share too little to be scored at all."""
        size = min(self.top, len(self.shared) - 1)
        ids, scores, own = np.zeros(size + 1, np.int64), np.zeros(size + 1), vertex.out_degree
        for number, shared in self.shared:
            if number == vertex.number or self.score(shared, own, shared) < scores[size - 1]:
                continue
            id, place = vertex.id_of(number), size
            score = self.score(shared, own, self.degree[id])
            while place and (score, -id) > (scores[place - 1], -ids[place - 1]):
                ids[place], scores[place] = ids[place - 1], scores[place - 1]
                place -= 1
            ids[place], scores[place] = id, score
        vertex.value = vertex.value._replace(similar=ids[:size], score=scores[:size])

    def score(self, shared: float, own: int, other: float) -> float:
        if self.by_rarity:
            return shared
        return (
            math.sqrt(shared * shared / (own * other)) if self.by_cosine else shared / (own + other - shared)
        )

    def is_asked(self, vertex: Vertex[Value, int]) -> bool:
        return self.source is None or vertex.id in self.source

    def output(self, vertex: Vertex[Value, int]) -> Row | None:
        return Row(vertex.value.similar, vertex.value.score) if self.is_asked(vertex) else None

    @before_start
    def warn_if_quadratic(self, graph: GraphSize) -> str | None:
        """The vertex of highest degree is left out of the count, as it is left out of the work."""
        pairs = (
            sum(count * 4**bits // 2 for bits, count in enumerate(graph.degrees))
            - 4 ** (len(graph.degrees) - 1) // 2
        )
        if self.source or pairs < MUCH_WORK:
            return None
        return f"is quadratic in the degrees, here some {pairs:.0e} steps. For a few vertices, set source"
