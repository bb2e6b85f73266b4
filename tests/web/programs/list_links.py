from typing import NamedTuple

from pregel import Table, VertexId, VertexProgram


class Link(NamedTuple):
    source: VertexId
    target: VertexId


class ListLinks(VertexProgram[int, int]):
    """Lists every edge in a table."""

    links = Table(Link)

    def compute(self, vertex, messages):
        for edge in vertex.edges:
            self.links.add(Link(vertex.id, edge.target))
        vertex.vote_to_halt()
