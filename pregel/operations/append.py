"""Adds edges and vertices to a graph, as if they had been part of its input.

The new input is first built as a graph of its own, with every row kept. New vertices take slots at the end of
their partitions, so the old lists of neighbours stay sorted. The new edges are sent to the partitions of
their ends, each of which then merges two sorted lists. No old edge is shuffled.
"""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pregel.errors import BadInput, BadParameter
from pregel.graph import columns
from pregel.graph.building.blocks import Scratch
from pregel.graph.building.builder import MAX_KEYS
from pregel.graph.building.numbering import write_slots
from pregel.graph.draft import Draft
from pregel.graph.keys import Keys, key_order
from pregel.graph.packed import LOW, PackedEdges
from pregel.graph.partition_files import EdgeSchema, StoredPartition, write_partition
from pregel.graph.repeats import describer, merge_repeats
from pregel.graph.searching import positions
from pregel.graph.spreadsheets import WHOLE_FLOAT
from pregel.graph.stored import ID_OF_SLOT, SLOT_OF_ID, Repeats, Side, StoredGraph, topology
from pregel.graph.table import EdgeTable
from pregel.ingest import checksums
from pregel.ingest.edgelist.kinds import SIDE, attach_sides
from pregel.ingest.edgelist.lists import EdgeList, NoEdges
from pregel.ingest.edgelist.reconciling import KEY_COLUMNS
from pregel.ingest.folders import Files, list_files
from pregel.ingest.formats import open_input
from pregel.ingest.options import IngestOptions, Inherited
from pregel.ingest.pipeline import build_from_lists, check_direction, distribute_files
from pregel.ingest.vertex_columns import attach_tables
from pregel.mapreduce.merging import Bucket
from pregel.mapreduce.shuffle import slice_buckets, write_buckets
from pregel.operations.results import rename_stale
from pregel.operations.workspace import Workspace, share_vertices
from pregel.schema.mentions import option
from pregel.storage import Location


@dataclasses.dataclass(frozen=True)
class _Merge:
    schema: EdgeSchema
    repeats: Repeats | None
    starts: list[int]
    folder: Location
    scratch: Scratch


def reading_options(graph: StoredGraph, given: IngestOptions) -> IngestOptions:
    """The options that read new input as the graph's own was read. Repeats are kept, and merged later."""
    if graph.repeats and given.repeats not in (None, graph.repeats):
        raise BadParameter(f"the graph's rule for repeats is {graph.repeats}: leave {option('repeats')} out")
    reading = graph.reading
    inherited = Inherited(
        appending=True,
        ends=reading.get("ends"),
        key=reading.get("key"),
        keeps_every_column=reading.get("keeps_every_column", False),
        columns=graph.facts.get("ingest_columns"),
        edge_columns=tuple(graph.edge_columns),
        text_columns=(
            *(name for name in graph.edge_columns if _has_text(graph, name)),
            *[KEY_COLUMNS] * _has_float_keys(graph),
        ),
        notations=reading.get("notations", {}),
        vertex_columns=tuple(graph.vertex_columns),
        vertex_text_columns=tuple(name for name in graph.vertex_columns if _has_vertex_text(graph, name)),
    )
    # `graph.repeats` is also `keep` if parallel edges were only kept by default, which is not a rule.
    has_rule = given.repeats or reading.get("repeats", graph.repeats) or graph.repeats not in (None, "keep")
    update = {
        "inherited": inherited,
        "undirected": not graph.directed,
        "bipartite": bool(reading.get("bipartite")),
        "repeats": "keep" if has_rule else None,
    }
    return given.model_copy(update=update)


def open_lists(
    graph: StoredGraph, files: Files, options: IngestOptions, most_lists: int | None = None
) -> list[EdgeList]:
    if files and graph.reading.get("link_by") and not options.columns:
        raise BadInput(
            "records cannot be appended, since the graph does not keep the values that linked its own: "
            f"ingest the old and the new together, with {option('replace', True)}. To add pairs of keys as "
            f"edges, name their {option('columns')}"
        )
    opened = open_input(files, options.model_copy(update={"repeats": None}), most_lists)
    if not isinstance(opened, list):
        raise BadInput(
            "a dump cannot be appended, since links to its articles were dropped as red: ingest all the "
            "parts together"
        )
    check_direction(graph, opened)
    return opened


