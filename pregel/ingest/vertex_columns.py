"""Adds the columns of tables that have been read to a graph, and reports how many of their rows matched.

Each batch of rows is looked up among the graph's keys, and sorted into ranges of ids. A task for each range
then makes its part of every column, and a task for each column concatenates the parts.
"""

import itertools
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pregel.errors import BadInput, Conflict
from pregel.graph import columns
from pregel.graph.building.blocks import Scratch
from pregel.graph.draft import Draft
from pregel.graph.key_encoding import encode
from pregel.graph.key_spelling import shown, spelled
from pregel.graph.keys import Keys
from pregel.graph.repeats import Aggregate, differ
from pregel.graph.stored import SLOT_OF_ID, StoredGraph, adjacency_file
from pregel.graph.vertex_cells import Disagreement, cells_by_id
from pregel.ingest.column_names import is_index
from pregel.ingest.table_batches import ROW, ROW_BITS, cells_of
from pregel.ingest.vertex_tables import KEY, StagedRows, StagedTable, repeated_key
from pregel.mapreduce.runner import Runner
from pregel.mapreduce.shuffle import bucket_order, read_bucket, read_shared, slice_buckets, write_buckets
from pregel.schema.mentions import option
from pregel.storage import Location

# What becomes of a column that the graph has already. `fill` gives values to its null cells, and
# `update` to any cell for which the table has one.
Clash = Literal["refuse", "replace", "fill", "update"]

_ID = "\0id"
_COPIES_OF_A_RANGE = 8  # times the bytes of its rows and of the graph's own cells
_VERTEX_BYTES = 16  # what a range holds for each vertex beside its cells
_MIN_RANGE_BYTES = 1 << 24  # A smaller range is not worth a CPU of its own.


class _Attachment(NamedTuple):
    graph: StoredGraph
    labels: list[str]  # of the tables. After matching, the high bits of `ROW` index this list.
    types: dict[str, pa.DataType]
    extended: list[str]  # the graph's own columns that get more cells
    overwrites: bool  # whether a later cell replaces an earlier one
    repeats: Aggregate | None
    boundaries: list[int]  # of the ranges of ids
    scratch: Scratch


class _Unmatched(NamedTuple):
    """Those of a table's rows in one batch that match no vertex."""

    table: int
    first_row: int
    first_key: object
    rows: int


def attach_tables(
    draft: Draft,
    tables: Sequence[StagedTable],
    clash: Clash,
    runner: Runner,
    scratch: Scratch,
    repeats: Aggregate | None = None,
) -> tuple[Draft, list[str]]:
    """Returns the draft with the tables' columns, and warnings. It must have its keys and facts.

    A column that several of the tables have is filled from each in turn, unless `repeats` merges their rows.
    """
    graph = draft.seal()  # The tasks read the keys as those of a stored graph.
    names = dict.fromkeys(name for table in tables for name in table.examples)
    existing = [name for name in names if name in graph.vertex_columns]
    if existing and clash == "refuse":
        raise Conflict(
            f"the graph already has the column {existing[0]!r}: rename it, or use {option('replace', True)}, "
            "which empties it for each vertex that the table lacks"
        )
    extended = {name: graph.vertex_column(name) for name in existing if clash != "replace"}
    types = {name: _final_type(name, extended.get(name), tables) for name in names}

    batches = {staged.file: staged for table in tables for staged in table.batches}
    positions: dict[Location, dict[int, int]] = {file: {} for file in batches}
    for position, table in enumerate(tables):
        for batch in table.batches:
            positions[batch.file][table.number] = position
    size = sum(part.size for part in batches.values()) + sum(cells.nbytes for cells in extended.values())
    boundaries = _boundaries(graph.vertices, size + graph.vertices * (_VERTEX_BYTES + 8 * len(types)), runner)
    labels = [table.label for table in tables]
    work = _Attachment(graph, labels, types, [*extended], clash == "update", repeats, boundaries, scratch)

    senders = [(work, at, staged, positions[staged.file]) for at, staged in enumerate(batches.values())]
    unmatched = sorted(itertools.chain(*runner.run("Matching vertices", _match, senders)))
    receivers = [(work, at, len(senders)) for at in range(len(boundaries) - 1)]
    matched, without_row = np.sum(runner.run("Merging vertex columns", _merge_range, receivers), axis=0)
    writers = [(work, name) for name in types]
    for written in runner.run("Storing vertex columns", _write_column, writers):
        draft.checksums |= written.checksums
        draft.vertex_columns |= written.vertex_columns

    key_names = (table.key.name for table in tables)
    keys = list(dict.fromkeys("the index" if is_index(name) else name for name in key_names))
    draft.facts["report"] = draft.facts["report"] | {
        "vertex_key": keys if keys[1:] else keys[0],
        "vertex_rows": sum(table.rows for table in tables),
        "matched": int(matched),
        "ends_without_row": int(without_row),
        "rows_without_vertex": sum(part.rows for part in unmatched),
    }
    by_table = itertools.groupby(unmatched, lambda part: part.table)
    return draft, [_warning(tables[at], list(parts)) for at, parts in by_table]


