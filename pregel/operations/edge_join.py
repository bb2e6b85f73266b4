"""Adds the columns of tables to a graph's edges.

An edge column is stored at both ends of each edge, so each row is sent to the partitions of both. Each then
finds the rows among its sorted edges, and writes its own part of the columns. Both ends merge an edge's rows
in the order of the input, and so store the same cell.
"""

import itertools
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pregel import storage
from pregel.errors import BadInput, Conflict
from pregel.graph import columns
from pregel.graph.draft import Draft
from pregel.graph.packed import LOW, pack
from pregel.graph.repeats import Aggregate, Describe, describer, differ, fold
from pregel.graph.stored import Side, StoredGraph, edge_column_file
from pregel.ingest.edge_tables import ENDS, Shuffled, TableOfEdges, Unmatched, shuffle_tables
from pregel.ingest.folders import list_files
from pregel.ingest.options import IngestOptions, Inherited
from pregel.ingest.pipeline import distribute_files
from pregel.ingest.table_batches import ROW, cells_of, in_tasks
from pregel.ingest.vertex_columns import merging_advice
from pregel.ingest.whole_tables import open_tables
from pregel.mapreduce.shuffle import read_bucket, write_buckets
from pregel.operations.join import count_emptied, emptying_warnings
from pregel.operations.workspace import Workspace
from pregel.schema.mentions import option
from pregel.storage import Location


class _Join(NamedTuple):
    sides: list[dict[Side, Location]]
    column_types: dict[str, pa.DataType]
    positions: dict[str, int]  # of those columns, among all that the graph will have
    repeats: Aggregate | None
    folder: Location


class _JoinedPartition(NamedTuple):
    """Each row and each edge is counted by only one of its ends."""

    checksums: storage.Checksums
    unmatched: list[Unmatched]
    edges_with_row: int
    emptied: Counter[str]  # the cells that each replaced column has lost


def join_edges(
    graph: StoredGraph, paths: Sequence[Location], options: IngestOptions, replace: bool, space: Workspace
) -> tuple[Draft, list[str]]:
    shuffled = _shuffled(graph, paths, options, space)
    tables = list(shuffled.tables.values())
    types = _column_types(graph, tables, replace)
    listed = graph.edge_columns | {name: columns.type_name(kind) for name, kind in types.items()}
    positions = {name: at for at, name in enumerate(listed) if name in types}
    join = _Join(shuffled.sides, types, positions, options.repeats, space.folder)  # type: ignore[arg-type]
    parts: list[_JoinedPartition] = space.by_partition("Storing edge columns", _join_partition, graph, join)

    warnings, unmatched = [], sorted(itertools.chain(shuffled.unknown, *(part.unmatched for part in parts)))
    for number, group in itertools.groupby(unmatched, lambda rows: rows.table):
        table, found = shuffled.tables[number], list(group)
        warnings.append(
            f"{table.label}: {sum(part.rows for part in found):,} of its {table.rows:,} rows match no edge. "
            f"The first leads {table.describe(found[0].first)}"
        )
    if not (edges_with_row := sum(part.edges_with_row for part in parts)):
        raise BadInput(f"{tables[0].label} matches no edge. Its first row leads {tables[0].describe(0)}")
    warnings += emptying_warnings(sum((part.emptied for part in parts), Counter()), "edges")

    written = {name: checksum for part in parts for name, checksum in part.checksums.items()}
    draft = Draft.after(graph, space.folder, rewritten=written)
    draft.checksums |= written
    draft.facts["edge_columns"] = listed
    draft.facts["report"] = graph.report | {
        "edge_key": list(tables[0].end_names),
        "edge_rows": sum(table.rows for table in tables),
        "rows_without_edge": sum(part.rows for part in unmatched),
        "edges_without_row": graph.edges - edges_with_row,
    }
    return draft, warnings


def _shuffled(
    graph: StoredGraph, paths: Sequence[Location], options: IngestOptions, space: Workspace
) -> Shuffled:
    files = distribute_files(list_files(paths), options, space.scratch, space.runner)
    reading = graph.reading
    update = {"inherited": Inherited(ends=reading.get("ends")), "bipartite": bool(reading.get("bipartite"))}
    options = options.model_copy(update=update)
    shared = graph, options, space.shuffles("tables", graph), space.runner.memory_budget
    opened = dict(enumerate(open_tables(files, options)))
    tasks = [(group, *shared) for group in in_tasks(opened, space.runner)]
    shuffled = Shuffled({}, [], [])
    for part in space.runner.run("Reading edges", shuffle_tables, tasks):
        shuffled.tables.update(part.tables)
        shuffled.sides.extend(part.sides)
        shuffled.unknown.extend(part.unknown)
    if not shuffled.tables:
        raise BadInput("the table of edges has no rows")
    return shuffled


