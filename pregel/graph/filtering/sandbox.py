"""A DuckDB that can reach nothing but the batches that it is given, and evaluates users' expressions."""

import collections
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pregel.errors import BadParameter
from pregel.graph.columns import TIMESTAMP, ZONED_TIMESTAMP, nan_as_null
from pregel.graph.filtering.causes import cause_of, noun_for
from pregel.graph.filtering.conversions import fix_conversions, read_keys
from pregel.graph.filtering.syntax import Expression
from pregel.graph.table import BATCH_ROWS

BATCH_SECONDS = 30

_SETTINGS: dict[str, Any] = {
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "temp_directory": "",
    "memory_limit": "1GB",
    "threads": 1,
}

# Making a database takes 20 ms, so those of earlier sandboxes are used again. They hold no data.
_idle: collections.deque[duckdb.DuckDBPyConnection] = collections.deque(maxlen=2)

Columns = Sequence[tuple[str, pa.Array]]
"""Each column's name, for messages, and its cells. An expression calls the i-th of them `c<i>`."""


class Sandbox:
    """Several threads may evaluate expressions in it at once."""

    def __init__(self) -> None:
        try:
            database = _idle.pop()
        except IndexError:
            database = duckdb.connect(config=_SETTINGS)
            database.execute("SET GLOBAL TimeZone = 'UTC'; SET lock_configuration = true")
        self._connection = database.cursor()
        weakref.finalize(self, _idle.append, database)

    def read_filter(
        self, text: str, noun: str, find_column: Callable[[str], str], no_cells: Callable[[str], pa.Array]
    ) -> Expression:
        """Raises `BadParameter` for all that can be told without any rows.

        `find_column` turns a name in the text into a column's name, and `no_cells` gives that column's type.
        """
        columns: Columns = []
        try:
            expression = Expression(self._connection, text, find_column)
            columns = [(name, no_cells(name)) for name in expression.names]
            _register(self._connection, columns, 0)
            read_keys(expression, [cells.type for _, cells in columns])
            fix_conversions(expression, self.types)
            sql = expression.select([expression.root])
        except RecursionError:
            raise BadParameter("the filter is too complex: apply its parts one after another") from None
        except duckdb.Error as error:
            raise BadParameter(cause_of(error, columns)) from None
        if self.values(sql, columns, 0).type != pa.bool_():
            given = noun_for(*self.types(sql))
            raise BadParameter(
                f"a filter must be true or false for each {noun}, as amount > 10 is, not {given}"
            )
        return expression

    def types(self, select: str) -> Sequence[Any]:
        """DuckDB's types for a SELECT of some parts of the filter that was read last."""
        return self._connection.sql(f"{select} FROM batch").types

    def reserved_words(self) -> list[str]:
        query = "SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category <> 'unreserved'"
        return [word for (word,) in self._connection.sql(query).fetchall()]

    def passes(self, select: str, columns: Columns, rows: int) -> NDArray[np.bool_]:
        """Null does not pass."""
        (values,) = self._evaluate(select, columns, rows, duckdb.DuckDBPyRelation.fetchnumpy).values()
        return np.ma.filled(values, False)

    def values(self, select: str, columns: Columns, rows: int) -> pa.ChunkedArray:
        return self._evaluate(select, columns, rows, pa.table).column(0)

    def _evaluate(
        self, select: str, columns: Columns, rows: int, fetch: Callable[[duckdb.DuckDBPyRelation], Any]
    ) -> Any:
        with self._connection.cursor() as cursor:
            _register(cursor, columns, rows)
            seconds = BATCH_SECONDS * max(rows // BATCH_ROWS, 1)
            deadline = threading.Timer(seconds, cursor.interrupt)
            deadline.daemon = True
            deadline.start()
            try:
                return fetch(cursor.sql(f"{select} FROM batch"))
            except (duckdb.Error, pa.ArrowException, OSError) as error:
                if deadline.finished.is_set():
                    raise BadParameter(f"the filter took over {seconds} s for {rows:,} rows") from None
                raise BadParameter(cause_of(error, columns)) from None
            finally:
                deadline.cancel()
                # A timer that outlived the filter would close the connection, which aborts a process's exit.
                deadline.join()


def _register(connection: duckdb.DuckDBPyConnection, columns: Columns, rows: int) -> None:
    numbered = {f"c{at}": _comparable(cells) for at, (_, cells) in enumerate(columns)}
    connection.register("batch", pa.table(numbered or {"nothing": np.zeros(rows, bool)}))


def _comparable(cells: pa.Array) -> pa.Array:
    """Times are compared in UTC, wherever the node is. NaN becomes null, or DuckDB would put it above all."""
    if cells.type == ZONED_TIMESTAMP:
        return cells.view(TIMESTAMP)
    return nan_as_null(cells)
