"""Stores a graph as a job left it, with the job's result as vertex columns."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from pregel.engine.results.final_graph import final_edges, has_weights, remaining_slots
from pregel.engine.results.stored import StoredResult
from pregel.errors import BadInput
from pregel.graph import columns
from pregel.graph.building.blocks import Scratch
from pregel.graph.keys import Keys
from pregel.graph.packed import LOW, PackedEdges, pack
from pregel.graph.part import Part, open_part
from pregel.graph.partition_files import EdgeSchema, StoredPartition, write_partition
from pregel.graph.renumbering import new_numbers
from pregel.graph.stored import SLOT_OF_ID, Side, StoredGraph
from pregel.operations.results import computation_of
from pregel.operations.subgraph import keep_vertices
from pregel.operations.workspace import Workspace, edge_schema
from pregel.schema.records import Job
from pregel.storage import Location

_NEW_SLOTS = "slots-after-job"


def save_graph(
    graph: StoredGraph,
    part: Part,
    written: Location,
    undirected: bool,
    result: StoredResult,
    job: Job,
    space: Workspace,
) -> None:
    """`written` has the final edges of that part. If the job saw them `undirected`, they stay so."""
    remaining = remaining_slots(written, graph.partitions)
    kept: NDArray[np.bool_] = remaining[open_part(graph.folder, part).array(SLOT_OF_ID)]
    if not kept.any():
        raise BadInput("the job removed every vertex, so there is no graph to store")
    scratch = space.shuffles("slots", graph)
    if not remaining.all():
        scratch.write(_NEW_SLOTS, "all", slot=new_numbers(remaining))
    of_whole = part.kept_vertices(graph)
    of_whole[of_whole.copy()] = kept
    draft, starts = space.one_task("Choosing vertices", keep_vertices, graph, of_whole, space.folder, scratch)
    schema = edge_schema(graph)._replace(directed=graph.directed and not undirected)
    schema = schema._replace(weighted=graph.weighted or has_weights(written, graph.partitions))
    stored = space.by_partition(
        "Writing edges",
        _write_edges,
        graph,
        written,
        schema,
        space.folder,
        None if remaining.all() else scratch,
        starts,
    )
    repeats = None if undirected and graph.repeats == "keep" else graph.repeats
    draft.set_edges(starts, stored, repeats, graph.keeps_loops)
    key_type = Keys(graph).type
    for name in result.columns[1:]:
        cells = columns.as_vertex_column(name, result.by_id(name).filter(kept), key_type)
        draft.put_vertex_column(name, cells, job.algorithm)
        draft.note_computation(name, computation_of(job, result, name))
    draft.derive_from(graph, "job")
    draft.seal()


def _write_edges(
    graph: StoredGraph,
    partition: int,
    written: Location,
    schema: EdgeSchema,
    folder: Location,
    scratch: Scratch | None,
    starts: list[int],
) -> StoredPartition:
    """`scratch` has the new slots, if the job removed vertices."""

    def edges_of(side: Side) -> Iterator[PackedEdges]:
        edges = final_edges(written, partition, side)
        if scratch:
            new_slots = scratch.read_shared(_NEW_SLOTS)["slot"]
            edges.ends = pack(new_slots.take(edges.ends >> 32), new_slots.take(edges.ends & LOW))
        yield edges

    return write_partition(folder, partition, starts, schema, edges_of)
