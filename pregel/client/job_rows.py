"""A finished job's rows, read as they are asked for."""

import abc
import functools
import os
import reprlib
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from pregel.client.saving import Saver
from pregel.client.service import TableRows
from pregel.errors import BadParameter, PregelError
from pregel.graph import key_types
from pregel.graph.key_objects import to_python
from pregel.schema import notebook
from pregel.schema.mentions import Interface
from pregel.schema.records import Job
from pregel.settings import Settings


class JobRows(abc.ABC):
    """What the result of a run and that of a match have in common."""

    def __init__(self, job: Job, rows: TableRows, settings: Settings, interface: Interface) -> None:
        self.job = job
        self._rows = rows
        self._settings, self._saver = settings, Saver(settings, interface, len(job.workers))

    @functools.cached_property
    def schema(self) -> pa.Schema:
        """The columns' names and types."""
        return self._rows.page(0, 1).schema

    def head(self, count: int = 10) -> pa.Table:
        """The first rows, as a table."""
        if count < 0:
            raise BadParameter(f"cannot take {count} rows: ask for 0 or more")
        return self._rows.page(0, count) if count else self.schema.empty_table()

    def batches(self) -> Iterator[pa.RecordBatch]:
        """All the rows, a part at a time."""
        return self._rows.batches()

    def to_arrow(self) -> pa.Table:
        """All the rows as an Arrow table."""
        return pa.Table.from_batches(self.batches(), self.schema)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Lets Polars and DuckDB take a result as it is."""
        return pa.RecordBatchReader.from_batches(self.schema, self.batches()).__arrow_c_stream__(
            requested_schema
        )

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

        return datasets.from_pages(self._rows.page, len(self._rows), self._settings.ray_address)

    def save(self, path: str | os.PathLike[str], raw: bool = False) -> None:
        """Writes a .csv, .tsv, .xlsx, .jsonl or .parquet file, or Parquet parts if the path ends in a slash.

        `raw` leaves text that looks like a formula as it is.
        """
        self._saver.save(self._rows_to_save(), path, raw)

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        title, total = f"<{self._title()}>", len(self._rows)
        try:
            head = self.head(5)
        except PregelError:  # The job has been deleted, or its server has gone.
            return title
        if not total:
            return title
        lines = [head.column_names, *(list(map(_brief, row)) for row in _rows_of(head))]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        shown = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]
        return "\n".join([title, *shown, *[f"... {total:,} rows in all"] * (total > len(head))])

    def _repr_html_(self) -> str:
        head = self.head()
        return notebook.table(self._caption(len(head)), head.column_names, _rows_of(head))

    def _rows_to_save(self) -> TableRows:
        return self._rows

    @abc.abstractmethod
    def _title(self) -> str: ...

    @abc.abstractmethod
    def _caption(self, shown: int) -> str:
        """What stands over the first `shown` rows in a notebook."""


def _rows_of(table: pa.Table) -> Iterator[tuple[Any, ...]]:
    return zip(*map(to_python, table.columns), strict=True)


def _brief(cell: Any) -> str:
    return reprlib.repr(cell) if isinstance(cell, list) else repr(cell)
