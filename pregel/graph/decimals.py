"""Converts decimals and narrow floats through their digits, so that each keeps the value it prints as."""

import contextlib
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

_MAX_DIGITS = 76  # of Arrow's widest decimal
_FLOAT_DIGITS = 15  # Any number with at most so many digits survives being a float.


def as_floats(numbers: pa.Array) -> pa.Array:
    """Gives the float nearest to each number as it is written.

    A plain cast makes 0.949999988 of a float32 0.95, and 0.9500000000000001 of a decimal one, and then
    neither equals the 0.95 in a filter. Different narrow floats are written differently, so they stay apart.
    """
    if numbers.type == pa.float16():  # Arrow writes these with more digits than they have.
        written = numbers.to_numpy(zero_copy_only=False).astype(str)
        return pa.array(written.astype(np.float64), mask=np.asarray(numbers.is_null()))
    if numbers.type == pa.float32() or pa.types.is_decimal(numbers.type):
        numbers = numbers.cast(pa.large_string())
    return numbers.cast(pa.float64(), safe=False)


def are_exact_integers(floats: NDArray[Any]) -> NDArray[np.bool_]:
    """Whether each is a whole number that is too small to have been rounded."""
    limit = 2.0 ** (np.finfo(floats.dtype).nmant + 1)
    return np.asarray((np.abs(floats) < limit) & (floats == np.floor(floats)))


def as_cells(decimals: pa.Array) -> pa.Array:
    """Integers if the type has no fraction, and else floats. If that would change any number, text."""
    if decimals.type.scale <= 0:
        return as_keys(decimals)
    floats = as_floats(decimals)
    with contextlib.suppress(pa.ArrowInvalid):  # A number that was rounded up may not fit the type.
        is_short = decimals.type.precision <= _FLOAT_DIGITS
        if is_short or floats.cast(pa.large_string()).cast(decimals.type).equals(decimals):
            return floats
    return as_text(decimals)


def as_keys(decimals: pa.Array) -> pa.Array:
    """Integers if all are whole and fit in 64 bits, and else text."""
    try:
        return decimals.cast(pa.int64())
    except pa.ArrowInvalid:
        return as_text(decimals)


def as_text(decimals: pa.Array) -> pa.Array:
    """Writes each number in one way, whatever its type's scale: with no exponent and no trailing zeros."""
    scale = max(decimals.type.scale, 0)
    unscaled = decimals.cast(pa.decimal256(_MAX_DIGITS, scale)).view(pa.decimal256(_MAX_DIGITS))
    signed = unscaled.cast(pa.large_string())
    if not scale:
        return signed
    digits = pc.utf8_lpad(pc.utf8_ltrim(signed, "-"), scale + 1, "0")
    text = pc.utf8_rtrim(pc.utf8_rtrim(pc.utf8_replace_slice(digits, -scale, -scale, "."), "0"), ".")
    return pc.if_else(pc.starts_with(signed, "-"), pc.utf8_replace_slice(text, 0, 0, "-"), text)
