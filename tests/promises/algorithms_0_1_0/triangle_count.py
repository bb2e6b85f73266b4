"""On the simple undirected graph every link counts one, so a vertex's credit is its triangles."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from pregel import Rows, Vertex

from .wedges import Note, Tally, Wedges


class Row(NamedTuple):
    triangles: int


@dataclass(frozen=True)
class TriangleCount(Wedges):
    """How many triangles each vertex is a corner of, whatever the edges' direction."""

    undirected = True
    order_by = "-triangles"

    def output(self, vertex: Vertex[Tally, Note]) -> Row:
        return Row(vertex.value.credit)

    def summarize(self, rows: Rows) -> Mapping[str, Any]:
        return {"triangles": rows["triangles"].sum() // 3}
