"""A column of a graph or of a result, read as groups of vertices that may lie inside each other in levels."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pregel.engine.results.stored import StoredResult
from pregel.errors import BadParameter, NotFound
from pregel.graph import columns, key_spelling, key_types
from pregel.graph.keys import Keys
from pregel.graph.stored import StoredGraph
from pregel.operations import results
from pregel.operations.aggregates import comparable, items_of

# The lists that these algorithms give hold a vertex's communities, from the coarsest to the finest.
_WITH_LEVELS = "leiden", "louvain"


class Members(NamedTuple):
    """One group. `value` has one cell, the first `level` is 1, and the `ids` ascend."""

    value: pa.Array
    level: int
    ids: NDArray[np.int64]


class GroupColumn:
    """Without levels there is only level 1, where a vertex with a list is in the group of each item.

    A column of communities has the levels that were computed with it, although those are another column.
    """

    def __init__(
        self, graph: StoredGraph, by: str, result: StoredResult | None = None, algorithm: str | None = None
    ) -> None:
        """`by` is a column of the graph, or else of the `result` that `algorithm` gave."""
        self.graph, self._result = graph, result
        if result is None:
            self.name = graph.find_column(by, "vertex")
            self._algorithm = graph.vertex_columns[self.name].algorithm
        else:
            self.name = columns.find_name(by, result.columns[1:], "result column")
            self._algorithm = algorithm
        self.origin = graph.folder, self.name, None if result is None else result.folder
        self._cells = self._read(self.name)
        if _is_list(self._cells) and pa.types.is_large_list(self._cells.type.value_type):
            raise BadParameter("cannot group by a column that holds lists of lists")
        self._levels: pa.Array | None
        self._levels_name, self._levels = next(self._fitting_levels(), (self.name, None))
        self.has_levels = self._levels is not None
        self.levels = 1 if self._levels is None else _depth(self._levels)

    def cells(self, level: int) -> pa.Array:
        """Each vertex's group at a level."""
        if level > self.levels:
            raise BadParameter(f"there is no level {level}: the last is {self.levels}")
        return self._cells if self._levels is None else _at_level(self._levels, level)

    def find(self, text: str, level: int) -> Members:
        """The group whose value is spelled so."""
        cells = self.cells(level)
        value = _parsed(text, key_types.item_type(cells.type))
        if not len(ids := _having(cells, value)):
            raise NotFound(f"no vertex has {text!r:.200} in the column {self.name!r}")
        return Members(value, level, ids)

    def ancestors(self, group: Members) -> list[Members]:
        """The larger groups that hold this one, largest first, each at the first level that has it."""
        found: list[Members] = []
        for level in range(1, group.level):
            cells = self.cells(level)
            value = cells.take(group.ids[:1])
            ids = _having(cells, value)
            if len(group.ids) < len(ids) and not (found and len(found[-1].ids) == len(ids)):
                found.append(Members(value, level, ids))
        return found

    def dividing_level(self, group: Members) -> int | None:
        """The first level at which the group has several parts."""
        for level in range(group.level + 1, self.levels + 1):
            if len(pc.unique(comparable(self.cells(level).take(group.ids)))) > 1:
                return level
        return None

    def cells_inside(self, group: Members, level: int) -> pa.Array:
        """Like `cells`, with null for each vertex outside the group."""
        is_outside = np.ones(self.graph.vertices, bool)
        is_outside[group.ids] = False
        return self.cells(level).take(pa.array(np.arange(len(is_outside)), mask=is_outside))

    def filter(self, group: Members) -> str | None:
        """A filter that just the members pass. There is none while a result is not stored on the graph."""
        is_own = group.level == 1 and (self._levels is None or not _is_list(self._cells))
        name, cells = (self.name, self._cells) if is_own else (self._levels_name, self._levels)
        stored = name if self._result is None else self._stored_as(cells)
        if stored is None:
            return None
        column, constant = '"{}"'.format(stored.replace('"', '""')), _constant(group.value)
        if not is_own:
            return f"{column}[{group.level}] = {constant}"
        return f"list_contains({column}, {constant})" if _is_list(cells) else f"{column} = {constant}"

    def _read(self, name: str) -> pa.Array:
        if self._result is None:
            return self.graph.vertex_column(name)
        return pa.concat_arrays([*results.in_blocks(self.graph, self._result, name)])

    def _stored_by_algorithm(self) -> list[str]:
        return [name for name, own in self.graph.vertex_columns.items() if own.algorithm == self._algorithm]

    def _stored_as(self, cells: pa.Array) -> str | None:
        """The cells are compared, because another job may have stored its result under the same name."""
        cells = columns.as_vertex_column(self.name, cells, Keys(self.graph).type)
        alike = (name for name in self._stored_by_algorithm() if self.graph.vertex_column(name).equals(cells))
        return next(alike, None)

    def _fitting_levels(self) -> Iterator[tuple[str, pa.Array]]:
        """The columns of levels that begin with this column, or that are this column."""
        if self._algorithm not in _WITH_LEVELS:
            return
        if _is_list(self._cells):
            yield self.name, self._cells
            return
        names = self._stored_by_algorithm() if self._result is None else self._result.columns[1:]
        for name in (name for name in names if name != self.name):
            if _is_list(lists := self._read(name)) and _at_level(lists, 1).equals(self._cells):
                yield name, lists


def _is_list(cells: pa.Array) -> bool:
    return bool(pa.types.is_large_list(cells.type))


def _depth(lists: pa.Array) -> int:
    return int(pc.max(pc.list_value_length(lists)).as_py() or 1)


def _at_level(lists: pa.Array, level: int) -> pa.Array:
    is_short = np.asarray(pc.list_value_length(lists).fill_null(0)) < level
    return lists.values.take(pa.array(np.asarray(lists.offsets)[:-1] + level - 1, mask=is_short))


def _having(cells: pa.Array, value: pa.Array) -> NDArray[np.int64]:
    """The ids whose cell is the value, or is a list that holds it."""
    owners, items = items_of(cells) if _is_list(cells) else (None, cells)
    found = np.flatnonzero(pc.equal(comparable(items), comparable(value)[0]).fill_null(False))
    return found if owners is None else np.unique(owners[found])


def _parsed(text: str, kind: pa.DataType) -> pa.Array:
    """One cell, which is null if the text spells no value of that type."""
    spelling = pa.array([text], columns.TEXT)
    if key_types.is_wide(kind):
        return key_spelling.converted(spelling, kind)
    try:
        return spelling.cast(kind)
    except pa.ArrowInvalid:
        return pa.nulls(1, kind)


def _constant(value: pa.Array) -> str:
    """SQL for an array's one cell. It has no line break, which a field of one line would drop."""
    text: str = key_spelling.spelled(value)[0].as_py()
    if pa.types.is_integer(value.type) or pa.types.is_boolean(value.type):
        return text
    text = text.replace("'", "''")
    if "\n" in text or "\r" in text:
        return "E'{}'".format(text.replace("\\", "\\\\").replace("\n", "\\n").replace("\r", "\\r"))
    return f"'{text}'"