def append(
    graph: StoredGraph,
    paths: Sequence[Location],
    vertices: Sequence[Location],
    given: IngestOptions,
    space: Workspace,
) -> tuple[Draft, list[str]]:
    options, repeats = reading_options(graph, given), graph.repeats or given.repeats
    listed = list_files(paths, may_be_empty=True) if paths else {}, list_files(vertices) if vertices else {}
    edges, files = (distribute_files(each, options, space.scratch, space.runner) for each in listed)
    lists, scratch = open_lists(graph, edges, options), space.shuffles("shuffles", graph)
    folder = space.subfolder("added")
    checksums.verify(checksums.listed(edges), space.runner)
    try:
        tables, warnings = build_from_lists(
            lists, files, options, space.runner, scratch, folder, graph.folder
        )
    except NoEdges:
        return Draft.after(graph, space.folder), []
    added = StoredGraph(folder)
    if added.report["rows"] and not added.weighted and _needs_weights(graph):
        raise BadInput(
            "the graph's edges have weights, and the new rows have none: add a column named weight, or "
            f"name theirs with {option('columns', 'SRC,DST,WEIGHT')}"
        )

    slots = space.shuffles("slots", graph)
    draft, starts = space.one_task("Numbering vertices", _add_vertices, graph, added, space.folder, slots)
    schema = _schema(graph, added, repeats)
    rule = repeats or ("keep" if schema.weighted or schema.column_types else None)
    merge = _Merge(schema, rule, starts, space.folder, slots)
    space.by_partition("Shuffling edges", _send_edges, added, merge)
    senders = range(added.partitions)
    sent = {side: slots.buckets(space.runner, side, senders, graph.partitions) for side in schema.sides}
    tasks = [(graph, p, {side: sent[side][p] for side in sent}, merge) for p in range(graph.partitions)]
    stored = space.runner.reduce("Merging edges", _merge_edges, tasks)
    draft.set_edges(starts, stored, repeats, graph.keeps_loops)
    report = graph.report | {"appended_rows": graph.report.get("appended_rows", 0) + added.report["rows"]}
    draft.facts = graph.facts | draft.facts | {"lineage": graph.lineage, "report": report}

    warnings += added.report["warnings"]
    if topology(draft.checksums) != topology(graph.checksums):
        warnings += rename_stale(draft, graph.vertex_columns)
    if options.bipartite and SIDE in draft.vertex_columns:
        draft = space.one_task("Storing sides", attach_sides, draft)
    if tables:
        draft, more = attach_tables(draft, tables, "update", space.runner, scratch)
        warnings += more
    return draft, warnings


def _needs_weights(graph: StoredGraph) -> bool:
    """Whether new rows must have weights. They need none if the graph's weights only count repeats."""
    were_given = graph.repeats != "sum" or graph.reading.get("weighted", False)
    return graph.weighted and were_given


def _has_float_keys(graph: StoredGraph) -> bool:
    """Whether any key is text such as `2.0`. New keys like that must then stay text too."""
    keys = Keys(graph).stored
    return bool(keys.type == columns.TEXT and pc.match_substring_regex(keys, f"^{WHOLE_FLOAT}$").true_count)


def _has_vertex_text(graph: StoredGraph, name: str) -> bool:
    cells = graph.vertex_column(name)
    return bool(cells.type == columns.TEXT and cells.null_count < len(cells))


def _has_text(graph: StoredGraph, name: str) -> bool:
    return graph.edge_columns[name] == "text" and _some_cells(graph, name).type != pa.null()


def _some_cells(graph: StoredGraph, name: str) -> pa.Array:
    """A part of an edge column that shows its type. A column of nothing but nulls can still take any."""
    parts = (graph.edge_column(name, partition, "out") for partition in range(graph.partitions))
    return next((cells for cells in parts if cells.null_count < len(cells)), pa.nulls(0))


def _schema(graph: StoredGraph, added: StoredGraph, repeats: Repeats | None) -> EdgeSchema:
    types = {}
    for name in graph.edge_columns | added.edge_columns:
        old, new = (_some_cells(g, name) if name in g.edge_columns else pa.nulls(0) for g in (graph, added))
        types[name] = columns.merged_type(name, old, new.type)
        if types[name] == pa.null() and name in graph.edge_columns:
            types[name] = graph.edge_column(name, 0, "out").type
    schema = EdgeSchema(graph.directed, graph.weighted or added.weighted or repeats == "sum", types)
    if schema.weighted and "weight" in types:
        raise BadInput(
            f"'weight' cannot be both a column and the edges' weight: choose with {option('columns')}"
        )
    return schema


