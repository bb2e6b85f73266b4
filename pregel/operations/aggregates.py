"""Aggregates a column's cells by group, a batch at a time."""

from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import Protocol, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pregel.errors import BadParameter, PregelError
from pregel.graph import repeats
from pregel.graph.columns import nan_as_null
from pregel.graph.key_encoding import encode
from pregel.graph.packed import LOW, pack
from pregel.graph.table import BATCH_ROWS
from pregel.schema.options import Aggregate, GroupAggregate

DISTINCT_MEMORY = "512MB"  # Beyond this, the values that are being counted go to the disk.

How = TypeVar("How", bound=str)
Groups = NDArray[np.integer]

_FITS = {
    "sum": ("integer", "float", "boolean"),
    "mean": ("integer", "float", "boolean"),
    "min": ("integer", "float", "boolean", "text", "date", "timestamp"),
    "max": ("integer", "float", "boolean", "text", "date", "timestamp"),
}


def find_aggregates(given: Mapping[str, How], find: Callable[[str], str]) -> dict[str, How]:
    """The aggregates by their columns' own names, which a user may write in another case."""
    found: dict[str, How] = {}
    for spelling, how in given.items():
        if found.setdefault(name := find(spelling), how) != how:
            raise BadParameter(f"a column takes one aggregate, and {name!r} has two: ask for each in turn")
    return found


def check_aggregate(name: str, type: str, how: GroupAggregate) -> None:
    if how != "count_distinct" and type not in _FITS[how]:
        raise BadParameter(f"cannot take the {how} of {name!r}, which is of the type {type}")


def free_names(aggregates: Mapping[str, str], taken: Collection[str]) -> dict[str, str]:
    """What each column's aggregate is called. A name that is `taken` gets a suffix, as in `size_sum`."""
    names: dict[str, str] = {}
    for name in sorted(aggregates, key=len):  # So the names do not depend on the order of asking.
        free = name
        while free in taken or free in names.values():
            free += f"_{aggregates[name]}"
        names[name] = free
    return {name: names[name] for name in aggregates}


def comparable(cells: pa.Array) -> pa.Array:
    """Cells that are equal only where they are the same value, and that sort as those do. NaN is null."""
    if cells.type == pa.float64():
        return pc.add(nan_as_null(cells), 0.0)  # Adding zero turns -0.0 into 0.0.
    return encode(cells)


def items_of(lists: pa.Array) -> tuple[NDArray[np.int64], pa.Array]:
    """For each item of some lists, the position of its list, and the item."""
    lengths = np.asarray(pc.list_value_length(lists).fill_null(0))
    return np.arange(len(lists)).repeat(lengths), lists.flatten()


def slices_costing(costs: NDArray[np.integer], most: int) -> Iterable[slice]:
    """Cuts rows into runs that each cost about `most`. A row is never divided."""
    totals = costs.cumsum()
    ends = np.unique(np.r_[0, totals.searchsorted(np.arange(most, costs.sum(), most)), len(costs)])
    return map(slice, ends[:-1], ends[1:])


class Aggregator(Protocol):
    def add(self, groups: Groups, cells: pa.Array) -> None: ...
    def finish(self, count: int) -> pa.Array: ...


class Folding:
    """A sum, mean, minimum or maximum. It holds a few cells for each group, and a batch."""

    def __init__(self, name: str, how: Aggregate, kind: pa.DataType) -> None:
        self._name, self._how = name, how
        self._groups: list[Groups] = []
        self._parts: list[dict[str, pa.Array]] = []
        self._rows = self._folded_rows = 0
        self.add(np.empty(0, np.int64), pa.array([], kind))

    def add(self, groups: Groups, cells: pa.Array) -> None:
        self._groups.append(groups)
        self._parts.append(repeats.begin_aggregates({self._name: cells}, {self._name: self._how}))
        self._rows += len(groups)
        if self._rows > 2 * self._folded_rows + BATCH_ROWS:
            self._fold()

    def finish(self, count: int) -> pa.Array:
        """A cell for each of that many groups. A group that was given no value has null."""
        self._fold()
        places = np.full(count, -1)
        places[self._groups[0]] = np.arange(self._rows)
        return repeats.end_aggregates(self._parts[0])[self._name].take(pa.array(places, mask=places < 0))

    def _fold(self) -> None:
        """The sort is stable, so floats are added in the order in which they came."""
        ordered = np.sort(pack(np.concatenate(self._groups), np.arange(self._rows)))
        groups, rows = ordered >> 32, ordered & LOW
        starts = np.flatnonzero(np.diff(groups, prepend=-1))
        folded = {}
        for name in self._parts[0]:
            cells = pa.concat_arrays([part[name] for part in self._parts]).take(rows)
            folded[name] = repeats.fold(self._name, cells, starts, self._how)
        self._groups, self._parts = [groups[starts]], [folded]
        self._rows = self._folded_rows = len(starts)


class DistinctCount:
    """Counts the different values, or items of lists. DuckDB holds them, and spills them into `folder`."""

    def __init__(self, folder: Path) -> None:
        import duckdb

        config = {"temp_directory": str(folder), "memory_limit": DISTINCT_MEMORY, "threads": "1"}
        self._connection, self._is_empty = duckdb.connect(config=dict(config)), True

    def add(self, groups: Groups, cells: pa.Array) -> None:
        if pa.types.is_large_list(cells.type):
            rows, cells = items_of(cells)
            groups = groups[rows]
        self._connection.register("batch", pa.table({"owner": groups, "cell": comparable(cells)}))
        adding = "CREATE TABLE pairs AS" if self._is_empty else "INSERT INTO pairs"
        self._run(f"{adding} FROM batch WHERE cell IS NOT NULL")
        self._is_empty = False

    def finish(self, count: int) -> pa.Array:
        counts = np.zeros(count, np.int64)
        if not self._is_empty:
            found = self._run(
                "SELECT owner, count(*) AS cells FROM (SELECT DISTINCT * FROM pairs) GROUP BY 1"
            )
            counts[found["owner"]] = found["cells"]
        return pa.array(counts)

    def close(self) -> None:
        self._connection.close()

    def _run(self, sql: str) -> dict[str, NDArray[np.int64]]:
        import duckdb

        try:
            return self._connection.execute(sql).fetchnumpy()
        except duckdb.OperationalError as error:
            raise PregelError(f"cannot count the distinct values: {str(error).splitlines()[0]}") from None
