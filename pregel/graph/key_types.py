"""The types that keys can have, as Arrow types, and how other Arrow types become them.

Signed integers and text are plain keys, which are stored as they are. The others are wide: unsigned 64-bit
integers, bytes, UUIDs, and tuples, which are structs whose parts have any of those five types.
"""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa

INTEGER, UNSIGNED = pa.int64(), pa.uint64()
TEXT, BYTES, UUID = pa.large_string(), pa.large_binary(), pa.uuid()

_PARTS = {"integer": INTEGER, "unsigned integer": UNSIGNED, "text": TEXT, "bytes": BYTES, "uuid": UUID}

_PART_MARK = {b"pregel": b"part of a key"}  # It tells a tuple from any other struct that a program gives.

Description = str | dict[str, str]  # a type's name or, for a tuple, that of each part


def key_type(kind: pa.DataType) -> pa.DataType | None:
    """The type of key that holds an Arrow type, if any does."""
    types = pa.types
    if types.is_dictionary(kind):
        return key_type(kind.value_type)
    if types.is_struct(kind):
        parts = {field.name: key_type(field.type) for field in kind}
        is_flat = all(part is not None and not is_tuple(part) for part in parts.values())
        return pa.struct(parts) if is_flat and len(parts) == kind.num_fields > 1 else None
    if kind in (UNSIGNED, UUID):
        return kind
    if types.is_integer(kind):
        return INTEGER
    if kind in (pa.string(), TEXT, pa.string_view()):
        return TEXT
    is_binary = kind in (pa.binary(), BYTES, pa.binary_view()) or types.is_fixed_size_binary(kind)
    return BYTES if is_binary else None


def is_wide(kind: pa.DataType) -> bool:
    """Whether it is, or can become, a type of key other than signed integers and text."""
    return key_type(kind) not in (None, INTEGER, TEXT)


def is_tuple(kind: pa.DataType) -> bool:
    return bool(pa.types.is_struct(kind))


def holds_objects(kind: pa.DataType) -> bool:
    """Whether a column, or the lists in it, has keys that are neither numbers nor text."""
    item = item_type(kind)
    return item in (BYTES, UUID) or (
        is_tuple(item) and item.num_fields > 1 and item[0].metadata == _PART_MARK
    )


def item_type(kind: pa.DataType) -> pa.DataType:
    """The type of the items of lists, however deep. Any other type is returned as it is."""
    return item_type(kind.value_type) if pa.types.is_large_list(kind) or pa.types.is_list(kind) else kind


def in_key_type(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Casts cells to their `key_type`. A tuple that lacks a part becomes null."""
    kind = key_type(cells.type)
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(pa.dictionary(pa.int64(), kind))
    if isinstance(cells, pa.ChunkedArray):
        chunks = [in_key_type(chunk) for chunk in cells.chunks] or [pa.nulls(0, kind)]
        return pa.concat_arrays(chunks) if chunks[1:] else chunks[0]
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if is_tuple(cells.type):
        return tuples_of(list(map(in_key_type, cells.flatten())), cells.type.names)
    return cells if cells.type == kind else cells.cast(kind)


def tuples_of(parts: Sequence[pa.Array], names: Sequence[str]) -> pa.Array:
    """A tuple is null where any of its parts is."""
    nulls = [np.asarray(part.is_null()) for part in parts if part.null_count]
    fields = [pa.field(name, part.type, metadata=_PART_MARK) for name, part in zip(names, parts, strict=True)]
    mask = pa.array(np.any(nulls, axis=0)) if nulls else None
    return pa.StructArray.from_arrays(parts, fields=fields, mask=mask)


def parts_in_order(tuples: pa.Array, kind: pa.DataType) -> list[pa.Array]:
    """The parts in the order of `kind`: by name if both types have the same names, and else by position."""
    parts = dict(zip(tuples.type.names, tuples.flatten(), strict=True))
    return [parts[name] for name in (kind.names if parts.keys() == {*kind.names} else parts)]


def keeping_nulls(cells: pa.Array, convert: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """Applies a conversion that cannot take nulls."""
    if not cells.null_count:
        return convert(cells)
    is_valid = np.asarray(cells.is_valid())
    return convert(cells.filter(is_valid)).take(pa.array(is_valid.cumsum() - 1, mask=~is_valid))


def common_key_type(first: pa.DataType, second: pa.DataType) -> pa.DataType | None:
    """The type that keys of both types must get in one graph, if there is any.

    Text that meets wide keys is read as their spelling. Signed integers that meet unsigned ones become
    unsigned. Bytes that meet UUIDs become UUIDs, because Polars turns UUIDs into bytes. The caller must still
    check that each key fits.
    """
    if first == second:
        return first
    if is_tuple(first) and is_tuple(second) and first.num_fields == second.num_fields:
        pairs = zip(first, part_types(second, first), strict=True)
        parts = {field.name: common_key_type(field.type, other) for field, other in pairs}
        return None if any(part is None for part in parts.values()) else pa.struct(parts)
    for narrow, other in (first, second), (second, first):
        is_held = (narrow, other) in ((INTEGER, UNSIGNED), (INTEGER, TEXT), (BYTES, UUID))
        if is_held or (narrow == TEXT and is_wide(other)):
            return other
    return None


def part_types(kind: pa.DataType, like: pa.DataType) -> list[pa.DataType]:
    """The types of a tuple's parts, in the order of the matching parts of `like`."""
    return [part.type for part in parts_in_order(pa.nulls(0, kind), like)]


def description(kind: pa.DataType) -> Description:
    if is_tuple(kind):
        return {field.name: str(description(field.type)) for field in kind}
    return next(name for name, known in _PARTS.items() if known == kind)


def described(given: Description) -> pa.DataType:
    if isinstance(given, str):
        return _PARTS[given]
    return pa.struct({name: _PARTS[part] for name, part in given.items()})


def plural(kind: pa.DataType) -> str:
    """What messages and reports call keys of this type."""
    named = description(kind)
    if isinstance(named, dict):
        return f"tuples of {' and '.join(f'{name} ({part})' for name, part in named.items())}"
    return {"text": "text", "bytes": "bytes", "uuid": "UUIDs"}.get(named, f"{named}s")
