"""Writes and seals a result, on all of a worker's threads."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from pregel import storage
from pregel.engine.master.compute import jsonable
from pregel.engine.plan import parameter_file
from pregel.engine.protocol import Assignment, Summary
from pregel.engine.results.columns import Column, from_arrow
from pregel.engine.results.ordering import Sorters, sorted_ids
from pregel.engine.results.stored import FORMAT, ORDER, column_file
from pregel.engine.results.tables import write_tables
from pregel.engine.table_files import Runs
from pregel.engine.threads import ThreadPool
from pregel.errors import JobFailed
from pregel.graph.keys import Keys
from pregel.graph.stored import StoredGraph
from pregel.mapreduce.shuffle import read_bucket, write_buckets
from pregel.program.code import failure
from pregel.program.declaration import check_columns
from pregel.storage import Location


class _Rows:
    """The result as a program's `summarize` sees it. It gets copies, which it may change."""

    def __init__(self, columns: dict[str, Column], keys: Keys) -> None:
        self._columns, self._keys = columns, keys
        self.warnings: list[str] = []

    def __getitem__(self, column: str) -> Any:
        own = self._columns[column]
        if not own.holds_lists:
            return np.ma.array(own.values, mask=own.null, copy=True)
        offsets = own.to_arrow().offsets.to_numpy()
        if np.ptp(np.diff(offsets)) == 0 and offsets[-1] == len(own.values) and not own.null.any():
            return np.ma.array(own.values.reshape(len(own.null), offsets[1]), mask=False, copy=True)
        return np.ma.array(own.to_arrow().to_numpy(zero_copy_only=False), mask=own.null)

    def key(self, id: int) -> int | str:
        return self._keys.key(int(id))

    def warn(self, text: str) -> None:
        self.warnings.append(str(text))


def write_result(
    folder: Location,
    graph: StoredGraph,
    assignment: Assignment,
    program: Any,
    columns: dict[str, Column],
    pool: ThreadPool,
    others: Sorters,
    runs: Runs,
) -> Summary:
    keys, declaration = Keys(graph), assignment.code.declaration
    check_columns(list(columns), declaration.order_by, [name for name, own in columns.items() if own.nested])
    for name, column in columns.items():
        if column.holds_ids and (largest := column.values.max(initial=-1)) >= len(keys):
            raise JobFailed(f"the column {name} holds {largest}, which is no vertex's id")

    rows, columns = _Rows(columns, keys), columns | _labels(assignment, columns)

    def summarize() -> Any:
        try:
            return jsonable(program.summarize(rows))
        except Exception as error:
            raise failure(assignment.code.name, "summarize", error) from None

    tasks: list[Callable[[], Any]] = [
        functools.partial(_write_column, folder / column_file(position), column)
        for position, column in enumerate(columns.values())
    ]
    if declaration.order_by:
        others = others if len(keys) >= assignment.tuning.shared_sort_rows else ()
        order = sorted_ids(columns, declaration.order_by, len(keys), pool, others)
        tasks.append(functools.partial(_write_order, folder / ORDER, order))
    tasks = [summarize, *tasks, functools.partial(keys.link_into, folder)]
    summary, *written = pool.map(lambda task: task(), tasks)

    checksums, tables = write_tables(folder, assignment, runs)
    checksums |= {name: checksum for part in written for name, checksum in part.items()}
    facts = {
        "rows": len(keys),
        "columns": ["vertex", *columns],
        "vertex_columns": [name for name, column in columns.items() if column.holds_ids],
    }
    storage.seal(folder, FORMAT, checksums, facts | ({"tables": tables} if tables else {}))
    return Summary(dict(summary), rows.warnings, {name: own["starts"][-1] for name, own in tables.items()})


def _labels(assignment: Assignment, columns: dict[str, Column]) -> dict[str, Column]:
    """A program knows a label by the first vertex that has it. The column that it names shows the labels."""
    shown = {}
    for name, parameter in assignment.code.declaration.parameters.items():
        column, file = (parameter.metadata or {}).get("labels"), parameter_file(assignment.scratch, name)
        if column in columns and file.exists():
            shown[column] = from_arrow(read_bucket(file)["labels"].take(columns[column].to_arrow()), False)
    return shown


def _write_column(file: Location, column: Column) -> storage.Checksums:
    if column.values.dtype == np.int64 and column.inferred is None:
        reach = max(-int(column.values.min()), int(column.values.max()) + 1)
        column = Column(column.values.astype(np.min_scalar_type(-reach)), column.null)
    write_buckets(file, [pa.RecordBatch.from_arrays([column.to_arrow()], ["values"])])
    return storage.sync(file)


def _write_order(file: Location, order: Any) -> storage.Checksums:
    storage.save_array(file, order)
    return storage.sync(file)
