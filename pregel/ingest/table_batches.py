"""Gathers small files of tables into tasks, and their rows into batches, so that a file costs little."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import pyarrow as pa

from pregel.graph import columns
from pregel.ingest.whole_tables import Chunks, TextTable
from pregel.mapreduce.input_files import InputFile
from pregel.mapreduce.runner import Runner

# This column is added to a table's own, whose names cannot hold a zero byte. Its high bits number the file,
# and its low `ROW_BITS` the row, so it rises in the order of the input.
ROW = "\0row"
ROW_BITS = 40

_TASKS_PER_CPU = 2
_MIN_TASK_BYTES = 1 << 16
_COPIES_OF_A_BATCH = 16  # Matching and sorting take several times what a batch of narrow rows does.

NumberedFiles = Mapping[int, TextTable | InputFile]


def in_tasks(files: NumberedFiles, runner: Runner) -> list[NumberedFiles]:
    """Groups consecutive files into enough tasks for every CPU. A large file has a task of its own."""
    sizes = {at: (table.file if isinstance(table, TextTable) else table).size for at, table in files.items()}
    even_share = sum(sizes.values()) // (runner.cpus * _TASKS_PER_CPU)
    most = min(max(even_share, _MIN_TASK_BYTES), runner.memory_budget // _COPIES_OF_A_BATCH)
    tasks, filled = list[dict[int, TextTable | InputFile]](), 0
    for at, file in files.items():
        if not tasks or filled + sizes[at] > most:
            tasks.append({})
            filled = 0
        tasks[-1][at], filled = file, filled + sizes[at]
    return [*tasks]


def numbered(cells: Mapping[str, Chunks], file: int) -> Iterator[pa.RecordBatch]:
    """A batch for each chunk of a file's columns, with `ROW` added."""
    first = file << ROW_BITS
    for chunk in zip(*cells.values(), strict=True):
        end = first + len(chunk[0])
        yield pa.record_batch([*chunk, np.arange(first, end)], [*cells, ROW])
        first = end


def gathered(batches: Iterable[pa.RecordBatch], memory_budget: int) -> Iterator[pa.RecordBatch]:
    """The same rows in fewer batches. Those with equal columns are joined, and keep their order."""
    waiting, size = dict[pa.Schema, list[pa.RecordBatch]](), 0
    for batch in batches:
        if size + batch.nbytes > memory_budget // _COPIES_OF_A_BATCH:
            yield from map(_joined, waiting.values())
            waiting, size = {}, 0
        waiting.setdefault(batch.schema, []).append(batch)
        size += batch.nbytes
    yield from map(_joined, waiting.values())


def cells_of(batches: Iterable[pa.RecordBatch], name: str, kind: pa.DataType) -> pa.Array:
    """A column of all the batches, in one type. A batch that lacks it gives nulls."""
    parts = [
        columns.widen(name, batch[name], kind)
        if name in batch.schema.names and batch[name].null_count < len(batch)
        else pa.nulls(len(batch), kind)
        for batch in batches
    ]
    return pa.concat_arrays(parts)


def _joined(batches: list[pa.RecordBatch]) -> pa.RecordBatch:
    return pa.concat_batches(batches) if batches[1:] else batches[0]
