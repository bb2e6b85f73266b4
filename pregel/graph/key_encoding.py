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

from pregel.graph.key_types import BYTES, INTEGER, TEXT, UNSIGNED, UUID, is_tuple, keeping_nulls, tuples_of
from pregel.graph.string_buffers import buffers_of, content_of, strings

_TOP_BIT = np.uint64(1 << 63)
_END = b"\0"
_ESCAPES = (b"\1", b"\1\2"), (b"\0", b"\1\1")


def encode(keys: pa.Array) -> pa.Array:
    """Encodes wide keys. Any other array is returned unchanged, here and by `decode`."""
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
    return keeping_nulls(stored, lambda valid: _decode_tuples(valid, kind)) if is_tuple(kind) else stored


def take_decoded(stored: pa.Array, ids: Any, kind: pa.DataType) -> pa.Array:
    """Decodes some of a graph's keys. UUIDs are eight times as fast to take without their offsets."""
    if kind == UUID and len(stored):
        data = stored.buffers()[2].slice(buffers_of(stored)[1][0])
        stored = pa.Array.from_buffers(UUID.storage_type, len(stored), [None, data])
    return decode(stored.take(ids), kind)


def _encode_tuples(tuples: pa.Array) -> pa.Array:
    pieces = []
    for at, part in enumerate(tuples.flatten(), 1):
        if part.type in (INTEGER, UNSIGNED):
            numbers = part.to_numpy().view(np.uint64) ^ _flip(part.type)
            pieces.append(strings(numbers.astype(">u8").view(np.uint8), np.arange(len(part) + 1) * 8, BYTES))
        elif part.type == UUID or at == tuples.type.num_fields:
            pieces.append(encode(part).cast(BYTES))
        else:
            escaped = part.cast(BYTES)
            for byte, escape in _ESCAPES if content_of(escaped)[0].min(initial=2) < 2 else ():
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
            for byte, escape in reversed(_ESCAPES) if content_of(piece)[0].min(initial=2) < 2 else ():
                piece = pc.replace_substring(piece, escape, byte)
        else:
            width = 16 if field.type == UUID else 8
            piece, rest = pc.binary_slice(rest, 0, width), pc.binary_replace_slice(rest, 0, width, b"")
        if field.type in (INTEGER, UNSIGNED):
            numbers = content_of(piece)[0].view(">u8") ^ _flip(field.type)
            parts.append(pa.array(numbers).view(field.type))
        else:
            parts.append(decode(piece, UUID) if field.type == UUID else piece.cast(field.type))
    return tuples_of(parts, kind.names)


def _flip(kind: pa.DataType) -> np.uint64:
    return _TOP_BIT if kind == INTEGER else np.uint64(0)
