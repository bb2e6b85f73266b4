"""Turns the rows of a `Table` into Arrow batches, and merges the threads' sorted runs into the result."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pregel import storage
from pregel.compiler.memory import Cells
from pregel.engine.memory import MemoryBudget
from pregel.engine.protocol import Assignment
from pregel.engine.results.columns import Column, are_integers, typed_columns
from pregel.engine.table_files import Runs, TableFiles, new_table_file
from pregel.engine.threads import ThreadPool
from pregel.errors import JobFailed
from pregel.mapreduce.shuffle import read_bucket, write_buckets
from pregel.program.values import Layout, VertexId
from pregel.storage import Location

POSITION = "_position"  # the last column of a run's file; no field of a named tuple can have this name


def write_run_file(
    assignment: Assignment,
    vertices: int,
    budget: MemoryBudget,
    name: str,
    rows: NDArray[np.int64],
    positions: NDArray[np.int64],
) -> storage.Checksums:
    """Writes the rows that one thread has logged."""
    batch = _batch(name, rows, assignment.code.declaration.tables[name].layout, vertices, budget)
    file = new_table_file(assignment.scratch)
    write_buckets(file, [batch.append_column(POSITION, Column(positions, np.zeros(0, bool)).to_arrow())])
    return storage.sync(file)


def _batch(
    name: str, rows: NDArray[np.int64], layout: Layout, vertices: int, budget: MemoryBudget
) -> pa.RecordBatch:
    """A column of `int | float` stays floats, until the finished table shows whether all are integers."""
    wide = dataclasses.replace(
        layout, fields=tuple(dataclasses.replace(field, narrows=False) for field in layout.fields)
    )
    present = np.column_stack([rows, np.ones(len(rows), np.int64)])
    columns = typed_columns(present, wide, np.arange(len(rows), dtype=np.uint32), ThreadPool(1), budget)
    word = 0
    for (title, column), field in zip(columns.items(), layout.fields, strict=True):
        where = f"the column {title} of the table {name}"
        if column.holds_ids and (largest := column.values.max(initial=-1)) >= vertices:
            raise JobFailed(f"{where} holds {largest}, which is no vertex's id")
        if field.nested:
            ends = (rows[:, word + 1] * ~column.null).cumsum()
            if (column.values[ends[ends > 0] - 1] >= 0).any():
                raise JobFailed(f"{where} holds an array of arrays that does not end in -1")
        word += field.width
    return pa.record_batch({title: column.widened().to_arrow() for title, column in columns.items()})


def write_tables(
    folder: Location, assignment: Assignment, runs: Runs
) -> tuple[storage.Checksums, dict[str, Any]]:
    """Returns the checksums of the new files, and for each table the facts that `StoredTable` reads."""
    files, facts = TableFiles(assignment.scratch, runs), {}
    checksums: storage.Checksums = {}
    declaration = assignment.code.declaration
    idle = declaration.idle_members(assignment.arguments)
    for number, (name, table) in enumerate(declaration.tables.items()):
        if name in idle and not runs[name]:
            continue
        file = folder / f"table-{number:04d}.arrow"
        batches = _merged([_batches(files, run) for run in runs[name]])
        facts[name] = _write_table(file, table.layout, batches)
        checksums |= storage.sync(file)
    return checksums, facts


def _write_table(file: Location, layout: Layout, batches: Iterator[pa.RecordBatch]) -> dict[str, Any]:
    starts, integers = [0], [name for name, field in layout.columns.items() if field.narrows]

    def counted() -> Iterator[pa.RecordBatch]:
        for batch in batches:
            starts.append(starts[-1] + len(batch))
            integers[:] = [name for name in integers if are_integers(pc.drop_null(batch[name]).to_numpy())]
            yield batch
        if len(starts) == 1:  # The file needs a batch for its schema.
            yield _batch("", Cells(layout, 1).words, layout, 1, MemoryBudget(1 << 20)).slice(0, 0)

    write_buckets(file, counted())
    ids = [name for name, field in layout.columns.items() if field.kind is VertexId]
    return {"file": file.name, "starts": starts, "vertex_columns": ids, "whole_columns": integers}


def _batches(files: TableFiles, run: storage.Checksums) -> Iterator[pa.RecordBatch]:
    return (read_bucket(files.file(name)) for name in run)


def _merged(runs: list[Iterator[pa.RecordBatch]]) -> Iterator[pa.RecordBatch]:
    """Holds one batch of each run, and in each round takes all rows up to where the first of those ends."""
    heads = {run: next(run) for run in runs}
    while heads:
        bound, parts = min(head[POSITION][-1].as_py() for head in heads.values()), []
        for run, head in list(heads.items()):
            count = int(head[POSITION].to_numpy().searchsorted(bound, "right"))
            parts.append(head.slice(0, count))
            heads[run] = head.slice(count) if count < len(head) else next(run, None)
            if heads[run] is None:
                del heads[run]
        rows = pa.Table.from_batches(parts)
        order = rows[POSITION].to_numpy().argsort(kind="stable")
        yield from rows.drop_columns(POSITION).take(order).combine_chunks().to_batches()
