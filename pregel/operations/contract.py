"""Makes a vertex of each group of vertices, and one edge of all the edges between two groups."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pregel.errors import BadParameter
from pregel.graph import columns
from pregel.graph.building.blocks import Block, Scratch, SpilledBlock
from pregel.graph.building.builder import build, edges_at_once
from pregel.graph.building.spec import GraphSpec
from pregel.graph.draft import Draft
from pregel.graph.key_encoding import encode
from pregel.graph.key_objects import to_python
from pregel.graph.key_spelling import spelled
from pregel.graph.key_types import is_wide
from pregel.graph.keys import Keys
from pregel.graph.packed import LOW, PackedEdges
from pregel.graph.partition_files import EdgeSchema, StoredPartition, write_partition
from pregel.graph.repeats import Aggregate, begin_aggregates, describer, end_aggregates, merge_repeats
from pregel.graph.stored import ID_OF_SLOT, Side, StoredGraph
from pregel.graph.table import EdgeTable
from pregel.mapreduce.shuffle import read_bucket, write_buckets
from pregel.operations.aggregates import Folding, check_aggregate, find_aggregates, free_names
from pregel.operations.groups import Grouping
from pregel.operations.models import Contract
from pregel.operations.workspace import Workspace, share_vertices
from pregel.schema.mentions import option
from pregel.schema.records import Key
from pregel.storage import Location, local_copy

SIZE = "size"


class Contraction(NamedTuple):
    by: str | None
    of_vertices: dict[str, Aggregate]
    of_edges: dict[str, Aggregate]


def check(graph: StoredGraph, request: Contract) -> Contraction:
    """A name that both vertices and edges have is aggregated for both."""
    by = None if request.by is None else graph.find_column(request.by, "vertex")
    plan = Contraction(by, {}, {})
    vertex_types = {name: column.type for name, column in graph.vertex_columns.items()}
    if by is not None and vertex_types[by].startswith("list"):
        raise BadParameter(f"cannot contract by {by!r}, which holds lists: a vertex must be in one group")
    known = graph.edge_columns | vertex_types
    aggregates = find_aggregates(request.aggregate, lambda given: columns.find_name(given, known, "column"))
    for name, how in aggregates.items():
        if name in graph.edge_columns:
            check_aggregate(name, graph.edge_columns[name], how)
            plan.of_edges[name] = how
        elif by is None:
            raise BadParameter(
                f"{name!r} is a vertex column, and no vertices are merged without {option('by')}"
            )
        if name in vertex_types and by is not None:
            check_aggregate(name, vertex_types[name], how)
            plan.of_vertices[name] = how
    if "weight" in plan.of_edges:
        raise BadParameter("a contracted graph has weights of its own, so it cannot keep the column 'weight'")
    return plan


def contract(graph: StoredGraph, request: Contract, space: Workspace) -> Draft:
    plan = check(graph, request)
    report: dict[str, Any] = {"format": "contraction", "warnings": []}
    if plan.by is None:
        draft = share_vertices(graph, space.folder)
        stored = space.by_partition("Merging repeats", _merge_repeats, graph, plan.of_edges, space.folder)
        draft.set_edges(graph.starts, stored, "sum", graph.keeps_loops)
        draft.facts["report"] = report
        return draft

    scratch = space.shuffles("groups", graph)
    vertices, key_type, null_group = space.one_task(
        "Grouping vertices", _group_vertices, graph, plan, scratch
    )
    if null_group is not None:
        report["null_group"] = null_group
    blocks = [vertices]
    size = edges_at_once(space.runner.fixed_budget, len(graph.edge_columns))
    for spilled in space.by_partition("Grouping edges", _group_edges, graph, plan.of_edges, scratch, size):
        blocks += spilled
    spec = GraphSpec(graph.directed, "sum", aggregates=plan.of_edges, key_type=key_type)
    build(space.runner, scratch, blocks, spec, space.folder, lambda _: report)
    described: Draft = space.one_task("Storing vertex columns", _describe_groups, space.folder, scratch)
    return described


def _merge_repeats(
    graph: StoredGraph, partition: int, aggregates: Mapping[str, Aggregate], folder: Location
) -> StoredPartition:
    """Repeats lie side by side, in the same order at both ends, so nothing is shuffled."""
    table = EdgeTable(graph)

    def merged(edges: PackedEdges, side: Side) -> PackedEdges:
        edges.columns = begin_aggregates(edges.columns, aggregates)
        edges = merge_repeats(edges, "sum", aggregates, describer(graph.folder, side))
        return replace(edges, columns=end_aggregates(edges.columns))

    def edges_of(side: Side) -> Iterator[PackedEdges]:
        for rows in table.side(partition, side).batches(whole_vertices=True):
            yield merged(rows.packed(None, aggregates), side)

    sample = merged(table.no_rows().packed(None, aggregates), "out")
    schema = EdgeSchema(graph.directed, True, {name: cells.type for name, cells in sample.columns.items()})
    return write_partition(folder, partition, graph.starts, schema, edges_of)


def _group_vertices(
    graph: StoredGraph, plan: Contraction, scratch: Scratch
) -> tuple[SpilledBlock, pa.DataType, Key | None]:
    """Leaves each slot's group and the table of groups in `scratch`.

    Returns the block of their keys, the keys' type, and the key of the group of nulls if there is one.
    """
    assert plan.by is not None
    grouping = Grouping.of(graph.vertex_column(plan.by))
    assert grouping.group_of_id is not None
    keys = grouping.values
    if keys.type != pa.int64() and (keys.null_count or not is_wide(keys.type)):
        keys = spelled(keys)
    null_group = _unused_key(keys) if keys.null_count else None
    keys = keys if null_group is None else keys.fill_null(null_group)
    cells = {SIZE: pa.array(grouping.sizes)}
    for name, free in free_names(plan.of_vertices, [SIZE]).items():
        column = graph.vertex_column(name)
        cells[free] = grouping.aggregate(column, Folding(name, plan.of_vertices[name], column.type))
    scratch.write("groups", "all", group=grouping.group_of_id.take(graph.array(ID_OF_SLOT)))
    write_buckets(scratch.file("vertices"), [pa.record_batch([keys, *cells.values()], ["", *cells])])

    # Even if no edge is left, the graph is to have the edge columns.
    rows = EdgeTable(graph).no_rows()
    edge_cells = begin_aggregates({name: rows.column(name) for name in plan.of_edges}, plan.of_edges)
    return scratch.spill("vertices", Block(encode(keys), columns=edge_cells)), keys.type, null_group


def _unused_key(keys: pa.Array) -> Key:
    """A key cannot be null. That group gets -1 or "(null)", or the next such key that no other group has."""
    if keys.type == pa.int64():
        taken = set(keys.filter(pc.less(keys, 0)).to_pylist())
        return next(key for key in itertools.count(-1, -1) if key not in taken)
    taken, name = set(keys.filter(pc.match_substring(keys, "(null)")).to_pylist()), "(null)"
    while name in taken:
        name = f"({name})"
    return name


def _group_edges(
    graph: StoredGraph, partition: int, aggregates: Mapping[str, Aggregate], scratch: Scratch, size: int
) -> list[SpilledBlock]:
    """Merges repeats before the shuffle, as a combiner does, for as long as that shrinks the blocks."""
    group_of_slot = scratch.read_shared("groups")["group"]
    keys = read_bucket(local_copy(scratch.file("vertices"))).column(0)
    blocks: list[SpilledBlock] = []
    combining = True

    def describe(edge: int) -> str:
        source, target = to_python(keys.take([edge >> 32, edge & LOW]))
        return f"the edge from {source!r} to {target!r}"

    for rows in EdgeTable(graph).side(partition, "out").batches(size):
        edges = rows.packed(group_of_slot, aggregates)
        if not (kept := rows.once()).all():
            edges = edges.take(np.flatnonzero(kept))
        if not len(edges):
            continue
        edges.columns = begin_aggregates(edges.columns, aggregates)
        if combining:
            before, edges = len(edges), merge_repeats(edges.sorted(), "sum", aggregates, describe)
            combining = len(edges) < 0.7 * before
        block = Block.of_edges(pa.array(edges.ends >> 32), pa.array(edges.ends & LOW), edges.weights)
        block = block._replace(keys=encode(keys.take(block.keys)), columns=edges.columns)
        blocks.append(scratch.spill(f"{partition}-{len(blocks)}", block))
    return blocks


def _describe_groups(folder: Location, scratch: Scratch) -> Draft:
    graph, table = StoredGraph(folder), read_bucket(scratch.file("vertices"))
    draft, rows = Draft.after(graph, folder), np.argsort(Keys(graph).find_all(table.column(0)))
    for name, cells in zip(table.schema.names[1:], table.columns[1:], strict=True):
        draft.put_vertex_column(name, cells.take(rows))
    return draft
