"""Turns the two sides of a comparison into integers that have the same order, for the compiled search."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pregel.graph.columns import decoded

NULL = -(2**63)  # No comparison with it passes.
HIGHEST = 2**63 - 2  # One more than a code still fits in 64 bits.

Codes = NDArray[np.int64]


def own_codes(cells: pa.Array) -> Codes | None:
    """Codes that depend on each value alone. It returns None for text, and for numbers that are too large."""
    kind = cells.type
    if kind == pa.float64():
        # Adding zero turns -0.0 into 0.0. The bits of a negative float rise as it falls, so they are flipped.
        bits = (_without_nulls(cells) + 0.0).view(np.int64)
        codes = bits ^ (bits >> 63 & 2**63 - 1)
    elif pa.types.is_decimal128(kind):
        words = np.frombuffer(cells.fill_null(0).buffers()[1] or b"", np.int64)
        codes, high_words = words[: 2 * len(cells)].reshape(-1, 2).T
        if cells.offset or (high_words != codes >> 63).any():
            return None
    elif pa.types.is_temporal(kind):
        codes = _without_nulls(cells.view(pa.int32() if kind.bit_width == 32 else pa.int64()))
    elif pa.types.is_signed_integer(kind) or kind == pa.bool_():
        codes = _without_nulls(cells.cast(pa.int64()))
    else:
        return None
    if codes.min(initial=0) == NULL or codes.max(initial=0) > HIGHEST:
        return None
    codes = codes.astype(np.int64, copy=False)
    return np.where(cells.is_valid(), codes, NULL) if cells.null_count else codes


def joint_ranks(left: Sequence[pa.Array], right: Sequence[pa.Array]) -> tuple[list[Codes], list[Codes]]:
    """Each value's rank among the distinct values of both sides."""
    parts = [decoded(part) for part in (*left, *right)]
    if all(pa.types.is_signed_integer(part.type) for part in parts):
        parts = [part.cast(pa.int64()) for part in parts]
    elif pa.types.is_timestamp(parts[0].type):  # A formula's values have no time zone, and a column's may.
        parts = [part.view(pa.int64()) for part in parts]
    values = pa.chunked_array(parts)
    ranks = pc.index_in(values, pc.unique(values).drop_null().sort()).cast(pa.int64()).fill_null(NULL)
    split = np.split(ranks.to_numpy(), np.cumsum(list(map(len, parts)))[:-1])
    return split[: len(left)], split[len(left) :]


def _without_nulls(cells: pa.Array) -> NDArray[np.int64]:
    return np.asarray(cells.fill_null(0) if cells.null_count else cells)
