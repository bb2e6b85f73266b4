"""Checks the options that choose the part of a graph on which a job runs."""

import numpy as np

from pregel.errors import BadParameter
from pregel.graph.part import Part
from pregel.graph.stored import StoredGraph
from pregel.graph.table import EdgeTable, VertexTable
from pregel.schema.mentions import field

OPTIONS = {"vertices", "edges", "reverse"}


def choose(
    graph: StoredGraph, vertices: str | None = None, edges: str | None = None, reverse: bool = False
) -> Part:
    """The vertices are chosen here, once for all workers. Each worker filters its own edges."""
    if vertices is None and edges is None:
        return Part(reverse=reverse)
    from pregel.graph.filtering import Filter, passing_vertices  # This loads DuckDB.

    if edges is not None:
        Filter(edges, EdgeTable(graph))
    if vertices is None:
        return Part(None, edges, reverse)
    kept = passing_vertices(vertices, VertexTable(graph))
    if not kept.any():
        raise BadParameter(
            f"bad {field('vertices')}: no vertex passes the filter, so there is nothing to run on"
        )
    return Part(None if kept.all() else np.packbits(kept).tobytes(), edges, reverse)
