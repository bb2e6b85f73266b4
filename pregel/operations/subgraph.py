"""Keeps some of a graph's vertices and edges.

Vertices stay in their partitions and in their order, so each list of neighbours stays sorted. Each partition
is therefore rewritten by itself, with no shuffle. An edge is tested at both its ends, with the same answer.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from pregel.errors import BadInput
from pregel.graph.building.blocks import Scratch
from pregel.graph.building.numbering import write_slots
from pregel.graph.draft import Draft
from pregel.graph.filtering import optional_filter, passing_vertices
from pregel.graph.keys import Keys
from pregel.graph.packed import PackedEdges, pack
from pregel.graph.partition_files import StoredPartition, write_partition
from pregel.graph.renumbering import Renumbering
from pregel.graph.stored import Side, StoredGraph
from pregel.graph.table import EdgeTable, VertexTable
from pregel.operations import reach
from pregel.operations.models import Subgraph
from pregel.operations.workspace import Workspace, edge_schema, share_vertices
from pregel.storage import Location


def check(graph: StoredGraph, request: Subgraph) -> None:
    optional_filter(request.vertices, VertexTable(graph))
    optional_filter(request.edges, EdgeTable(graph))
    _centres(Keys(graph), request)


def _centres(keys: Keys, request: Subgraph) -> list[int | str]:
    given = [request.around] if keys.is_one_key(request.around) else request.centres
    return list(map(keys.key, keys.find_each(given)))


def subgraph(graph: StoredGraph, request: Subgraph, space: Workspace, run: reach.RunProgram) -> Draft:
    """Filters, then cuts around the centres, then takes the largest component of what is left."""
    centres = _centres(Keys(graph), request)
    steps = ["filters"] * (request.vertices is not None or request.edges is not None)
    steps += ["around"] * bool(centres) + ["component"] * request.largest_component
    steps = steps or ["filters"]
    draft: Draft
    for step in steps:
        folder = space.folder if step == steps[-1] else space.subfolder(step)
        scratch = space.shuffles(f"{step}-slots", graph)
        kept: str | NDArray[np.bool_] | None = request.vertices
        if step == "around":
            found = Keys(graph).find_all(Keys(graph).as_array(centres))
            if found.min() < 0:
                raise BadInput(f"the vertex {centres[found.argmin()]!r} does not pass the filter of vertices")
            kept = reach.around(graph, centres, request.hops, request.direction, run)
        elif step == "component":
            kept = reach.largest_component(graph, run)
        draft, starts = space.one_task("Choosing vertices", keep_vertices, graph, kept, folder, scratch)
        edges = request.edges if step == "filters" else None
        stored = space.by_partition("Choosing edges", _keep_edges, graph, edges, folder, scratch, starts)
        draft.set_edges(starts, stored, graph.repeats, graph.keeps_loops)
        draft.derive_from(graph, "subgraph")
        graph = draft.seal()
    return draft


def keep_vertices(
    graph: StoredGraph, kept: str | NDArray[np.bool_] | None, folder: Location, scratch: Scratch
) -> tuple[Draft, list[int]]:
    """`kept` is a filter, or a flag for each id. Each old slot's new one, or -1, is left in `scratch`."""
    if isinstance(kept, str):
        kept = passing_vertices(kept, VertexTable(graph))
    if kept is None or kept.all():
        return share_vertices(graph, folder), graph.starts
    if not kept.any():
        raise BadInput("no vertex passes the filter, so there is no graph to store")
    keys, renumbering = Keys(graph), Renumbering(graph, kept)
    scratch.write("slots", "all", slot=renumbering.new_slots)
    draft = Draft(
        folder, graph.write_keys(folder, keys.changed(keys.stored.filter(kept), renumbering.new_ids))
    )
    draft.checksums |= write_slots(folder, renumbering.id_of_slot)
    draft.carry_vertex_columns(graph, graph.vertex_columns, np.flatnonzero(kept))
    return draft, renumbering.starts


def _keep_edges(
    graph: StoredGraph,
    partition: int,
    where: str | None,
    folder: Location,
    scratch: Scratch,
    starts: list[int],
) -> StoredPartition:
    table = EdgeTable(graph)
    test = optional_filter(where, table)
    new_slots = None if starts == graph.starts else scratch.read_shared("slots")["slot"]

    def edges_of(side: Side) -> Iterator[PackedEdges]:
        for rows in table.side(partition, side).batches():
            edges = rows.packed(None, graph.edge_columns)
            kept = test.passes(rows) if test else np.ones(len(rows), bool)
            if new_slots is not None:
                edges.ends = pack(new_slots.take(rows.owners), new_slots.take(rows.neighbors))
                kept = kept & (edges.ends >= 0)  # A slot of -1 in either half sets the sign bit.
            yield edges.take(np.flatnonzero(kept))

    return write_partition(folder, partition, starts, edge_schema(graph), edges_of)