def _add_vertices(
    graph: StoredGraph, added: StoredGraph, folder: Location, scratch: Scratch
) -> tuple[Draft, list[int]]:
    """Stores the keys of both graphs, and writes to `scratch` the new slot of each slot of either."""
    keys = Keys(graph)
    kind = keys.stored.type if keys.stored.type == Keys(added).stored.type else columns.TEXT
    old = keys.stored.cast(kind)
    given = Keys(added).stored.take(added.array(ID_OF_SLOT)).cast(kind)
    is_sorted = kind == keys.stored.type  # Integers that have become text are not.
    known = positions(given, old) if is_sorted else pc.index_in(given, old).fill_null(-1).to_numpy()
    is_new = known < 0
    if graph.vertices + is_new.sum() > MAX_KEYS:
        raise BadInput(f"the graph would have more than {MAX_KEYS:,} vertices, which is the limit")

    # `before[p]` new vertices go into the partitions before p, and push its slots up by as many.
    ranks = np.r_[0, is_new.cumsum()]
    before, old_starts = ranks[added.starts], np.array(graph.starts)
    old_slots = np.arange(graph.vertices) + before[:-1].repeat(np.diff(old_starts))
    last_slots = ranks[:-1] + old_starts[1:].repeat(np.diff(added.starts))
    added_slots = np.where(is_new, last_slots, old_slots[graph.array(SLOT_OF_ID)[known]])
    scratch.write("slots", "old", slot=old_slots.astype(np.uint32))
    scratch.write("slots", "added", slot=added_slots.astype(np.uint32))
    if not is_new.any() and kind == keys.stored.type:
        return share_vertices(graph, folder), graph.starts

    every = pa.concat_arrays([old, given.filter(is_new)])
    order = key_order(every)
    new_ids, id_of_slot = np.empty(len(every), np.int64), np.empty(len(every), np.uint32)
    new_ids[order] = np.arange(len(every))
    id_of_slot[old_slots] = new_ids[graph.array(ID_OF_SLOT)]
    id_of_slot[added_slots[is_new]] = new_ids[graph.vertices :]
    draft = Draft(folder, graph.write_keys(folder, keys.changed(every.take(order), new_ids)))
    draft.checksums |= write_slots(folder, id_of_slot)
    draft.carry_vertex_columns(graph, graph.vertex_columns, np.where(order < graph.vertices, order, -1))
    return draft, (old_starts + before).tolist()


def _conformed(edges: PackedEdges, schema: EdgeSchema) -> PackedEdges:
    weights = np.ones(len(edges)) if schema.weighted and edges.weights is None else edges.weights
    given = {name: cells for name, cells in edges.columns.items() if cells.null_count < len(cells)}
    return PackedEdges(edges.ends, weights, schema.cells(given, len(edges)))


def _send_edges(added: StoredGraph, partition: int, merge: _Merge) -> None:
    """An old vertex may be in another partition than its key hashes to, so its new edges are sent to it."""
    table, slots = EdgeTable(added), merge.scratch.read_shared("slots", "added")["slot"]
    for side in merge.schema.sides:
        batches = [table.no_rows(), *table.side(partition, side).batches()]
        parts = [_conformed(rows.packed(slots, added.edge_columns), merge.schema) for rows in batches]
        edges, boundaries = PackedEdges.joined(parts).bucketed(merge.starts)
        write_buckets(merge.scratch.file(side, partition), slice_buckets(edges.to_batch(), boundaries))


def _merge_edges(
    graph: StoredGraph, partition: int, sent: Mapping[Side, Bucket], merge: _Merge
) -> StoredPartition:
    old_slots = merge.scratch.read_shared("slots", "old")["slot"]
    old_table, schema = EdgeTable(graph), merge.schema

    def edges_of(side: Side) -> Iterator[PackedEdges]:
        new = PackedEdges.joined(list(map(PackedEdges.from_batch, sent[side].batches())))
        if not graph.keeps_loops:
            new = new.take(np.flatnonzero(new.ends >> 32 != new.ends & LOW))
        new, done, describe = new.sorted(), 0, describer(merge.folder, side)
        for rows in old_table.side(partition, side).batches(whole_vertices=True):
            moved = None if merge.starts == graph.starts else old_slots
            old = _conformed(rows.packed(moved, graph.edge_columns), schema)
            end = int(new.ends.searchsorted(old.ends[-1], "right"))
            due, done = new.take(np.arange(done, end)), end
            # Each new edge goes after the old ones that it repeats, as it would in one input.
            order = np.insert(
                np.arange(len(old)), old.ends.searchsorted(due.ends, "right"), len(old) + np.arange(len(due))
            )
            yield merge_repeats(PackedEdges.joined([old, due]).take(order), merge.repeats, {}, describe)
        yield merge_repeats(new.take(np.arange(done, len(new))), merge.repeats, {}, describe)

    return write_partition(merge.folder, partition, merge.starts, schema, edges_of)
