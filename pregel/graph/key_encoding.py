"""Stores wide keys as int64 or as bytes that sort as the keys do, which is all that the builder must know.

An unsigned integer is an int64 with its top bit flipped, and a UUID is its 16 bytes. A tuple is its parts in
a row. There an integer is 8 bytes, the highest first, and a signed one has its top bit flipped. Text or bytes
before the last part end in a zero byte, and have their own bytes 0 and 1 escaped.

Graphs on disk depend on this layout.
"""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pregel.graph.key_types import BYTES, INTEGER, TEXT, UNSIGNED, UUID, is_tuple, keeping_nulls, tuples_of

_TOP_BIT = np.uint64(1 << 63)
_END = b"\0"
_ESCAPES = (b"\1", b"\1\2"), (b"\0", b"\1\1")


def encode(keys: pa.Array) -> pa.Array:
    """Plain keys, and cells of a type that no key has, stay as they are. So they do in `decode`."""
    if keys.type == UNSIGNED:
        return pc.bit_wise_xor(keys, pa.scalar(_TOP_BIT)).view(INTEGER)
    if keys.type == UUID:
        return keys.storage.cast(BYTES)
    return keeping_nulls(keys, _encode_tuples) if is_tuple(keys.type) else keys


def decode(stored: pa.Array, kind: pa.DataType) -> pa.Array:
    if kind == UNSIGNED:
        return pc.bit_wise_xor(stored.cast(INTEGER).view(UNSIGNED), pa.scalar(_TOP_BIT))
    if kind == UUID:
        return pa.ExtensionArray.from_storage(UUID, stored.cast(UUID.storage_type))
    return keeping_nulls(stored, lambda own: _decode_tuples(own, kind)) if is_tuple(kind) else stored


def contents(strings: pa.Array) -> tuple[NDArray[np.int64], NDArray[np.uint8]]:
    """Where each of some large strings starts, from 0 on, and the bytes of them all."""
    if not len(strings):
        return np.zeros(1, np.int64), np.zeros(0, np.uint8)
    _, offsets, data = strings.buffers()
    starts = np.frombuffer(offsets, np.int64)[strings.offset : strings.offset + len(strings) + 1]
    return starts - starts[0], np.frombuffer(data or b"", np.uint8)[starts[0] : starts[-1]]


def strings_of(offsets: NDArray[np.int64], data: Any) -> pa.Array:
    return pa.Array.from_buffers(BYTES, len(offsets) - 1, [None, pa.py_buffer(offsets), pa.py_buffer(data)])


def _encode_tuples(tuples: pa.Array) -> pa.Array:
    pieces = []
    for at, part in enumerate(tuples.flatten(), 1):
        if part.type in (INTEGER, UNSIGNED):
            numbers = part.to_numpy().view(np.uint64) ^ _flip(part.type)
            pieces.append(strings_of(np.arange(len(part) + 1) * 8, numbers.astype(">u8").view(np.uint8)))
        elif part.type == UUID or at == tuples.type.num_fields:
            pieces.append(encode(part).cast(BYTES))
        else:
            escaped = part.cast(BYTES)
            for byte, escape in _ESCAPES if contents(escaped)[1].min(initial=2) < 2 else ():
                escaped = pc.replace_substring(escaped, byte, escape)
            pieces += [escaped, pa.scalar(_END, BYTES)]
    return pc.binary_join_element_wise(*pieces, pa.scalar(b"", BYTES))


def _decode_tuples(rest: pa.Array, kind: pa.DataType) -> pa.Array:
    parts = []
    for at, field in enumerate(kind, 1):
        if at == kind.num_fields:
            piece = rest
        elif field.type in (TEXT, BYTES):
            halves = pc.split_pattern(rest, _END, max_splits=1)
            piece, rest = pc.list_element(halves, 0), pc.list_element(halves, 1)
            for byte, escape in reversed(_ESCAPES) if contents(piece)[1].min(initial=2) < 2 else ():
                piece = pc.replace_substring(piece, escape, byte)
        else:
            width = 16 if field.type == UUID else 8
            piece, rest = pc.binary_slice(rest, 0, width), pc.binary_replace_slice(rest, 0, width, b"")
        if field.type in (INTEGER, UNSIGNED):
            numbers = contents(piece)[1].view(">u8") ^ _flip(field.type)
            parts.append(pa.array(numbers).view(field.type))
        else:
            parts.append(decode(piece, UUID) if field.type == UUID else piece.cast(field.type))
    return tuples_of(parts, kind.names)


def _flip(kind: pa.DataType) -> np.uint64:
    return _TOP_BIT if kind == INTEGER else np.uint64(0)
