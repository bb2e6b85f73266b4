"""Writes and seals a result. The workers that made the ranges of a large one also share its sorting."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pregel import storage
from pregel.engine.master.compute import jsonable
from pregel.engine.plan import parameter_file
from pregel.engine.protocol import Assignment, Summary
from pregel.engine.results.columns import Column, from_arrow, narrowest_type
from pregel.engine.results.ordering import sort_range, sorted_ids, splitters
from pregel.engine.results.stored import FORMAT, ORDER, column_file
from pregel.engine.results.tables import write_tables
from pregel.engine.table_files import Runs
from pregel.engine.threads import ThreadPool
from pregel.graph.keys import KEYS, Keys
from pregel.graph.spooling import concatenated
from pregel.graph.stored import StoredGraph
from pregel.mapreduce.shuffle import read_bucket, read_shared, write_buckets
from pregel.program.code import failure
from pregel.program.declaration import check_columns
from pregel.storage import Location


class _Rows:
    """The result as a program's `summarize` sees it. It gets copies, which it may change."""

    def __init__(self, columns: dict[str, Column], keys: Keys) -> None:
        self._columns, self._keys = columns, keys
        self.warnings: list[str] = []

    def __getitem__(self, column: str) -> Any:
        cells = self._columns[column]
        if not cells.holds_lists:
            values = cells.widened().values
            return np.ma.array(values.copy() if values is cells.values else values, mask=cells.null.copy())
        offsets = cells.to_arrow().offsets.to_numpy()
        if np.ptp(np.diff(offsets)) == 0 and offsets[-1] == len(cells.values) and not cells.null.any():
            return np.ma.array(cells.values.reshape(len(cells.null), offsets[1]), mask=False, copy=True)
        return np.ma.array(cells.to_arrow().to_numpy(zero_copy_only=False), mask=cells.null)

    def key(self, id: int) -> int | str:
        return self._keys.key(int(id))

    def warn(self, text: str) -> None:
        self.warnings.append(str(text))


class SortTask(NamedTuple):
    """A range of a large result's sorted rows, which one worker finds in the columns' files and sorts."""

    files: dict[str, Location]
    order_by: Sequence[str]
    rows: int
    ends: tuple[int | None, int | None] = None, None

    def cells(self) -> dict[str, pa.Array]:
        return {name: read_shared(file).column(0) for name, file in self.files.items()}

    def run(self, pool: ThreadPool) -> NDArray[np.uint32]:
        return sort_range(self.cells(), self.order_by, self.rows, self.ends, pool)


Sorters = Sequence[Callable[[SortTask], Any]]  # Each starts a task on another worker, and returns the call.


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
    nested = [name for name, column in columns.items() if column.nested]
    check_columns(list(columns), declaration.order_by, nested)
    rows, columns = _Rows(columns, keys), columns | _labels(assignment, columns)

    def summarize() -> Any:
        try:
            return jsonable(program.summarize(rows))
        except Exception as error:
            raise failure(assignment.code.name, "summarize", error) from None

    files = {name: folder / column_file(position) for position, name in enumerate(columns)}
    tasks: list[Callable[[], Any]] = [
        functools.partial(_write_column, files[name], column) for name, column in columns.items()
    ]
    if declaration.order_by and not others:
        order = sorted_ids(columns, declaration.order_by, len(keys), pool)
        tasks.append(functools.partial(_write_order, folder / ORDER, order))
    tasks = [summarize, *tasks, functools.partial(graph.link_keys, folder)]
    summary, *written = pool.map(lambda task: task(), tasks)
    if declaration.order_by and others:
        used = {name: file for name, file in files.items() if {name, f"-{name}"} & {*declaration.order_by}}
        order = _sorted_by_all(SortTask(used, declaration.order_by, len(keys)), others, pool, folder)
        written.append(_write_order(folder / ORDER, order))

    checksums, tables = write_tables(folder, assignment, runs)
    checksums |= {name: checksum for part in written for name, checksum in part.items()}
    facts = {
        "rows": len(keys),
        "graph_keys": graph.checksums[KEYS],
        "columns": ["vertex", *columns],
        "order_by": list(declaration.order_by),
        "vertex_columns": [name for name, column in columns.items() if column.holds_ids],
    }
    storage.seal(folder, FORMAT, checksums, facts | ({"tables": tables} if tables else {}))
    table_rows = {name: table["starts"][-1] for name, table in tables.items()}
    return Summary(dict(summary), rows.warnings, table_rows)


def _sorted_by_all(task: SortTask, others: Sorters, pool: ThreadPool, near: Location) -> NDArray[np.uint32]:
    inner = splitters(task.cells(), task.order_by, task.rows, len(others) + 1, pool)
    local, *remote = (task._replace(ends=ends) for ends in itertools.pairwise([None, *inner, None]))
    calls = [start(part) for start, part in zip(others, remote, strict=True)]
    parts = [local.run(pool), *(call.result() for call in calls)]
    return np.asarray(concatenated([pa.array(part) for part in parts], near))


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
        column = Column(column.values.astype(narrowest_type(column.values), copy=False), column.null)
    write_buckets(file, [pa.RecordBatch.from_arrays([column.to_arrow()], ["values"])])
    return storage.sync(file)


def _write_order(file: Location, order: Any) -> storage.Checksums:
    storage.save_array(file, order)
    return storage.sync(file)
