"""Keys as Python's objects: int, str, bytes, `uuid.UUID` and tuple."""

import uuid
from collections.abc import Collection
from typing import Any

import pyarrow as pa

from pregel.graph import key_types
from pregel.graph.key_types import UNSIGNED, UUID


def to_python(cells: pa.Array | pa.ChunkedArray) -> list[Any]:
    """Like `to_pylist`, but gives a tuple of keys as a tuple, which can be hashed, instead of a dict."""
    values: list[Any] = cells.to_pylist()
    has_tuples = key_types.holds_objects(cells.type) and key_types.is_tuple(key_types.item_type(cells.type))
    return _with_tuples(values) if has_tuples else values


def _with_tuples(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_with_tuples, value))
    return None if value is None else tuple(value.values())


def wide_from_python(values: Collection[Any]) -> pa.Array | None:
    """The array of UUIDs, of tuples or of unsigned integers, whose types Arrow does not infer. Else None."""
    first = next(iter(values), None)
    if not isinstance(first, uuid.UUID | tuple | int) or len(set(map(type, values))) > 1:
        return None
    if isinstance(first, uuid.UUID):
        return pa.ExtensionArray.from_storage(UUID, pa.array([key.bytes for key in values], pa.binary(16)))
    if isinstance(first, int):
        return pa.array(values, UNSIGNED) if min(values) >= 0 and 2**63 <= max(values) < 2**64 else None
    if set(map(len, values)) != {len(first)}:
        return None
    try:
        parts = [wide_from_python(part) or pa.array(part) for part in zip(*values, strict=True)]
    except (pa.ArrowException, OverflowError):
        return None
    names = getattr(first, "_fields", None) or [f"part{at + 1}" for at in range(len(parts))]
    tuples = pa.StructArray.from_arrays(parts, names)
    return tuples if key_types.is_wide(tuples.type) else None
