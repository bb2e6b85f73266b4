"""Reads tables that have a row for each edge of a stored graph, and sends the rows to their partitions."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pregel.errors import BadInput
from pregel.graph.building.blocks import Scratch
from pregel.graph.keys import Keys
from pregel.graph.packed import pack
from pregel.graph.stored import SLOT_OF_ID, Side, StoredGraph
from pregel.ingest import column_names
from pregel.ingest.edgelist.kinds import SIDE_PREFIXES
from pregel.ingest.options import IngestOptions
from pregel.ingest.vertex_keys import KnownEnds, best_spelling
from pregel.ingest.whole_tables import TextTable, read_whole
from pregel.mapreduce.input_files import InputFile
from pregel.mapreduce.shuffle import read_bucket, slice_buckets, write_buckets
from pregel.storage import Location

# These stand beside the table's own columns, whose names cannot hold a zero byte.
ENDS, ROW = "\0ends", "\0row"


class Unmatched(NamedTuple):
    """Those of a table's rows that match no edge."""

    rows: int
    first: int | None

    @classmethod
    def of(cls, rows: NDArray[np.int64]) -> "Unmatched":
        return cls(len(rows), int(rows.min()) if len(rows) else None)


class ShuffledTable(NamedTuple):
    label: str
    rows: int
    end_names: tuple[str, str]
    column_types: dict[str, pa.DataType]
    sides: dict[Side, Location]  # A file has a bucket for each partition, sorted by `ENDS` and then `ROW`.
    keys: Location  # each row's source and target, as given
    unknown: Unmatched  # the rows with an end that is no vertex

    def describe(self, row: int) -> str:
        source, target = (keys[row].as_py() for keys in read_bucket(self.keys).columns)
        return f"from {source!r:.80} to {target!r:.80}"


def shuffle_table(
    opened: TextTable | InputFile,
    number: int,
    graph: StoredGraph,
    options: IngestOptions,
    scratch: Scratch,
    budget: int,
) -> ShuffledTable | None:
    """Sends each row to the partitions of both its ends. Returns None if the file has no rows."""
    table = read_whole(opened, options, KnownEnds(graph.folder), scratch, budget)
    names = list(table.cells)
    if not names or not len(table.cells[names[0]]):  # A folder from Spark may have such files among others.
        return None
    try:
        end_names = _end_names(names, options)
    except BadInput as error:
        raise BadInput(f"{table.label}: {error}") from None
    others = [name for name in names if name and name not in end_names and not column_names.is_index(name)]
    cells = {name: table.column(name) for name in others}
    keys = list(map(table.keys, end_names))
    scratch.write("keys", number, source=keys[0], target=keys[1])

    prefixes = [["", side] if options.bipartite else [""] for side in SIDE_PREFIXES]
    sources, targets = (_slots(*end, graph, scratch) for end in zip(keys, prefixes, strict=True))
    is_known = (sources >= 0) & (targets >= 0)
    rows, sources, targets = np.flatnonzero(is_known), sources[is_known], targets[is_known]
    forward, backward = pack(sources, targets), pack(targets, sources)
    copies: dict[Side, tuple[NDArray[np.int64], NDArray[np.int64]]]
    if graph.directed:
        copies = {"out": (forward, rows), "in": (backward, rows)}
    else:
        is_mirrored = sources != targets  # A loop is stored once.
        copies = {"out": (np.r_[forward, backward[is_mirrored]], np.r_[rows, rows[is_mirrored]])}
    for side, (ends, own) in copies.items():
        order = np.lexsort((own, ends))
        ends, own = ends[order], own[order]
        batch = pa.record_batch({ENDS: ends, ROW: own} | {name: cells[name].take(own) for name in others})
        write_buckets(
            scratch.file(side, number), slice_buckets(batch, (ends >> 32).searchsorted(graph.starts))
        )
    return ShuffledTable(
        table.label,
        len(is_known),
        end_names,
        {name: column.type for name, column in cells.items()},
        {side: scratch.file(side, number) for side in copies},
        scratch.file("keys", number),
        Unmatched.of(np.flatnonzero(~is_known)),
    )


def _end_names(names: list[str], options: IngestOptions) -> tuple[str, str]:
    """Those that the user names, else `source` and `target`, else the graph's own, else a known pair."""
    earlier = options.inherited.ends and options.inherited.ends.names
    folded = {name.strip().casefold() for name in names}
    usual = [
        pair for pair in (("source", "target"), earlier) if pair and {*map(str.casefold, pair)} <= folded
    ]
    pairs = column_names.named_pairs(names)
    if wanted := options.columns or next(iter(usual), None):
        source, target = (column_names.find_column(names, name, "--columns") for name in wanted)
    elif pairs and not any(other.doubt == pairs[0].doubt for other in pairs[1:]):
        source, target = pairs[0].pair
    else:
        raise BadInput(
            f"it needs the columns source and target, and has {', '.join(map(repr, names[:20]))}: "
            "name an edge's two ends with --columns"
        )
    if source == target:
        raise BadInput(f"the column {names[source]!r} cannot be both ends: name two with --columns")
    return names[source], names[target]


def _slots(keys: pa.Array, prefixes: list[str], graph: StoredGraph, scratch: Scratch) -> NDArray[np.int64]:
    """The slot of each key's vertex, or -1. A key is looked up once, however many edges it has."""
    encoded = pc.dictionary_encode(keys)
    ids = Keys(graph).find_all(best_spelling(encoded.dictionary, prefixes, KnownEnds(graph.folder), scratch))
    slots = np.full(len(ids), -1, np.int64)
    slots[ids >= 0] = graph.array(SLOT_OF_ID)[ids[ids >= 0]]
    return slots.take(np.asarray(encoded.indices, np.intp))
