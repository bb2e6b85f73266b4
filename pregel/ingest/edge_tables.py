"""Reads tables that have a row for each edge of a stored graph, and sends the rows to their partitions."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pregel.errors import BadInput
from pregel.graph.building.blocks import Scratch
from pregel.graph.keys import Keys
from pregel.graph.packed import pack
from pregel.graph.spooling import spooled_arrays
from pregel.graph.stored import SLOT_OF_ID, Side, StoredGraph
from pregel.ingest import column_names
from pregel.ingest.edgelist.cells import prefixing_errors
from pregel.ingest.edgelist.kinds import SIDE_PREFIXES
from pregel.ingest.options import IngestOptions
from pregel.ingest.table_batches import ROW, ROW_BITS, NumberedFiles, gathered, numbered
from pregel.ingest.table_keys import with_one_key_type
from pregel.ingest.vertex_keys import KnownKeys, best_spelling
from pregel.ingest.whole_tables import Chunks, WholeTable, read_whole
from pregel.mapreduce.shuffle import read_all_buckets, slice_buckets, write_buckets
from pregel.schema.mentions import option
from pregel.storage import Location

# These columns are added to the table's own, whose names cannot hold a zero byte.
ENDS, _SOURCE, _TARGET = "\0ends", "\0source", "\0target"


class Unmatched(NamedTuple):
    """Some of one table's rows that match no edge."""

    first: int  # the first such row's value in the column `ROW`
    rows: int

    @property
    def table(self) -> int:
        return self.first >> ROW_BITS

    @classmethod
    def among(cls, rows: NDArray[np.int64]) -> list["Unmatched"]:
        rows = np.sort(rows)
        _, firsts, counts = np.unique(rows >> ROW_BITS, return_index=True, return_counts=True)
        return list(map(cls, rows[firsts].tolist(), counts.tolist()))


class TableOfEdges(NamedTuple):
    label: str
    rows: int
    end_names: tuple[str, str]
    column_types: dict[str, pa.DataType]
    keys: Location  # a batch for each chunk, with each row's source and target as given

    def describe(self, row: int) -> str:
        keys = read_all_buckets(self.keys)
        source, target = (end[row & (1 << ROW_BITS) - 1].as_py() for end in keys.columns)
        return f"from {source!r:.80} to {target!r:.80}"


class Shuffled(NamedTuple):
    tables: dict[int, TableOfEdges]  # by the number of the file. Those without rows are left out.
    sides: list[dict[Side, Location]]  # A file has a bucket for each partition, sorted by `ENDS`.
    unknown: list[Unmatched]  # the rows with an end that is no vertex


def shuffle_tables(
    files: NumberedFiles, graph: StoredGraph, options: IngestOptions, scratch: Scratch, budget: int
) -> Shuffled:
    """Sends each row to the partitions of both its ends."""
    shuffled, ends = Shuffled({}, [], []), KnownKeys(graph.folder)

    def rows() -> Iterator[pa.RecordBatch]:
        for number, file in files.items():
            # A folder from Spark may have files without rows among others.
            if (table := read_whole(file, options, ends, scratch, budget)).rows:
                shuffled.tables[number], cells = _read(table, number, options, ends, scratch)
                yield from numbered(cells, number)

    for at, batch in enumerate(gathered(rows(), budget)):
        sources, targets = (_slots(batch[end], ends.keys, graph) for end in (_SOURCE, _TARGET))
        is_known = (sources >= 0) & (targets >= 0)
        shuffled.unknown.extend(Unmatched.among(batch[ROW].to_numpy()[~is_known]))
        known, sources, targets = np.flatnonzero(is_known), sources[is_known], targets[is_known]
        forward, backward = pack(sources, targets), pack(targets, sources)
        copies: dict[Side, tuple[NDArray[np.int64], NDArray[np.int64]]]
        if graph.directed:
            copies = {"out": (forward, known), "in": (backward, known)}
        else:
            is_mirrored = sources != targets  # A loop is stored once.
            copies = {"out": (np.r_[forward, backward[is_mirrored]], np.r_[known, known[is_mirrored]])}
        shuffled.sides.append({side: scratch.file(side, f"{min(files)}-{at}") for side in copies})
        for side, (edges, picked) in copies.items():
            order = edges.argsort()
            sent = batch.drop_columns([_SOURCE, _TARGET]).take(picked[order])
            sent = sent.append_column(ENDS, pa.array(edges[order]))
            boundaries = (edges[order] >> 32).searchsorted(graph.starts)
            write_buckets(shuffled.sides[-1][side], slice_buckets(sent, boundaries))
    return shuffled


def _read(
    table: WholeTable, number: int, options: IngestOptions, ends: KnownKeys, scratch: Scratch
) -> tuple[TableOfEdges, dict[str, Chunks]]:
    """Also returns the table's columns, and its ends as the graph spells them."""
    with prefixing_errors(table.label):
        end_names = _end_names(table.names, options)
    others = [
        name for name in table.names if name and name not in end_names and not column_names.is_index(name)
    ]
    cells = {name: table.column(name) for name in others}
    types = {name: chunks[0].type for name, chunks in cells.items()}
    keys = [with_one_key_type(table.keys(name), scratch.folder) for name in end_names]
    given = (pa.record_batch(list(pair), ["source", "target"]) for pair in zip(*keys, strict=True))
    write_buckets(file := scratch.file("ends", number), given)
    for end, chunks, side in zip((_SOURCE, _TARGET), keys, SIDE_PREFIXES, strict=True):
        sample = pa.concat_arrays([chunk[: -(-len(chunk) // len(chunks))] for chunk in chunks]).unique()
        spelled = best_spelling(sample, ["", side] if options.bipartite else [""], ends)
        cells[end] = spooled_arrays(map(spelled, chunks), scratch.folder)
    return TableOfEdges(table.label, table.rows, end_names, types, file), cells


def _end_names(names: list[str], options: IngestOptions) -> tuple[str, str]:
    """Those that the user names, else `source` and `target`, else the graph's own, else a known pair."""
    earlier = options.inherited.ends and options.inherited.ends.names
    folded = {name.strip().casefold() for name in names}
    usual = [
        pair for pair in (("source", "target"), earlier) if pair and {*map(str.casefold, pair)} <= folded
    ]
    pairs = column_names.named_pairs(names)
    if wanted := options.columns or next(iter(usual), None):
        source, target = (column_names.find_column(names, name, "columns") for name in wanted)
    elif pairs and not any(other.rank == pairs[0].rank for other in pairs[1:]):
        source, target = pairs[0].pair
    else:
        raise BadInput(
            f"it needs the columns source and target, and has {', '.join(map(repr, names[:20]))}: "
            f"name an edge's two ends with {option('columns')}"
        )
    if source == target:
        raise BadInput(f"the column {names[source]!r} cannot be both ends: name two with {option('columns')}")
    return names[source], names[target]


def _slots(given: pa.Array, keys: Keys, graph: StoredGraph) -> NDArray[np.int64]:
    """The slot of each key's vertex, or -1. A key is looked up once, however many edges it has."""
    encoded = pc.dictionary_encode(given)
    ids = keys.find_all(encoded.dictionary)
    slots = np.full(len(ids), -1, np.int64)
    slots[ids >= 0] = graph.array(SLOT_OF_ID)[ids[ids >= 0]]
    return slots.take(np.asarray(encoded.indices, np.intp))