def merging_advice(kind: pa.DataType) -> str:
    first, others = ("sum", ", min or max") if kind in (pa.int64(), pa.float64()) else ("min", " or max")
    return "" if pa.types.is_nested(kind) else f", or join the table with {option('repeats', first)}{others}"


def _final_type(name: str, stored: pa.Array | None, tables: Sequence[StagedTable]) -> pa.DataType:
    """A column of nothing but nulls takes the type of the cells that follow."""
    earlier = pa.nulls(1) if stored is None else stored
    kind = earlier.type
    for example in (table.examples[name] for table in tables if name in table.examples):
        if earlier.null_count == len(earlier) or not example.null_count:
            kind = columns.merged_type(name, earlier, example.type)
            earlier = example if kind == example.type else earlier
    return columns.settled(kind)


def _boundaries(vertices: int, size: int, runner: Runner) -> list[int]:
    count = max(
        -(-size * _COPIES_OF_A_RANGE // runner.memory_budget), min(runner.cpus, size // _MIN_RANGE_BYTES)
    )
    count = max(min(count, vertices), 1)
    return [vertices * at // count for at in range(count + 1)]


def _warning(table: StagedTable, unmatched: list[_Unmatched]) -> str:
    return (
        f"{table.label}: {sum(part.rows for part in unmatched):,} of its {table.rows:,} rows match no "
        f"vertex. The first has the key {unmatched[0].first_key!r}. To make vertices of them, append the "
        f"table as {option('vertices')}"
    )


def _match(
    work: _Attachment, task: int, staged: StagedRows, positions: Mapping[int, int]
) -> list[_Unmatched]:
    """Sends rows to the ranges of their vertices. `positions` maps table numbers into `labels`."""
    batch = read_bucket(staged.file)
    ids, rows = staged.ids() if staged.ids else Keys(work.graph).find_all(batch[KEY]), batch[ROW].to_numpy()
    numbers, places = np.array(sorted(positions.items())).T
    tables = places[numbers.searchsorted(rows >> ROW_BITS)]
    rows = tables << ROW_BITS | rows & (1 << ROW_BITS) - 1

    # Rows without a vertex come before the first range, and are not sent.
    order, starts = bucket_order(np.searchsorted(work.boundaries, ids, "right"), len(work.boundaries))
    sent = batch.drop_columns([ROW]).append_column(ROW, pa.array(rows)).append_column(_ID, pa.array(ids))
    write_buckets(work.scratch.file("matched", task), slice_buckets(sent.take(order), starts[1:]))

    missing = order[: starts[1]]
    found, firsts, counts = np.unique(tables[missing], return_index=True, return_counts=True)
    first_keys = batch[KEY].take(missing[firsts]).to_pylist()
    return list(map(_Unmatched, found.tolist(), rows[missing[firsts]].tolist(), first_keys, counts.tolist()))


def _merge_range(work: _Attachment, number: int, senders: int) -> tuple[int, int]:
    """Returns how many of the range's vertices with edges have a row, and how many have none."""
    batches = [read_bucket(work.scratch.file("matched", task), number) for task in range(senders)]
    rows = _RowsOfRange(work, range(*work.boundaries[number : number + 2]), batches)
    if work.types:
        parts = {name: rows.column(name) for name in work.types}
        write_buckets(work.scratch.file("columns", number), [pa.record_batch(parts)])
    has_row, is_end = np.zeros(len(rows.span), bool), _have_edges(work.graph, rows.span)
    has_row[rows.ids - rows.span.start] = True
    return int(np.count_nonzero(is_end & has_row)), int(np.count_nonzero(is_end & ~has_row))


class _RowsOfRange:
    """The rows that lead to a range of vertices, sorted by vertex, and then in the order of the input."""

    def __init__(self, work: _Attachment, span: range, batches: list[pa.RecordBatch]) -> None:
        self._work, self._batches, self._keys, self.span = work, batches, Keys(work.graph), span
        ids, rows = (np.concatenate([batch[name].to_numpy() for batch in batches]) for name in (_ID, ROW))
        row_of_id = np.full(len(span), -1)
        row_of_id[ids - span.start] = np.arange(len(ids))
        self._order = row_of_id[row_of_id >= 0]
        if has_repeats := len(self._order) < len(ids):
            order = rows.argsort(kind="stable")
            self._order = order[np.sort(ids[order] << 32 | np.arange(len(order))) & 0xFFFFFFFF]
        self.ids, self._tables = ids[self._order], rows[self._order] >> ROW_BITS
        given = [batch[KEY] for batch in batches]
        given = list(map(spelled, given)) if len({keys.type for keys in given}) > 1 else given
        self._given = pa.concat_arrays(given).take(self._order)
        self._turns = self._in_turns() if has_repeats else [np.arange(len(ids))]

    def _in_turns(self) -> list[NDArray[np.int64]]:
        """Without a rule, rows are applied in turns: turn i has the rows from each vertex's i-th table."""
        same_id, same_table = np.diff(self.ids, prepend=-1) == 0, np.diff(self._tables, prepend=-1) == 0
        turns = np.cumsum(same_id & ~same_table & (self._work.repeats is None))
        turns -= np.maximum.accumulate(np.where(same_id, 0, turns))
        if self._work.repeats is None and (again := same_id & same_table).any():
            self._refuse_repeated_keys(np.flatnonzero(again | np.roll(again, -1)))
        return np.split(turns.argsort(kind="stable"), np.bincount(turns).cumsum()[:-1])

    def column(self, name: str) -> pa.Array:
        work, kind, column = self._work, self._work.types[name], None
        if name in work.extended:
            stored = work.graph.vertex_column(name)[self.span.start : self.span.stop]
            column = cells_of([pa.record_batch({name: stored})], name, kind)
        cells = self._cells(name, kind)
        for rows in self._turns:
            values, keys = (array.take(rows) if self._turns[1:] else array for array in (cells, self._given))
            try:
                new = cells_by_id(name, values, keys, self.ids[rows], self._keys, work.repeats, self.span)
            except Disagreement as error:
                label = work.labels[self._tables[rows[error.row]]]
                raise BadInput(f"{label}: {error}{merging_advice(kind)}") from None
            column = new if column is None else self._filled(name, column, new)
        return column

    def _cells(self, name: str, kind: pa.DataType) -> pa.Array:
        return cells_of(self._batches, name, kind).take(self._order)

    def _refuse_repeated_keys(self, rows: NDArray[np.int64]) -> None:
        listed = pa.table({"table": self._tables[rows], "key": shown(self._given.take(rows))})
        counts = listed.group_by(["table", "key"], use_threads=False).aggregate([([], "count_all")])
        for repeat in counts.filter(pc.greater(counts["count_all"], 1))[:1].to_pylist():
            raise repeated_key(self._work.labels[repeat["table"]], repeat["key"])

    def _filled(self, name: str, old: pa.Array, new: pa.Array) -> pa.Array:
        if self._work.overwrites:
            return _coalesced(new, old)
        both = np.flatnonzero(pc.and_(old.is_valid(), new.is_valid()))
        if not pa.types.is_large_list(old.type):
            both = both[differ(encode(old.take(both)), encode(new.take(both)))]
        for at in both[:1]:
            raise BadInput(
                f"the vertex {self._keys.key(self.span[at])!r} already has a value in the column {name!r}: "
                "leave its row out"
            )
        return _coalesced(old, new)


def _coalesced(first: pa.Array, second: pa.Array) -> pa.Array:
    """Arrow's own `coalesce` cannot take UUIDs."""
    rows = np.arange(len(first)) + len(first) * np.asarray(first.is_null())
    return pa.concat_arrays([first, second]).take(rows)


def _have_edges(graph: StoredGraph, span: range) -> NDArray[np.bool_]:
    if graph.facts.get("isolated") == 0:
        return np.ones(len(span), bool)
    slots, found = graph.array(SLOT_OF_ID)[span.start : span.stop], np.zeros(len(span), bool)
    order, boundaries = bucket_order(np.searchsorted(graph.starts[1:-1], slots, "right"), graph.partitions)
    for partition, rows in enumerate(np.split(order, boundaries[1:-1])):
        vertices = slots[rows] - graph.starts[partition]
        for side in graph.sides:
            offsets = graph.array(adjacency_file(partition, side, "offsets"))
            found[rows] |= offsets[vertices] < offsets[vertices + 1]
    return found


def _write_column(work: _Attachment, name: str) -> Draft:
    files = (work.scratch.file("columns", number) for number in range(len(work.boundaries) - 1))
    draft = Draft(work.graph.folder)
    draft.put_vertex_column(name, pa.chunked_array([read_shared(file)[name] for file in files]))
    return draft
