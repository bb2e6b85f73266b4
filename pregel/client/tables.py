"""The tables that a program's vertices have added rows to, read as they are asked for."""

import os
from collections.abc import Iterator, Mapping

import pyarrow as pa

from pregel.client.saving import Saver
from pregel.client.service import ResultRows, TableRows
from pregel.errors import BadParameter, unknown_table


class Tables(Mapping[str, pa.Table]):
    """`tables[name]` reads a whole table. The methods read a part at a time, and `sizes` counts the rows."""

    def __init__(self, sizes: dict[str, int], rows: ResultRows, saver: Saver) -> None:
        self.sizes, self._rows, self._saver = sizes, rows, saver

    def page(self, name: str, offset: int = 0, limit: int = 10) -> pa.Table:
        """Up to `limit` rows of a table, after the first `offset`."""
        if offset < 0 or limit < 0:
            raise BadParameter(f"cannot take {limit} rows from row {offset} on: neither can be negative")
        return self._table(name).page(offset, limit)

    def batches(self, name: str) -> Iterator[pa.RecordBatch]:
        """All the rows of a table, a part at a time."""
        return self._table(name).batches()

    def save(self, name: str, path: str | os.PathLike[str], raw: bool = False) -> None:
        """Writes a .csv, .tsv, .xlsx, .jsonl or .parquet file, or Parquet parts if the path ends in a slash.

        `raw` leaves text that looks like a formula as it is.
        """
        self._saver.save(self._table(name), path, raw)

    def __getitem__(self, name: str) -> pa.Table:
        return pa.Table.from_batches(self.batches(name), self.page(name, 0, 0).schema)

    def __contains__(self, name: object) -> bool:
        return name in self.sizes

    def __iter__(self) -> Iterator[str]:
        return iter(self.sizes)

    def __len__(self) -> int:
        return len(self.sizes)

    def __repr__(self) -> str:
        listed = ", ".join(f"{name} ({size:,} rows)" for name, size in self.sizes.items())
        return f"<Tables: {listed or 'none'}>"

    def _table(self, name: str) -> TableRows:
        if name not in self.sizes:
            raise unknown_table(name, self.sizes)
        return self._rows.table(name)
