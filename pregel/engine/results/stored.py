"""A stored result, with the graph's keys beside it so that it outlives the graph.

Each column is an Arrow file with one batch, in the order of the vertex ids. A column of vertices holds ids.
Integers are stored in as few bytes as they need, and read as int64.
`order.npy` lists the ids as the rows are sorted, and is absent if they go by key. Rows are put together only
when they are read, so a job that is asked for its top ten never pays for the rest.
"""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from pregel import storage
from pregel.engine.results.stored_table import PagedRows, StoredTable, with_keys
from pregel.errors import DamagedData, unknown_table
from pregel.graph.keys import KEYS, KeyedFolder, Keys
from pregel.mapreduce.shuffle import read_bucket
from pregel.storage import Location

FORMAT = storage.Format("result", 3)  # Format 3 may have wide keys, which a reader of format 2 would misread.
ORDER = "order.npy"  # uint32
_BLOCK_ROWS = 1 << 21


def column_file(position: int) -> str:
    """Files go by number, because a column's name is the user's text."""
    return f"column-{position:04d}.arrow"


def open_result(folder: Location) -> "StoredResult":
    result = StoredResult(folder)
    return _ParquetResult(folder) if result.version == 1 else result


class StoredResult(KeyedFolder, PagedRows):
    def __init__(self, folder: Location) -> None:
        super().__init__(folder, FORMAT)
        self.columns: list[str] = self.facts["columns"]  # `vertex` first
        self.key_columns: list[str] = self.facts.get("vertex_columns", [])  # the others that hold keys
        self.order_by: list[str] = self.facts.get("order_by", [])  # Earlier versions did not record it.
        # The checksum of the whole graph's keys. A run on some of its vertices has fewer keys itself.
        self.graph_keys: str = self.facts.get("graph_keys", self.checksums[KEYS])

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy in another process maps the files itself."""
        return open_result, (self.folder,)

    def __len__(self) -> int:
        return int(self.facts["rows"])

    def page(self, offset: int, limit: int) -> pa.Table:
        first, end = min(offset, len(self)), min(offset + limit, len(self))
        return self._rows(np.arange(first, end) if self._order is None else self._order[first:end])

    def row(self, key: Any) -> pa.Table:
        return self._rows(np.array([self._keys.find(key)]))

    def place(self, key: Any) -> int:
        """How many rows come before this vertex's."""
        id = self._keys.find(key)
        return id if self._order is None else int((self._order == id).argmax())

    def by_id(self, name: str, as_keys: bool = True) -> pa.Array:
        """A column in the order of the keys. Without `as_keys`, a column of vertices holds their ids."""
        return self._widened(name, self._arrays[name], as_keys)

    def cells(self, name: str, ids: pa.Array) -> pa.Array:
        """A column's cells for these ids. A null id gets a null."""
        return self._widened(name, self._arrays[name].take(ids))

    def in_blocks(self, name: str) -> Iterator[pa.Array]:
        """Like `by_id`, but in several parts if the stored cells must be converted."""
        cells = self._arrays[name]
        is_converted = name in self.facts["vertex_columns"] or pa.types.is_signed_integer(cells.type)
        if not is_converted:
            yield cells
            return
        for first in range(0, len(cells), _BLOCK_ROWS):
            yield self._widened(name, cells.take(np.arange(first, min(first + _BLOCK_ROWS, len(cells)))))

    def table(self, name: str) -> StoredTable:
        if name not in (tables := self.facts.get("tables", {})):
            raise unknown_table(name, tables)
        return StoredTable(self, name)

    def _widened(self, name: str, cells: pa.Array, as_keys: bool = True) -> pa.Array:
        if as_keys and name in self.facts["vertex_columns"]:
            return with_keys(self._keys, cells)
        return cells.cast(pa.int64()) if pa.types.is_signed_integer(cells.type) else cells

    def _rows(self, ids: Any) -> pa.Table:
        columns = {name: self._widened(name, cells.take(ids)) for name, cells in self._arrays.items()}
        return pa.table({"vertex": self._keys.take(ids), **columns})

    @functools.cached_property
    def _keys(self) -> Keys:
        return Keys(self)

    @functools.cached_property
    def _order(self) -> Any:
        return self.array(ORDER) if ORDER in self else None

    @functools.cached_property
    def _arrays(self) -> dict[str, pa.Array]:
        files = (self.file(column_file(position)) for position in range(len(self.columns) - 1))
        return {name: read_bucket(file).column(0) for name, file in zip(self.columns[1:], files, strict=True)}


class _ParquetResult(StoredResult):
    """Format 1 holds the sorted rows in Parquet, in groups of 32,768, and the number of each id's row."""

    ROWS, ROW_OF_ID, GROUP = "rows.parquet", "row-of-id.npy", 1 << 15

    def batches(self) -> Iterator[pa.RecordBatch]:
        self.file(self.ROWS)
        return super().batches()

    def page(self, offset: int, limit: int) -> pa.Table:
        """Reads only the row groups that it needs, which Parquet's own checksums guard."""
        import pyarrow.parquet as pq

        end = min(offset + limit, len(self))
        groups = range(offset // self.GROUP, -(-end // self.GROUP)) if offset < end else ()
        try:
            with pq.ParquetFile(str(self.folder / self.ROWS), page_checksum_verification=True) as file:
                rows = file.read_row_groups(groups, use_threads=False)
        except (OSError, pa.ArrowException) as error:
            raise DamagedData(f"{self.folder / self.ROWS} is damaged: run the job again") from error
        return rows.slice(offset % self.GROUP, max(end - offset, 0))

    def by_id(self, name: str, as_keys: bool = True) -> pa.Array:
        return self.page(0, len(self))[name].take(self.array(self.ROW_OF_ID)).combine_chunks()

    def in_blocks(self, name: str) -> Iterator[pa.Array]:
        yield self.by_id(name)

    def row(self, key: Any) -> pa.Table:
        return self.page(self.place(key), 1)

    def place(self, key: Any) -> int:
        return int(self.array(self.ROW_OF_ID)[self._keys.find(key)])
