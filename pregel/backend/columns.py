"""A job's result as arrays, in the order of the graph's nodes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pregel.graph.key_encoding import encode
from pregel.schema.records import Job


class Columns:
    """Without a table and a job, these are the columns of a graph that has no nodes."""

    def __init__(
        self,
        table: pa.Table | None = None,
        job: Job | None = None,
        tables: Mapping[str, pa.Table] | None = None,
    ) -> None:
        self._table = None if table is None else table.take(pc.sort_indices(_encoded(table["vertex"])))
        self.job, self._tables = job, tables or {}

    @property
    def converged(self) -> bool:
        return self.job is None or self.job.converged is not False

    @property
    def nbytes(self) -> int:
        return sum(table.nbytes for table in (self._table, *self._tables.values()) if table is not None)

    def __getitem__(self, name: str) -> NDArray[Any]:
        """A column of numbers, with -1 for null."""
        return np.empty(0, np.int64) if self._table is None else _filled(self._table[name])

    def table(self, name: str) -> pa.Table:
        return self._tables[name]

    def positions(self, name: str, table: str | None = None) -> NDArray[np.int64]:
        """A column of keys as the positions of their nodes, with -1 for null. Lists of keys are flattened."""
        if self._table is None:
            return self[name]
        keys = (self._table if table is None else self._tables[table])[name]
        keys = pc.list_flatten(keys) if pa.types.is_large_list(keys.type) else keys
        found = pc.index_in(_encoded(keys), _encoded(self._table["vertex"]))
        return _filled(found.cast(pa.int64()))


def _encoded(keys: pa.ChunkedArray) -> pa.Array:
    return encode(keys.combine_chunks())


def _filled(column: pa.ChunkedArray) -> NDArray[Any]:
    return np.asarray((column.fill_null(-1) if column.null_count else column).to_numpy())
