"""Evaluates a filter on batches of vertices or edges, in a DuckDB that can reach nothing else."""

import threading
from collections.abc import Sequence
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pregel.errors import BadParameter
from pregel.graph import key_types
from pregel.graph.columns import TIMESTAMP, ZONED_TIMESTAMP, find_name, nan_as_null
from pregel.graph.table import DEGREES, EdgeBatch, EdgeTable, VertexBatch, VertexTable
from pregel.operations.filter_syntax import Expression
from pregel.operations.filter_types import read_keys, settle_types

BATCH_SECONDS = 30

_SEALED_OFF: dict[str, Any] = {
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "temp_directory": "",
    "memory_limit": "1GB",
    "threads": 1,
}

Table = VertexTable | EdgeTable
Rows = VertexBatch | EdgeBatch


class Filter:
    def __init__(self, text: str, table: Table) -> None:
        """Raises `BadParameter` for all that can be told without any rows."""
        self._connection = duckdb.connect(config=_SEALED_OFF)
        self._connection.execute("SET TimeZone = 'UTC'; SET lock_configuration = true")
        try:
            expression = Expression(self._connection, text, lambda name: _find_column(table, name))
            self._names = expression.names
            self._register(table.no_rows())
            read_keys(expression, [_column(table.no_rows(), name).type for name in self._names])
            settle_types(expression, lambda select: self._connection.sql(f"{select} FROM batch").types)
            self._sql = expression.select([expression.root])
        except RecursionError:
            raise BadParameter("the filter is too complex: apply its parts one after another") from None
        except duckdb.Error as error:
            raise BadParameter(f"cannot read the filter: {_cause(error, [])}") from None
        kind = self._evaluate(table.no_rows()).type
        if kind != pa.bool_():
            raise BadParameter(
                f"a filter must be true or false for each {table.noun}, as amount > 10 is, not {kind}"
            )

    def passes(self, rows: Rows) -> NDArray[np.bool_]:
        """Null does not pass."""
        return np.asarray(self._evaluate(rows).fill_null(False))

    def _register(self, rows: Rows) -> None:
        cells = {f"c{at}": _comparable(_column(rows, name)) for at, name in enumerate(self._names)}
        self._connection.register("batch", pa.table(cells or {"nothing": np.zeros(len(rows), bool)}))

    def _evaluate(self, rows: Rows) -> pa.ChunkedArray:
        self._register(rows)
        deadline = threading.Timer(BATCH_SECONDS, self._connection.interrupt)
        deadline.daemon = True
        deadline.start()
        try:
            return pa.table(self._connection.sql(f"{self._sql} FROM batch")).column(0)
        except (duckdb.Error, pa.ArrowException, OSError) as error:
            if deadline.finished.is_set():
                raise BadParameter(f"the filter took over {BATCH_SECONDS} s for {len(rows):,} rows") from None
            raise BadParameter(f"the filter failed: {_cause(error, self._names)}") from None
        finally:
            deadline.cancel()


def optional_filter(text: str | None, table: Table) -> Filter | None:
    return None if text is None else Filter(text, table)


def _column(rows: Rows, name: str) -> pa.Array:
    """A zero byte, which no column's name has, sets off the name of a tuple's part."""
    name, _, part = name.partition("\0")
    return rows.column(name).field(part) if part else rows.column(name)


def _find_column(table: Table, given: str) -> str:
    end, _, part = given.partition(".")
    ends = table.names[: 1 + (table.noun == "edge")]
    names_a_part = part and end.lower() in ends and given not in table.filter_names
    if names_a_part and key_types.is_tuple(kind := table.no_rows().column(end.lower()).type):
        return f"{end.lower()}\0{find_name(part, kind.names, 'part of the keys')}"
    name = table.graph.find_column(given, table.noun, table.filter_names)
    if table.noun == "vertex" and name in DEGREES and name in table.graph.vertex_columns:
        raise BadParameter(
            f"{name!r} is both a column and the vertices' degree: rename the column, or drop it"
        )
    return name


def _comparable(cells: pa.Array) -> pa.Array:
    """Times are compared in UTC, wherever the node is. NaN becomes null, or DuckDB would put it above all."""
    if cells.type == ZONED_TIMESTAMP:
        return cells.view(TIMESTAMP)
    return nan_as_null(cells)


def _cause(error: Exception, names: Sequence[str]) -> str:
    """DuckDB's first line. The rest quotes our rewritten query."""
    cause = str(error).partition("\n")[0][:300]
    for at, name in reversed(list(enumerate(names))):
        cause = cause.replace(f"column c{at}", f"column {name!r}")
    return cause
