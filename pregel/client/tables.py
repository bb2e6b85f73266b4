"""The tables that a program's vertices have added rows to, read as they are asked for."""

import os
import warnings
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import pyarrow as pa

from pregel.errors import BadParameter, PregelWarning, unknown_table
from pregel.jobs import formats
from pregel.settings import Settings
from pregel.storage import absolute, locate

if TYPE_CHECKING:
    from pregel.client.remote_readers import RemoteRows
    from pregel.engine.results.stored import StoredResult
    from pregel.engine.results.stored_table import StoredTable


class Tables(Mapping[str, pa.Table]):
    """`tables[name]` reads a whole table. The methods read a part at a time, and `sizes` counts the rows."""

    def __init__(self, sizes: dict[str, int], rows: "StoredResult | RemoteRows", settings: Settings) -> None:
        self.sizes, self._rows, self._settings = sizes, rows, settings

    def page(self, name: str, offset: int = 0, limit: int = 10) -> pa.Table:
        if offset < 0 or limit < 0:
            raise BadParameter(f"cannot take {limit} rows from row {offset} on: neither can be negative")
        return self._table(name).page(offset, limit)

    def batches(self, name: str) -> Iterator[pa.RecordBatch]:
        return self._table(name).batches()

    def save(self, name: str, path: str | os.PathLike[str], raw: bool = False) -> None:
        """Writes .csv, .tsv, .jsonl or .parquet. `raw` leaves text that looks like a formula as it is."""
        schema, file = self.page(name, 0, 0).schema, absolute(locate(path, self._settings))
        if warning := formats.save(schema, self.batches(name), file, raw):
            warnings.warn(warning, PregelWarning, stacklevel=2)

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

    def _table(self, name: str) -> "StoredTable | RemoteRows":
        if name not in self.sizes:
            raise unknown_table(name, self.sizes)
        return self._rows.table(name)
