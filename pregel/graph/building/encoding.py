"""Dictionary encoding: the distinct keys of some columns, and each cell as a row among those."""

import itertools
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pregel.graph.key_types import INTEGER, key_type

KeyRows = NDArray[np.int32]

_FEW = 1 << 15  # Arrow encodes fewer integers in less time than it takes to load compiled code.
_FEW_TEXTS = 1 << 19  # Fewer are not worth compiling for.


def dictionary_encode(columns: Sequence[pa.Array]) -> tuple[pa.Array, list[KeyRows]]:
    """The keys are in the order of their first appearance.

    The columns have no nulls, and wide keys are in their stored form. All get the first one's type of key.
    """
    kind = key_type(columns[0].type)
    columns = [column.cast(kind) for column in columns]
    cells = sum(map(len, columns))
    if kind == INTEGER and cells >= _FEW:
        # This loads numba, which the driver never needs.
        from pregel.graph.building.integer_encoding import encode_integers

        keys, rows = encode_integers([column.to_numpy() for column in columns])
        return pa.array(keys), rows
    if cells >= _FEW_TEXTS:
        from pregel.graph.building.text_encoding import encode_texts

        return encode_texts(columns)
    chunks = pa.chunked_array(columns).dictionary_encode().chunks  # They share one dictionary.
    if not cells:
        return pa.array([], kind), [np.zeros(0, np.int32) for _ in columns]
    indices = pa.chunked_array([chunk.indices for chunk in chunks])
    starts = itertools.pairwise(itertools.accumulate(map(len, columns), initial=0))
    return chunks[-1].dictionary, [indices[start:end].to_numpy() for start, end in starts]
