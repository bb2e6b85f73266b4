"""Evaluates a filter on batches of a graph's vertices or edges."""

import contextlib
from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pregel.errors import BadParameter
from pregel.graph import key_types
from pregel.graph.columns import find_name
from pregel.graph.filtering.causes import advice_on_quotes
from pregel.graph.filtering.sandbox import Sandbox
from pregel.graph.table import EdgeBatch, EdgeTable, VertexBatch, VertexTable, refuse_hidden_degree
from pregel.schema.mentions import field

Table = VertexTable | EdgeTable
Rows = VertexBatch | EdgeBatch


class Filter:
    def __init__(self, text: str, table: Table, option: str | None = None) -> None:
        """Raises `BadParameter` for all that can be told without any rows.

        Errors name the `option` that gave the text, which by default is `vertices` or `edges`.
        """
        self._option = option or ("edges" if isinstance(table, EdgeTable) else "vertices")
        self._sandbox, no_rows = Sandbox(), table.no_rows()
        with self._naming_the_option(lambda: advice_on_quotes(text, table.filter_names)):
            expression = self._sandbox.read_filter(
                text, table.noun, lambda name: find_column(table, name), lambda name: cells_of(no_rows, name)
            )
        self._names, self._sql = expression.names, expression.select([expression.root])

    def passes(self, rows: Rows) -> NDArray[np.bool_]:
        """Null does not pass."""
        columns = [(name, cells_of(rows, name)) for name in self._names]
        with self._naming_the_option():
            return self._sandbox.passes(self._sql, columns, len(rows))

    @contextlib.contextmanager
    def _naming_the_option(self, advice: Callable[[], str] = str) -> Iterator[None]:
        try:
            yield
        except BadParameter as error:
            raise BadParameter(f"bad {field(self._option)}: {error}{advice()}") from None


def optional_filter(text: str | None, table: Table) -> Filter | None:
    return None if text is None else Filter(text, table)


def passing_vertices(text: str, table: VertexTable) -> NDArray[np.bool_]:
    """A flag for each id."""
    return np.concatenate(list(map(Filter(text, table).passes, table.batches())))


def cells_of(rows: Rows, name: str) -> pa.Array:
    """`name` may be followed by a zero byte and the name of a part, if the column holds tuples."""
    name, _, part = name.partition("\0")
    cells = rows.encoded_column(name) if isinstance(rows, EdgeBatch) else rows.column(name)
    return cells.field(part) if part else cells


def find_column(table: Table, given: str) -> str:
    end, _, rest = given.partition(".")
    ends = ("source", "target") if isinstance(table, EdgeTable) else ("vertex",)
    if rest and end.lower() in ends and given.casefold() not in map(str.casefold, table.filter_names):
        return find_column_of_end(table, end.lower(), rest)
    name = table.graph.find_column(given, table.noun, table.filter_names)
    if table.noun == "vertex":
        refuse_hidden_degree(table.graph, name)
    return name


def find_column_of_end(table: Table, end: str, given: str) -> str:
    """`source.country` may be a vertex column at that end of an edge, or a part of a tuple key."""
    vertices = table.vertices if isinstance(table, EdgeTable) else table
    kind = vertices.keys.type
    parts = kind.names if key_types.is_tuple(kind) else []
    if given.casefold() in map(str.casefold, parts):
        if isinstance(table, EdgeTable) and given.casefold() in map(str.casefold, vertices.filter_names):
            raise BadParameter(f"{given!r} is both a vertex column and a part of the keys: rename the column")
        return f"{end}\0{find_name(given, parts, 'part of the keys')}"
    name = vertices.graph.find_column(given, "vertex", [*vertices.filter_names, *parts])
    name = find_column(vertices, name)
    return table.name_of_end(end, name) if isinstance(table, EdgeTable) else name
