"""Dictionary encoding: the distinct keys of some columns, and each cell as a row among those."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

KeyRows = NDArray[np.int32]

_MAX_SPAN_PER_CELL = 4  # Integers that lie this close together index a table, which beats hashing.
_FEW = 1 << 15  # Arrow hashes so few integers sooner than compiled code is loaded.


def builder_type(kind: pa.DataType) -> pa.DataType:
    """The one of the builder's three types of key that holds this one."""
    if pa.types.is_integer(kind):
        return pa.int64()
    return pa.large_binary() if kind in (pa.binary(), pa.large_binary()) else pa.large_string()


def encode(columns: Sequence[pa.Array], in_order: bool = False) -> tuple[pa.Array, list[KeyRows]]:
    """The columns have no nulls. Their cells are cast to the builder's type for the first.

    With `in_order`, the keys are in the order of their first appearance.
    """
    key_type = builder_type(columns[0].type)
    columns = [column.cast(key_type) for column in columns]
    cells = sum(map(len, columns))
    if key_type == pa.int64() and cells >= _FEW:
        keys, rows = _encode_integers([column.to_numpy() for column in columns], in_order)
        return pa.array(keys), rows
    chunks = pa.chunked_array(columns).dictionary_encode().chunks  # They share one dictionary.
    if not cells:
        return pa.array([], key_type), [np.zeros(0, np.int32) for _ in columns]
    indices = pa.chunked_array([chunk.indices for chunk in chunks])
    starts = itertools.pairwise(itertools.accumulate(map(len, columns), initial=0))
    return chunks[-1].dictionary, [indices[start:end].to_numpy() for start, end in starts]


def _encode_integers(columns: list[NDArray[Any]], in_order: bool) -> tuple[NDArray[Any], list[KeyRows]]:
    lowest = min(int(column.min()) for column in columns if len(column))
    highest = max(int(column.max()) for column in columns if len(column))
    if not in_order and lowest >= 0 and highest < _MAX_SPAN_PER_CELL * sum(map(len, columns)):
        is_used = np.zeros(highest + 1, bool)
        for column in columns:
            is_used[column] = True
        rows = np.cumsum(is_used, dtype=np.int32) - 1
        return np.flatnonzero(is_used), [rows.take(column, mode="wrap") for column in columns]
    # This loads numba, which the driver never needs.
    from pregel.graph.building.hash_table import hash_encode

    return hash_encode(columns)
