"""Builds a graph from tables of records, and reports which values linked them."""

import functools
import itertools
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pregel.errors import BadInput
from pregel.graph.building import linking
from pregel.graph.building.blocks import Scratch
from pregel.graph.building.linking import Sharing, SpilledRecords
from pregel.graph.building.ranking import ranked, shared_ids, sortable
from pregel.graph.building.runs import write_run
from pregel.graph.key_encoding import decode
from pregel.graph.key_spelling import shown
from pregel.graph.key_types import INTEGER, TEXT, key_type, plural
from pregel.ingest.edgelist.converted import ConvertedFile
from pregel.ingest.edgelist.wide_keys import cast_keys
from pregel.ingest.folders import Files
from pregel.ingest.options import IngestOptions, Inherited
from pregel.ingest.record_layout import Types
from pregel.ingest.records.reading import ReadRecords, read_records
from pregel.ingest.records.tables import RecordList
from pregel.ingest.vertex_keys import KnownKeys
from pregel.ingest.vertex_tables import KEY, StagedTable, read_tables
from pregel.mapreduce.runner import Runner
from pregel.mapreduce.shuffle import expect_files, read_bucket
from pregel.storage import Location

_SHOWN_CHARACTERS = 200
_MAX_WARNINGS = 10
_IDS_AT_ONCE = 1 << 20
_SHUFFLED_BYTES_PER_VALUE = 32  # with a key of 16 bytes


def vertex_options(options: IngestOptions) -> IngestOptions:
    """The options for a table of vertices. Beside records, it may or may not name its keys as they do."""
    if not options.link_by:
        return options
    return options.model_copy(update={"key": None, "link_by": None, "inherited": Inherited(key=options.key)})


def build_from_records(
    sources: Sequence[RecordList],
    vertices: Files,
    options: IngestOptions,
    runner: Runner,
    scratch: Scratch,
    folder: Location,
) -> list[StagedTable]:
    """Seals a graph that has every vertex, and returns the tables whose columns it is to get."""
    values = sum(source.estimated_edges() for source in sources)
    expect_files(scratch.folder, values * _SHUFFLED_BYTES_PER_VALUE)
    buckets = linking.bucket_count(values, runner.memory_budget)
    read = read_records(sources, Types(), buckets, runner, scratch)
    key_files = [block.keys.file for block in read.blocks]
    ends = KnownKeys(blocks=key_files, block_type=read.types.key, of_records=True)
    tables = read_tables(vertices, vertex_options(options), ends, runner, scratch)
    staged = {batch.file: batch for table in tables for batch in table.batches}
    if read.types.key == INTEGER and any(batch.key_type != INTEGER for batch in staged.values()):
        linking.discard_records(scratch, read.blocks)
        read = read_records(read.sources, read.types._replace(key=TEXT), buckets, runner, scratch)
    tasks = [(scratch, file, read.types.key) for file in staged]
    blocks = [*read.blocks, *runner.run("Sorting vertices", _spill_vertices, tasks)]
    firsts = [0, *itertools.accumulate(block.keys.items for block in blocks)][len(read.blocks) :]
    draft, sharing = linking.link_records(
        runner, scratch, blocks, buckets, read.types.key, options.max_shared, folder
    )
    if tables and not runner.run("Comparing keys", _have_a_common_id, [(scratch, firsts[0])])[0]:
        raise BadInput(
            f"{tables[0].label} matches no vertex: none of the records' keys is in its column "
            f"{tables[0].key.name!r}"
        )
    for file, first in zip(list(staged), firsts, strict=False):
        staged[file] = staged[file]._replace(ids=functools.partial(_ids_of_rows, scratch, file, first))
    tables = [table._replace(batches=[staged[batch.file] for batch in table.batches]) for table in tables]
    layout = sources[0].layout
    key, links = "+".join(layout.key), list(map("+".join, layout.links))
    draft.facts["reading"] = {"key": tables[-1].key.name if tables else key, "link_by": links}
    draft.facts["report"] = _report(read, key, links, sharing, options.max_shared)
    draft.seal()
    return tables


def _spill_vertices(scratch: Scratch, file: Location, kind: pa.DataType) -> SpilledRecords:
    """Spills the keys of some rows of vertices, as records without values, and keeps each row's rank."""
    keys, ranks = ranked(sortable(cast_keys(read_bucket(file)[KEY], kind)))
    scratch.write("rows", file.name, rank=ranks)
    return SpilledRecords(file.name, write_run(scratch.file("run", file.name), keys), [])


def _ids_of_rows(scratch: Scratch, file: Location, first: int) -> NDArray[np.int64]:
    return shared_ids(scratch)[first:].take(scratch.read("rows", file.name)["rank"]).astype(np.int64)


def _have_a_common_id(scratch: Scratch, boundary: int) -> bool:
    """The table of ids has the records' before the boundary, and those of the tables of vertices after it."""
    ids = shared_ids(scratch)
    has_row = np.zeros(int(ids.max()) + 1, bool)
    for first in range(boundary, len(ids), _IDS_AT_ONCE):
        has_row[ids[first : first + _IDS_AT_ONCE]] = True
    records = (ids[first : min(first + _IDS_AT_ONCE, boundary)] for first in range(0, boundary, _IDS_AT_ONCE))
    return any(has_row[part].any() for part in records)


def _report(
    read: ReadRecords, key: str, links: list[str], sharing: Mapping[int, Sharing], max_shared: int | None
) -> dict[str, Any]:
    commonest: list[dict[str, Any]] = [
        {"column": links[column], "value": _shown(value, read.types.values[column]), "records": records}
        for column, found in sharing.items()
        for records, value in found.commonest
    ]
    commonest.sort(key=lambda entry: -entry["records"])
    counts = sum(read.counts, Counter[str]())
    formats = [
        *dict.fromkeys(s.file.format if isinstance(s.file, ConvertedFile) else s.format for s in read.sources)
    ]
    warnings = [
        f"{source.label}: {warning}"
        for source, counted in zip(read.sources, read.counts, strict=True)
        for warning in source.final_warnings(counted)
    ]
    if len(warnings) > _MAX_WARNINGS:
        warnings[_MAX_WARNINGS:] = [f"and {len(warnings) - _MAX_WARNINGS:,} more warnings"]
    warnings += [f"the column {link!r} has no values" for at, link in enumerate(links) if at not in sharing]
    passed_over = sum(found.passed_over for found in sharing.values())
    return {
        "format": formats if formats[1:] else formats[0],
        "files": len(read.sources),
        "key": key,
        "link_by": links,
        "keys": plural(read.types.key),
        "rows": counts["rows"],
        **({"repeated_headers": counts["repeated_headers"]} if counts["repeated_headers"] else {}),
        "shared_values": sum(found.shared for found in sharing.values()),
        **({"max_shared": max_shared, "values_passed_over": passed_over} if max_shared else {}),
        "commonest_values": commonest[: linking.COMMONEST],
        "warnings": warnings,
    }


def _shown(encoded: Any, kind: pa.DataType) -> int | str:
    value: int | str = shown(decode(pa.array([encoded], key_type(pa.scalar(encoded).type)), kind))[0].as_py()
    return (
        f"{value[:_SHOWN_CHARACTERS]}..." if isinstance(value, str) and value[_SHOWN_CHARACTERS:] else value
    )
