"""The stored matches of a pattern, with the graph's keys beside them so that they outlive the graph.

The rows stay in the Arrow files that the workers wrote. The manifest's `spans` puts them in order: each names
a file, a batch, a first row and a number of rows. A column of uint32 holds ids, and other integers are read
as int64. `columns.arrow` has the columns, and no rows.
"""

import bisect
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from pregel import storage
from pregel.engine.results.stored_table import PagedRows
from pregel.graph.keys import KeyedFolder, Keys
from pregel.mapreduce.shuffle import open_buckets, write_buckets
from pregel.storage import Checksums, Location

FORMAT = storage.Format("result of a match", 1)
COLUMNS = "columns.arrow"


def seal_matches(
    folder: Location,
    graph: KeyedFolder,
    schema: pa.Schema,
    count: int,
    spans: Sequence[tuple[str, int, int, int]],
    files: Checksums,
) -> None:
    """Any other file in the folder is from a lost worker or from beyond the limit, and is deleted."""
    storage.delete([file for file in folder.glob("*") if file.name not in files])
    write_buckets(folder / COLUMNS, [pa.RecordBatch.from_pylist([], schema)])
    checksums = files | storage.sync(folder / COLUMNS) | graph.link_keys(folder)
    storage.seal(folder, FORMAT, checksums, {"columns": schema.names, "count": count, "spans": spans})


class StoredMatches(KeyedFolder, PagedRows):
    def __init__(self, folder: Location) -> None:
        super().__init__(folder, FORMAT)
        self.columns: list[str] = self.facts["columns"]
        self.count: int = self.facts["count"]  # of the matches, even if they were only counted
        self._spans, self._keys = self.facts["spans"], Keys(self)
        self._starts = [0, *itertools.accumulate(rows for *_, rows in self._spans)]

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy in another process maps the files itself."""
        return StoredMatches, (self.folder,)

    def __len__(self) -> int:
        return self._starts[-1]

    def page(self, offset: int, limit: int) -> pa.Table:
        end, parts = min(offset + limit, len(self)), []
        while offset < end:
            number = bisect.bisect_right(self._starts, offset) - 1
            file, batch, first_row, _ = self._spans[number]
            rows = min(end, self._starts[number + 1]) - offset
            with open_buckets(self.file(file)) as reader:
                parts.append(reader.get_batch(batch).slice(first_row + offset - self._starts[number], rows))
            offset += rows
        return pa.Table.from_batches([self._shown(pa.concat_batches(parts or [self.batch(COLUMNS)]))])

    def batches(self) -> Iterator[pa.RecordBatch]:
        self.verify()
        return super().batches()

    def _shown(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        def shown(cells: pa.Array) -> pa.Array:
            if cells.type == pa.uint32():
                return self._keys.take(cells)
            return cells.cast(pa.int64()) if pa.types.is_signed_integer(cells.type) else cells

        return pa.record_batch(list(map(shown, batch.columns)), self.columns)
