"""Names each community after its member with the most edges, and makes the result's rows of those names."""

from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np

from pregel import Array, Messages, Property, Vertex, VertexId, step

from .local_moving import NO_VERTEX, edge_count
from .warm_start import WarmStart


class Row(NamedTuple):
    community: VertexId
    levels: Array[VertexId]


class Candidate(NamedTuple):
    """A member that offers its key as its community's name. The greatest candidate wins."""

    edges: int
    negated_id: int


@dataclass(frozen=True)
class Naming(WarmStart):
    levels: bool = field(
        default=False,
        kw_only=True,
        metadata={
            "description": "Also list each vertex's communities, from the coarsest to the finest",
            "adds_column": "levels",
        },
    )

    chosen_name = Property(VertexId, initial=NO_VERTEX)  # A community's smallest member holds it.
    level_names: ClassVar[Property[Array[VertexId]]] = Property(Array[VertexId])

    @step(combine=max)
    def choose_name(self, vertex: Vertex[None, Candidate], messages: Messages[Candidate]) -> None:
        if vertex.superstep == 0:
            edges = edge_count(vertex)
            if self.start is not None and self.start[vertex] == vertex.id:
                edges += edges // 4 + 2  # An earlier name is not given up for a slightly better one.
            vertex.send(self.best_community[vertex], Candidate(edges, -vertex.id))
        for winner in messages:
            self.chosen_name[vertex] = VertexId(-winner.negated_id)
        vertex.vote_to_halt()

    @step
    def add_level(self, vertex: Vertex[None, None]) -> None:
        name = self.chosen_name[self.best_community[vertex]]
        self.level_names[vertex] = np.append(self.level_names[vertex], name)

    def output(self, vertex: Vertex[None, None]) -> Row:
        names, smallest = self.level_names[vertex], self.best_community[vertex]
        if len(names):
            return Row(VertexId(names[0]), names)
        # A job that `max_supersteps` has cut short may have no names yet, or not even communities.
        smallest = vertex.id if smallest == NO_VERTEX else smallest
        name = smallest if self.chosen_name[smallest] == NO_VERTEX else self.chosen_name[smallest]
        return Row(name, np.full(1, name) if self.levels else names)
