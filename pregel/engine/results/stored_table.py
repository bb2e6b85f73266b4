"""One of a result's tables: an Arrow file with the rows in order, in which a column of vertices holds ids.

The manifest's `tables` has for each its file, the row at which each batch starts, its columns of vertices,
and the columns of floats that are read as integers. A result without tables has no such fact.
"""

import abc
import bisect
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from pregel.graph.keys import KeyedFolder, Keys
from pregel.mapreduce.shuffle import open_buckets

BATCH_ROWS = 1 << 15


def with_keys(keys: Keys, ids: pa.Array) -> pa.Array:
    """Puts keys in the place of ids, in lists too."""
    if pa.types.is_large_list(ids.type):
        return pa.LargeListArray.from_arrays(ids.offsets, with_keys(keys, ids.values), mask=ids.is_null())
    return keys.take(ids)


class PagedRows(abc.ABC):
    """The rows of a result, or of one of its tables."""

    @abc.abstractmethod
    def __len__(self) -> int: ...

    @abc.abstractmethod
    def page(self, offset: int, limit: int) -> pa.Table: ...

    def batches(self) -> Iterator[pa.RecordBatch]:
        """All the rows. Damage is found at this call, before a caller has begun to send them anywhere."""
        self.page(0, 0)
        pages = (self.page(first, BATCH_ROWS) for first in range(0, len(self), BATCH_ROWS))
        return (batch for page in pages for batch in page.to_batches())


class StoredTable(PagedRows):
    def __init__(self, result: KeyedFolder, name: str) -> None:
        self._result, self._name, self._keys = result, name, Keys(result)
        self._facts = result.facts["tables"][name]
        self._starts: list[int] = self._facts["starts"]
        self.key_columns: list[str] = self._facts["vertex_columns"]

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy in another process maps the files itself."""
        return StoredTable, (self._result, self._name)

    def __len__(self) -> int:
        return self._starts[-1]

    def page(self, offset: int, limit: int) -> pa.Table:
        starts, end, parts = self._starts, min(offset + limit, len(self)), []
        with open_buckets(self._result.file(self._facts["file"])) as reader:
            while offset < end:
                number = bisect.bisect_right(starts, offset) - 1
                rows = np.arange(offset, min(end, starts[number + 1])) - starts[number]
                parts.append(reader.get_batch(number).take(rows))
                offset += len(rows)
            parts = parts or [reader.get_batch(0).take(np.arange(0))]
        return pa.Table.from_batches(map(self._shown, parts))

    def _shown(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        columns = dict(zip(batch.schema.names, batch.columns, strict=True))
        columns |= {name: with_keys(self._keys, columns[name]) for name in self.key_columns}
        columns |= {name: columns[name].cast(pa.int64()) for name in self._facts["whole_columns"]}
        return pa.record_batch(columns)
