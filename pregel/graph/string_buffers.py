"""Arrow's arrays of strings as two numpy arrays, the bytes and their offsets, and back. No byte is copied."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pregel.graph.key_types import BYTES, TEXT

Bytes = NDArray[np.uint8]
Offsets = NDArray[np.int64]


def buffers_of(cells: pa.Array) -> tuple[Bytes, Offsets]:
    """Cell `i` is `data[offsets[i] : offsets[i + 1]]`. Both are read-only, so that kernels see one type."""
    cells = cells.cast(BYTES) if len(cells) else pa.array([], BYTES)  # An empty array may have no offsets.
    _, offsets, data = cells.buffers()
    return (
        np.frombuffer(memoryview(data or b"").toreadonly(), np.uint8),
        np.frombuffer(memoryview(offsets).toreadonly(), np.int64, len(cells) + 1, 8 * cells.offset),
    )


def content_of(cells: pa.Array) -> tuple[Bytes, Offsets]:
    """The same without the bytes that lie outside a slice, so that the offsets begin at 0."""
    data, offsets = buffers_of(cells)
    return data[offsets[0] : offsets[-1]], offsets - offsets[0]


def strings(data: bytes | bytearray | Bytes, offsets: Offsets, kind: pa.DataType = TEXT) -> pa.Array:
    """`kind` is large string or large binary. Text is not checked to be UTF-8."""
    return pa.Array.from_buffers(kind, len(offsets) - 1, [None, pa.py_buffer(offsets), pa.py_buffer(data)])


def invalid_utf8_offset(data: bytes | bytearray | Bytes) -> int | None:
    """None if the data is UTF-8. Arrow checks that faster than Python, but does not say where it fails."""
    try:
        strings(data, np.array([0, len(data)], np.int64)).validate(full=True)
    except pa.ArrowInvalid:
        try:
            bytes(data).decode()
        except UnicodeDecodeError as error:
            return error.start
    return None
