"""Evaluates a filter on batches of vertices or edges, in a DuckDB that can reach nothing else."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pregel.errors import BadParameter
from pregel.graph import key_types
from pregel.graph.columns import TIMESTAMP, ZONED_TIMESTAMP, find_name, nan_as_null
from pregel.graph.filtering.conversions import fix_conversions, read_keys
from pregel.graph.filtering.syntax import Expression
from pregel.graph.table import (
    BATCH_ROWS,
    EdgeBatch,
    EdgeTable,
    VertexBatch,
    VertexTable,
    refuse_hidden_degree,
)

BATCH_SECONDS = 30

_SANDBOX: dict[str, Any] = {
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
        self._connection = duckdb.connect(config=_SANDBOX)
        self._connection.execute("SET TimeZone = 'UTC'; SET lock_configuration = true")
        try:
            expression = Expression(self._connection, text, lambda name: _find_column(table, name))
            self._names = expression.names
            self._register(table.no_rows())
            read_keys(expression, [_column(table.no_rows(), name).type for name in self._names])
            fix_conversions(expression, lambda select: self._connection.sql(f"{select} FROM batch").types)
            self._sql = expression.select([expression.root])
        except RecursionError:
            raise BadParameter("the filter is too complex: apply its parts one after another") from None
        except duckdb.Error as error:
            raise BadParameter(f"cannot read the filter: {_cause(error, [])}") from None
        kind = self._evaluate(table.no_rows(), pa.table).column(0).type
        if kind != pa.bool_():
            raise BadParameter(
                f"a filter must be true or false for each {table.noun}, as amount > 10 is, not {kind}"
            )

    def passes(self, rows: Rows) -> NDArray[np.bool_]:
        """Null does not pass."""
        (values,) = self._evaluate(rows, duckdb.DuckDBPyRelation.fetchnumpy).values()
        return np.ma.filled(values, False)

    def _register(self, rows: Rows) -> None:
        cells = {f"c{at}": _comparable(_column(rows, name)) for at, name in enumerate(self._names)}
        self._connection.register("batch", pa.table(cells or {"nothing": np.zeros(len(rows), bool)}))

    def _evaluate(self, rows: Rows, fetch: Callable[[duckdb.DuckDBPyRelation], Any]) -> Any:
        self._register(rows)
        seconds = BATCH_SECONDS * max(len(rows) // BATCH_ROWS, 1)
        deadline = threading.Timer(seconds, self._connection.interrupt)
        deadline.daemon = True
        deadline.start()
        try:
            return fetch(self._connection.sql(f"{self._sql} FROM batch"))
        except (duckdb.Error, pa.ArrowException, OSError) as error:
            if deadline.finished.is_set():
                raise BadParameter(f"the filter took over {seconds} s for {len(rows):,} rows") from None
            raise BadParameter(f"the filter failed: {_cause(error, self._names)}") from None
        finally:
            deadline.cancel()
            # A timer that outlived the filter would close the connection, which aborts a process that exits.
            deadline.join()


def optional_filter(text: str | None, table: Table) -> Filter | None:
    return None if text is None else Filter(text, table)


def passing_vertices(text: str, table: VertexTable) -> NDArray[np.bool_]:
    """A flag for each id."""
    return np.concatenate(list(map(Filter(text, table).passes, table.batches())))


def _column(rows: Rows, name: str) -> pa.Array:
    """`name` may be followed by a zero byte and the name of a part, if the column holds tuples."""
    name, _, part = name.partition("\0")
    cells = rows.encoded_column(name) if isinstance(rows, EdgeBatch) else rows.column(name)
    return cells.field(part) if part else cells


def _find_column(table: Table, given: str) -> str:
    end, _, rest = given.partition(".")
    ends = ("source", "target") if isinstance(table, EdgeTable) else ("vertex",)
    if rest and end.lower() in ends and given.casefold() not in map(str.casefold, table.filter_names):
        return _find_column_of_end(table, end.lower(), rest)
    name = table.graph.find_column(given, table.noun, table.filter_names)
    if table.noun == "vertex":
        refuse_hidden_degree(table.graph, name)
    return name


def _find_column_of_end(table: Table, end: str, given: str) -> str:
    """`source.country` may be a vertex column at that end of an edge, or a part of a tuple key."""
    vertices = table.vertices if isinstance(table, EdgeTable) else table
    kind = vertices.keys.type
    parts = kind.names if key_types.is_tuple(kind) else []
    if given.casefold() in map(str.casefold, parts):
        if isinstance(table, EdgeTable) and given.casefold() in map(str.casefold, vertices.filter_names):
            raise BadParameter(f"{given!r} is both a vertex column and a part of the keys: rename the column")
        return f"{end}\0{find_name(given, parts, 'part of the keys')}"
    name = vertices.graph.find_column(given, "vertex", [*vertices.filter_names, *parts])
    name = _find_column(vertices, name)
    return table.name_of_end(end, name) if isinstance(table, EdgeTable) else name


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