def _column_types(graph: StoredGraph, tables: list[TableOfEdges], replace: bool) -> dict[str, pa.DataType]:
    types = {}
    for name in dict.fromkeys(name for table in tables for name in table.column_types):
        if name == "weight" and graph.weighted:
            raise BadInput("a join cannot change the edges' weights: rename the column 'weight', or drop it")
        columns.check_name(name, ["source", "target"])
        if name in graph.edge_columns and not replace:
            raise Conflict(
                f"the edges already have the column {name!r}: rename it, or use {option('replace', True)}, "
                "which empties it for each edge that the table lacks"
            )
        kinds = [table.column_types[name] for table in tables if name in table.column_types]
        kind = columns.common_type(kinds)
        found = {columns.type_name(given) for given in kinds if given != pa.null()}
        if kind is None and found != {"integer", "text"}:  # An integer has only one spelling as text.
            raise BadInput(
                f"the column {name!r} is {' and '.join(sorted(found))} in different files: give it one type"
            )
        types[name] = columns.TEXT if kind is None else columns.settled(kind)
    if not types:
        raise BadInput(f"{tables[0].label} has only sources and targets, and no column to join")
    return types


def _join_partition(graph: StoredGraph, partition: int, join: _Join) -> _JoinedPartition:
    out, *others = (_join_side(graph, partition, side, join) for side in graph.sides)
    return out._replace(checksums=out.checksums | (others[0].checksums if others else {}))


def _join_side(graph: StoredGraph, partition: int, side: Side, join: _Join) -> _JoinedPartition:
    def counts_here(ends: NDArray[np.int64]) -> NDArray[np.bool_]:
        """An undirected edge is counted by its end with the lower slot."""
        return (ends >> 32 <= ends & LOW) | graph.directed

    offsets, neighbors, _ = graph.adjacency(partition, side)
    edges = pack(np.arange(*graph.starts[partition : partition + 2]).repeat(np.diff(offsets)), neighbors)
    batches, unmatched = [], []
    for sent in join.sides:
        batch = read_bucket(sent[side], partition)
        ends = batch[ENDS].to_numpy()
        matches = _positions(ends, edges) >= 0
        batches.append(batch.filter(matches))
        unmatched.append(batch[ROW].to_numpy()[~matches & counts_here(ends)])
    ends, rows = (np.concatenate([batch[name].to_numpy() for batch in batches]) for name in (ENDS, ROW))
    order = ends.argsort(kind="stable")
    if not np.diff(ends[order]).all():  # An edge has several rows, so their order counts.
        order = np.lexsort((rows, ends))
    ends, describe, files = ends[order], describer(graph.folder, side), []
    emptied = Counter[str]()
    for name, kind in join.column_types.items():
        given = cells_of(batches, name, kind).take(order)
        distinct, cells = _merged(name, ends[np.asarray(given.is_valid())], given.drop_null(), join, describe)
        found = _positions(edges, distinct)
        files.append(join.folder / edge_column_file(partition, side, join.positions[name]))
        column = cells.take(pa.array(found, mask=found < 0))
        write_buckets(files[-1], [pa.record_batch({"cells": column})])
        if name in graph.edge_columns:
            old, once = graph.edge_column(name, partition, side), counts_here(edges)
            emptied[name] = count_emptied(old.filter(once), column.filter(once))
    edges_with_row = int(np.count_nonzero((_positions(edges, ends) >= 0) & counts_here(edges)))
    return _JoinedPartition(
        storage.sync(*files), Unmatched.among(np.concatenate(unmatched)), edges_with_row, emptied
    )


def _positions(wanted: NDArray[np.int64], among: NDArray[np.int64]) -> NDArray[np.int64]:
    """Where each packed edge first stands among sorted ones, or -1."""
    if not len(among):
        return np.full(len(wanted), -1)
    found = among.searchsorted(wanted)
    found[among.take(found, mode="clip") != wanted] = -1
    return found


def _merged(
    name: str, ends: NDArray[np.int64], cells: pa.Array, join: _Join, describe: Describe
) -> tuple[NDArray[np.int64], pa.Array]:
    """One cell for each of the sorted edges. Its rows must agree, unless the rule can merge their type."""
    is_first = np.diff(ends, prepend=-1) != 0
    starts, repeats = np.flatnonzero(is_first), np.flatnonzero(~is_first)
    if join.repeats and (join.repeats != "sum" or cells.type in (pa.int64(), pa.float64())):
        return ends[starts], fold(name, columns.nan_as_null(cells), starts, join.repeats)
    earlier, later = cells.take(repeats - 1), cells.take(repeats)
    for at in np.flatnonzero(differ(earlier, later))[:1]:
        raise BadInput(
            f"{describe(int(ends[repeats[at]]))} has several rows, with {earlier[at].as_py()!r:.80} and "
            f"{later[at].as_py()!r:.80} as its {name!r}: keep one of them{merging_advice(cells.type)}"
        )
    return ends[starts], cells.take(starts)
