"""The result of a run, which has a row for each vertex."""

import collections
import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pregel.client.job_rows import JobRows
from pregel.client.service import ResultRows
from pregel.client.tables import Tables
from pregel.errors import UnknownVertex
from pregel.graph import key_types
from pregel.graph.key_encoding import encode
from pregel.graph.key_objects import to_python
from pregel.schema.records import Key


class Result(JobRows):
    """A row per vertex, in the algorithm's order. With several columns, a value is a named tuple."""

    _rows: ResultRows

    @property
    def tables(self) -> Tables:
        """The rows that vertices added to each `Table` of the program, as Arrow tables by name."""
        return Tables(self.job.tables, self._rows, self._saver)

    def top(self, count: int = 10) -> list[tuple[Key, Any]]:
        """The first rows, as pairs of a key and a value."""
        return list(_pairs(self.head(count)))

    def row(self, key: Key) -> pa.Table:
        """One vertex's row, as a table. On a wiki, the key may be a redirect."""
        return self._rows.row(key)

    def items(self) -> Iterator[tuple[Key, Any]]:
        """Every row as a pair of a key and a value, read a part at a time."""
        return (pair for batch in self.batches() for pair in _pairs(batch))

    def to_dict(self) -> dict[Key, Any]:
        """Each vertex's value, by its key."""
        return dict(self.items())

    def to_numpy(self) -> Any:
        """The values in the order of the keys: a vector for one column, else a matrix. Null is NaN."""
        table = self.to_arrow()
        order = pc.sort_indices(encode(table["vertex"].combine_chunks()))
        arrays = [_as_numpy(column.take(order)) for column in table.columns[1:]]
        return np.column_stack(arrays) if arrays[1:] else arrays[0]

    def __getitem__(self, key: Key) -> Any:
        return next(_pairs(self.row(key)))[1]

    def __contains__(self, key: Key) -> bool:
        try:
            self.row(key)
        except UnknownVertex:
            return False
        return True

    def __iter__(self) -> Iterator[Key]:
        return (key for batch in self.batches() for key in to_python(batch.column(0)))

    def _title(self) -> str:
        ending = f", {self.job.ending}" if self.job.ending else ""
        return f"Result of {self.job.algorithm} on {self.job.graph!r}, job {self.job.id}{ending}"

    def _caption(self, shown: int) -> str:
        ending = f", {self.job.ending}" if self.job.ending else ""
        return f"{self.job.algorithm} on {self.job.graph}: {shown} of {len(self):,} rows{ending}"


def _as_numpy(column: pa.ChunkedArray) -> Any:
    """Lists of one length are a matrix, with a row of NaN for a null. Others are an array of arrays."""
    if key_types.holds_objects(column.type) or (column.type == pa.uint64() and column.null_count):
        return np.fromiter(to_python(column), object, len(column))
    if not pa.types.is_nested(column.type):
        return column.to_numpy()
    lengths = pc.list_value_length(column).drop_null().unique().to_pylist()
    if len(lengths) != 1 or pa.types.is_nested(column.type.value_type):
        return column.to_numpy()
    rows = pc.list_flatten(column).to_numpy().reshape(len(column) - column.null_count, lengths[0])
    if not column.null_count:
        return rows
    matrix = np.full((len(column), lengths[0]), np.nan, np.result_type(rows, float))
    matrix[column.is_valid().to_numpy()] = rows
    return matrix


def _pairs(table: pa.Table | pa.RecordBatch) -> Iterator[tuple[Key, Any]]:
    keys, *columns = map(to_python, table.columns)
    if len(columns) == 1:
        return zip(keys, columns[0], strict=True)
    return zip(keys, map(_row_type(tuple(table.column_names[1:])), *columns), strict=True)


@functools.lru_cache(maxsize=64)
def _row_type(names: tuple[str, ...]) -> type:
    """The class has no name in any module, so a row is pickled as its columns' names and its cells."""
    members = {"__slots__": (), "__reduce__": lambda row: (_row, (names, tuple(row)))}
    return type("Row", (collections.namedtuple("Row", names, rename=True),), members)


def _row(names: tuple[str, ...], cells: tuple[Any, ...]) -> Any:
    """Users' pickles name this function, so it must keep its name and its module."""
    return _row_type(names)(*cells)
