"""A finished job's rows, read as they are asked for."""

import collections
import functools
import os
import reprlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pregel.client.saving import Saver
from pregel.client.service import ResultRows
from pregel.client.tables import Tables
from pregel.errors import BadParameter, PregelError, UnknownVertex
from pregel.graph import key_types
from pregel.graph.key_encoding import encode
from pregel.graph.key_objects import to_python
from pregel.schema import notebook
from pregel.schema.mentions import Interface
from pregel.schema.records import Job, Key
from pregel.settings import Settings


class Result:
    """A row per vertex, in the algorithm's order. With several columns, a value is a named tuple."""

    def __init__(self, job: Job, rows: ResultRows, settings: Settings, interface: Interface) -> None:
        self.job = job
        self._rows = rows
        self._settings, self._saver = settings, Saver(settings, interface, len(job.workers))

    @functools.cached_property
    def schema(self) -> pa.Schema:
        """The columns, `vertex` first."""
        return self._rows.page(0, 1).schema

    @property
    def tables(self) -> Tables:
        """The rows that vertices added to each `Table` of the program, as Arrow tables by name."""
        return Tables(self.job.tables, self._rows, self._saver)

    def top(self, count: int = 10) -> list[tuple[Key, Any]]:
        """The first rows, as pairs of a key and a value."""
        return list(_pairs(self.head(count)))

    def head(self, count: int = 10) -> pa.Table:
        """The first rows, as a table."""
        if count < 0:
            raise BadParameter(f"cannot take {count} rows: ask for 0 or more")
        return self._rows.page(0, count) if count else self.schema.empty_table()

    def row(self, key: Key) -> pa.Table:
        """One vertex's row, as a table. On a wiki, the key may be a redirect."""
        return self._rows.row(key)

    def batches(self) -> Iterator[pa.RecordBatch]:
        """All the rows, a part at a time."""
        return self._rows.batches()

    def items(self) -> Iterator[tuple[Key, Any]]:
        """Every row as a pair of a key and a value, read a part at a time."""
        return (pair for batch in self.batches() for pair in _pairs(batch))

    def to_dict(self) -> dict[Key, Any]:
        """Each vertex's value, by its key."""
        return dict(self.items())

    def to_arrow(self) -> pa.Table:
        """All the rows as an Arrow table."""
        return pa.Table.from_batches(self.batches(), self.schema)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Lets Polars and DuckDB take a result as it is."""
        return pa.RecordBatchReader.from_batches(self.schema, self.batches()).__arrow_c_stream__(
            requested_schema
        )

    def to_numpy(self) -> Any:
        """The values in the order of the keys: a vector for one column, else a matrix. Null is NaN."""
        table = self.to_arrow()
        order = pc.sort_indices(encode(table["vertex"].combine_chunks()))
        arrays = [_as_numpy(column.take(order)) for column in table.columns[1:]]
        return np.column_stack(arrays) if arrays[1:] else arrays[0]

    def to_pandas(self) -> Any:
        """All the rows as a DataFrame. Integer columns with nulls stay integers, and so keep every digit."""
        import pandas

        table = self.to_arrow()
        plain = [
            pa.nulls(len(cells)) if key_types.holds_objects(cells.type) else cells for cells in table.columns
        ]
        frame = pa.table(plain, table.column_names).to_pandas()
        for name, column in zip(table.column_names, table.columns, strict=True):
            if pa.types.is_integer(column.type) and column.null_count:
                nullable = pandas.UInt64Dtype if column.type == pa.uint64() else pandas.Int64Dtype
                frame[name] = nullable().__from_arrow__(column)
            elif key_types.holds_objects(column.type):
                frame[name] = pandas.Series(to_python(column), dtype=object)
        return frame

    def to_ray(self) -> Any:
        """A Ray Dataset, whose tasks read the stored result. It is lazy, so keep the job until it has run."""
        from pregel.cluster import datasets

        return datasets.from_pages(self._rows.page, len(self), self._settings.ray_address)

    def save(self, path: str | os.PathLike[str], raw: bool = False) -> None:
        """Writes a .csv, .tsv, .jsonl or .parquet file, or Parquet parts if the path ends in a slash.

        `raw` leaves text that looks like a formula as it is.
        """
        self._saver.save(self._rows, path, raw)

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

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        ending = f", {self.job.ending}" if self.job.ending else ""
        title = f"<Result of {self.job.algorithm} on {self.job.graph!r}, job {self.job.id}{ending}>"
        try:
            head = self.head(5)
        except PregelError:  # The job has been deleted, or its server has gone.
            return title
        lines = [head.column_names, *(list(map(_brief, row)) for row in _rows_of(head))]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        shown = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]
        return "\n".join([title, *shown, *[f"... {len(self):,} rows in all"] * (len(self) > len(head))])

    def _repr_html_(self) -> str:
        head = self.head()
        caption = f"{self.job.algorithm} on {self.job.graph}: {len(head)} of {len(self):,} rows"
        if self.job.ending:
            caption += f", {self.job.ending}"
        return notebook.table(caption, head.column_names, _rows_of(head))


def _rows_of(table: pa.Table) -> Iterator[tuple[Any, ...]]:
    return zip(*map(to_python, table.columns), strict=True)


def _brief(cell: Any) -> str:
    return reprlib.repr(cell) if isinstance(cell, list) else repr(cell)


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
