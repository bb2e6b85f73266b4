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
from pregel.graph.partition_files import EdgeSchema, StoredPartition, write_partition
from pregel.graph.stored import SLOT_OF_ID, Side, StoredGraph
from pregel.operations.subgraph import keep_vertices
from pregel.operations.workspace import Workspace, edge_schema
from pregel.storage import Location


def save_graph(
    graph: StoredGraph,
    left: Location,
    undirected: bool,
    result: StoredResult,
    algorithm: str,
    space: Workspace,
) -> None:
    """`left` holds what the workers wrote. If they saw the `undirected` view, that is what is stored."""
    kept: NDArray[np.bool_] = remaining_slots(left, graph.partitions)[graph.array(SLOT_OF_ID)]
    if not kept.any():
        raise BadInput("the job removed every vertex, so there is no graph to store")
    scratch = space.shuffles("slots", graph)
    draft, starts = space.one_task("Choosing vertices", keep_vertices, graph, kept, space.folder, scratch)
    schema = edge_schema(graph)._replace(directed=graph.directed and not undirected)
    schema = schema._replace(weighted=graph.weighted or has_weights(left, graph.partitions))
    stored = space.by_partition(
        "Writing edges", _write_edges, graph, left, schema, space.folder, scratch, starts
    )
    repeats = None if undirected and graph.repeats == "keep" else graph.repeats
    draft.set_edges(starts, stored, repeats, graph.keeps_loops)
    key_type = Keys(graph).type
    for name in result.columns[1:]:
        draft.put_vertex_column(
            name, columns.as_vertex_column(name, result.by_id(name).filter(kept), key_type), algorithm
        )
    report = {"format": "job", "warnings": []}
    draft.facts |= {"report": report} | {
        name: graph.facts.get(name) for name in ("ingest_columns", "reading")
    }
    draft.seal()


def _write_edges(
    graph: StoredGraph,
    partition: int,
    left: Location,
    schema: EdgeSchema,
    folder: Location,
    scratch: Scratch,
    starts: list[int],
) -> StoredPartition:
    def edges_of(side: Side) -> Iterator[PackedEdges]:
        edges = final_edges(left, partition, side)
        if starts != graph.starts:
            new_slots = scratch.read_shared("slots")["slot"]
            edges.ends = pack(new_slots.take(edges.ends >> 32), new_slots.take(edges.ends & LOW))
        yield edges

    return write_partition(folder, partition, range(*starts[partition : partition + 2]), schema, edges_of)
