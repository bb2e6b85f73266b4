"""Finds what a name in `where` or `select` stands for, such as `a`, `a.country` or `x.amount`."""

import re
from typing import NamedTuple

import pyarrow as pa

from pregel.engine.patterns.pattern import Pattern
from pregel.errors import BadParameter, did_you_mean
from pregel.graph.filtering.evaluation import cells_of, find_column, find_column_of_end
from pregel.graph.table import EdgeTable

KEY = "vertex"  # the column that a vertex's bare name stands for


class Reference(NamedTuple):
    """A column of one **element** of a pattern. The vertices are numbered first, and the edges after them."""

    element: int
    column: str  # A zero byte and the name of a part may follow, if the column holds tuples.


def unquoted(name: str) -> str:
    """A name in `select`, without the double quotes that may stand around its parts."""
    return re.sub(r'(?:^|(?<=\.))"(.+?)"(?=\.|$)', r"\1", name)


class Names:
    def __init__(self, pattern: Pattern, table: EdgeTable) -> None:
        self._pattern, self._table = pattern, table
        names = [*pattern.vertices, *(edge.name for edge in pattern.edges)]
        self._names = {element: name for element, name in enumerate(names) if name}

    def find(self, given: str) -> Reference:
        name, dot, column = given.partition(".")
        named = (element for element, own in self._names.items() if own.casefold() == name.casefold())
        if (element := next(named, None)) is None:
            raise BadParameter(f"the pattern has no vertex or edge {name!r:.200}: {self._way_out(name)}")
        if element < len(self._pattern.vertices):
            found = find_column_of_end(self._table.vertices, KEY, column) if dot else KEY
            return Reference(element, found)
        if not dot:
            raise BadParameter(f"{name} is an edge, which has no key: name a column, as in {name}.weight")
        return Reference(element, find_column(self._table, column))

    def expanded(self, given: str) -> list[str]:
        """In `select`, `x.*` stands for the keys and the stored columns of a vertex or an edge."""
        name, _, column = unquoted(given).partition(".")
        if column != "*" or not given.endswith("*"):
            return [given]
        if name.casefold() in (vertex.casefold() for vertex in self._pattern.vertices if vertex):
            return [name, *(f"{name}.{column}" for column in self._table.vertices.names[1:])]
        return [f"{name}.{column}" for column in self._table.names]

    def spelled(self, reference: Reference) -> str:
        name = self._names[reference.element]
        return name if reference.column == KEY else f"{name}.{reference.column}".replace("\0", ".")

    def no_cells(self, reference: Reference) -> pa.Array:
        """An empty array of the column's type."""
        table = self._table.vertices if reference.element < len(self._pattern.vertices) else self._table
        return cells_of(table.no_rows(), reference.column)

    def _way_out(self, name: str) -> str:
        vertices = [vertex for vertex in self._pattern.vertices if vertex] or ["a"]
        edges = [edge.name for edge in self._pattern.edges if edge.name] or ["x"]
        if name in self._table.vertices.filter_names:
            return f"say which vertex has that column, as in {vertices[0]}.{name}"
        if name in self._table.filter_names:
            return f"say which edge has that column, as in {edges[0]}.{name} for the edge -[{edges[0]}]->"
        return did_you_mean(name, self._names.values()) if self._names else "name one, as in (a)-[x]->(b)"
