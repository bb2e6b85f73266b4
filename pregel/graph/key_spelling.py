"""Converts keys to and from their spelling: the canonical text that CSV, JSON and messages use.

Integers are decimal, bytes are `0x` and hexadecimal digits, and a UUID has its usual hyphens. A tuple is its
parts with colons between them. Inside a part, `:` is written `%3A` and `%` is written `%25`.
"""

import binascii
import uuid
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pregel.graph import key_types
from pregel.graph.key_encoding import decode, encode
from pregel.graph.key_types import BYTES, INTEGER, TEXT, UNSIGNED, UUID, is_tuple, keeping_nulls
from pregel.graph.string_buffers import content_of, strings

SEPARATOR = ":"

_ESCAPES = ("%", "%25"), (SEPARATOR, "%3A")
_HYPHENS = 20, 16, 12, 8
_HEXADECIMAL = "(?i)^0x([0-9a-f]{2})*$"
_UUID = "(?i)^(0x)?[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}$"


def spelled(keys: pa.Array) -> pa.Array:
    """The spelling of each key. Null stays null."""
    if is_tuple(keys.type):
        parts = [_escaped(part) if part.type == TEXT else spelled(part) for part in keys.flatten()]
        return pc.binary_join_element_wise(*parts, pa.scalar(SEPARATOR, TEXT))
    if keys.type not in (BYTES, UUID):
        return keys.cast(TEXT)
    digits = keeping_nulls(encode(keys), _to_hexadecimal)
    if keys.type == BYTES:
        return pc.binary_replace_slice(digits, 0, 0, "0x")
    for place in _HYPHENS:
        digits = pc.binary_replace_slice(digits, place, place, "-")
    return digits


def spell(key: object) -> str:
    """Like `spelled`, for one Python value. Arrow gives a tuple as a mapping, so that is one too."""
    key = key.tolist() if isinstance(key, np.generic | np.ndarray) else key
    if isinstance(key, tuple | list | Mapping):
        parts = map(spell, key.values() if isinstance(key, Mapping) else key)
        return SEPARATOR.join(part.replace(*_ESCAPES[0]).replace(*_ESCAPES[1]) for part in parts)
    return f"0x{key.hex()}" if isinstance(key, bytes | bytearray) else str(key)


def for_json(key: object) -> object:
    """Spells a key of a type that JSON lacks. Any other value stays as it is."""
    return spell(key) if isinstance(key, bytes | bytearray | uuid.UUID | tuple | list | Mapping) else key


def shown(cells: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Spells the wide keys in a column, in lists too. Unsigned integers stay numbers."""
    if not key_types.holds_objects(cells.type):
        return cells
    cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    if cells.type == key_types.item_type(cells.type):
        return spelled(cells)
    offsets = np.r_[0, np.cumsum(pc.list_value_length(cells).fill_null(0))].astype(np.int64)
    return pa.LargeListArray.from_arrays(offsets, shown(cells.flatten()), mask=cells.is_null())


def converted(keys: pa.Array, kind: pa.DataType, exact: bool = False) -> pa.Array:
    """The same keys in another type, with null for each that it lacks. Text is read as a spelling.

    Unless `exact`, an integer may be written with spaces, a plus or leading zeros.
    """
    if keys.type == kind:
        return keys
    if is_tuple(keys.type) and is_tuple(kind):
        if keys.type.num_fields != kind.num_fields:
            return pa.nulls(len(keys), kind)
        parts = zip(key_types.parts_in_order(keys, kind), kind, strict=True)
        return key_types.tuples_of([converted(part, field.type, exact) for part, field in parts], kind.names)
    if keys.type in (INTEGER, UNSIGNED) and kind in (INTEGER, UNSIGNED):
        return pc.if_else(pc.less(keys.view(INTEGER), 0), None, keys.view(kind))
    text = spelled(keys)
    if is_tuple(kind):
        lists = pc.split_pattern(text, SEPARATOR)
        lists = pc.if_else(pc.equal(pc.list_value_length(lists), kind.num_fields), lists, None)
        pieces = [_unescaped(pc.list_element(lists, at)) for at in range(kind.num_fields)]
        return converted(key_types.tuples_of(pieces, kind.names), kind, exact)
    if kind in (INTEGER, UNSIGNED):
        return _integers(text, kind, exact)
    if kind == TEXT:
        return text
    text = pc.if_else(pc.match_substring_regex(text, _UUID if kind == UUID else _HEXADECIMAL), text, None)
    digits = pc.replace_substring_regex(text, "^0[xX]|-", "")
    return decode(keeping_nulls(digits, _from_hexadecimal), kind)


def _integers(text: pa.Array, kind: pa.DataType, exact: bool) -> pa.Array:
    pattern = "^(0|-?[1-9][0-9]{0,19})$" if exact else r"^\s*[-+]?[0-9]{1,20}\s*$"
    digits = pc.utf8_trim(pc.if_else(pc.match_substring_regex(text, pattern), text, None), " \t\r\n\f+")
    numbers = digits.cast(pa.decimal128(21))
    least, most = (0, 2**64 - 1) if kind == UNSIGNED else (-(2**63), 2**63 - 1)
    bounds = pa.array([str(least), str(most)]).cast(numbers.type)
    fits = pc.and_(pc.greater_equal(numbers, bounds[0]), pc.less_equal(numbers, bounds[1]))
    return pc.if_else(fits, numbers, None).cast(kind)


def _escaped(text: pa.Array) -> pa.Array:
    for letter, escape in _ESCAPES:
        text = pc.replace_substring(text, letter, escape)
    return text


def _unescaped(text: pa.Array) -> pa.Array:
    for letter, escape in reversed(_ESCAPES):
        text = pc.replace_substring(text, escape, letter)
    return text


def _to_hexadecimal(cells: pa.Array) -> pa.Array:
    data, offsets = content_of(cells)
    return strings(binascii.hexlify(data.data), offsets * 2)


def _from_hexadecimal(digits: pa.Array) -> pa.Array:
    data, offsets = content_of(digits)
    return strings(binascii.unhexlify(data.data), offsets // 2, BYTES)
