"""Writes rows as Parquet parts. Those of a result are each written by a task on Ray or by a thread."""

import contextlib
import itertools
import math
from collections.abc import Iterable, Iterator
from typing import Any, Protocol

import pyarrow as pa
import pyarrow.parquet as pq

from pregel import cluster, storage
from pregel.errors import PregelError
from pregel.jobs import engine_choice
from pregel.jobs.parts_folder import PartsFolder
from pregel.mapreduce.runner import Runner
from pregel.process.listener import Listener
from pregel.settings import Settings
from pregel.storage import Location

# A task holds one row group at a time. Wide rows make smaller groups, and so smaller parts.
GROUP_ROWS, GROUP_BYTES, GROUPS_IN_PART = 1 << 17, 1 << 24, 8
_SAMPLE_ROWS = 1024


class Rows(Protocol):
    def __len__(self) -> int: ...
    def page(self, offset: int, limit: int) -> pa.Table: ...


def save(rows: Rows, folder: Location, settings: Settings, workers: int) -> None:
    """The parts have the rows in order. There is one at least for each of the job's workers."""
    sample = rows.page(0, _SAMPLE_ROWS)
    group_rows = min(GROUP_ROWS, GROUP_BYTES * len(sample) // max(sample.nbytes, 1)) or 1
    count = max(math.ceil(len(rows) / (group_rows * GROUPS_IN_PART)), min(workers, len(rows)), 1)
    ends = itertools.pairwise(len(rows) * at // count for at in range(count + 1))
    try:
        with PartsFolder(folder, count) as draft, _runner(settings, count, draft.marker) as runner:
            tasks = [
                (rows, range(first, end, group_rows), sample.schema, file)
                for (first, end), file in zip(ends, draft.parts, strict=True)
            ]
            runner.run("Writing parts", _write_part, tasks)
    except OSError as error:
        raise PregelError(f"cannot write {folder}: {error.strerror or error}") from error


def save_stream(schema: pa.Schema, batches: Iterable[pa.RecordBatch], folder: Location) -> None:
    """Writes one part after another. Even no rows make a part, which tells readers the columns."""
    groups, options = _row_groups(schema, batches), _writer_options(schema)
    try:
        with PartsFolder(folder, 0) as draft:
            first: pa.Table | None = next(groups, schema.empty_table())
            while first is not None:
                with (
                    storage.writing(draft.add_part()) as sink,
                    pq.ParquetWriter(sink, schema, **options) as writer,
                ):
                    for group in itertools.chain([first], itertools.islice(groups, GROUPS_IN_PART - 1)):
                        writer.write_table(group)
                first = next(groups, None)
    except OSError as error:
        raise PregelError(f"cannot write {folder}: {error.strerror or error}") from error


def _row_groups(schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    held, rows, size = [], 0, 0
    for batch in batches:
        for first in range(0, len(batch), GROUP_ROWS):
            held.append(batch[first : first + GROUP_ROWS])
            rows, size = rows + len(held[-1]), size + held[-1].nbytes
            if rows >= GROUP_ROWS or size >= GROUP_BYTES:
                yield pa.Table.from_batches(held, schema)
                held, rows, size = [], 0, 0
    if held:
        yield pa.Table.from_batches(held, schema)


@contextlib.contextmanager
def _runner(settings: Settings, parts: int, marker: Location) -> Iterator[Runner]:
    """Threads write a server's result, a lone part, and a folder that some node of the cluster cannot see."""
    listener = Listener()
    if parts > 1 and not settings.url and engine_choice.choose(settings, {}, is_brief=True) == "ray":
        with contextlib.closing(cluster.Connection(settings.ray_address)) as connection:
            connection.wait(listener)
            runner = Runner(settings.model_copy(update={"engine": "ray"}), listener)
            if connection.is_private or not runner.unseen([marker]):
                yield runner
                return
    yield Runner(settings.model_copy(update={"engine": "inline"}), listener, threaded=True)


def _write_part(rows: Rows, group_starts: range, schema: pa.Schema, file: Location) -> None:
    with storage.writing(file) as sink, pq.ParquetWriter(sink, schema, **_writer_options(schema)) as writer:
        for first in group_starts:
            writer.write_table(rows.page(first, min(group_starts.step, group_starts.stop - first)))


def _writer_options(schema: pa.Schema) -> dict[str, Any]:
    """With Arrow's defaults, most of the time would go into what makes no part smaller.

    Most columns have too many values for a dictionary. UUIDs do not compress, and their least and greatest
    tell a reader nothing unless the rows are sorted by them.
    """
    pq.write_metadata(schema, footer := pa.BufferOutputStream())
    leaves = pq.read_metadata(pa.BufferReader(footer.getvalue())).schema
    others = [leaf.path for leaf in leaves if leaf.logical_type.type != "UUID"]
    return {
        "use_dictionary": False,
        "compression": dict.fromkeys(others, "snappy"),
        "write_statistics": ["vertex", *others],
        "write_batch_size": 1 << 14,
    }
