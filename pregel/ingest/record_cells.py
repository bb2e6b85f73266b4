"""Turns the columns of a table of records into keys, and into the values that link them.

Every value gets one of the types that keys have. A date, a fraction or a boolean becomes the one text that
spells it, so values are equal only if they were.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pregel.errors import BadInput
from pregel.graph import columns, decimals, key_types
from pregel.graph.building.linking import Values
from pregel.graph.key_encoding import encode
from pregel.graph.key_spelling import spelled
from pregel.graph.key_types import BYTES, INTEGER, TEXT, UUID, in_key_type, is_tuple, is_wide, plural
from pregel.ingest.edgelist.batches import KEY_TYPES, as_key_type
from pregel.ingest.edgelist.cells import as_keys, refuse, whole_floats
from pregel.ingest.edgelist.wide_keys import cast_keys


def keys_of(parts: dict[str, pa.Array], are_typed: bool, kind: pa.DataType | None) -> pa.Array:
    """Unless they `are_typed`, text may hold integers. `kind` is the keys' type, once that is known."""
    kinds = [field.type for field in kind] if kind is not None and is_tuple(kind) else [kind]
    keys = [
        _key_part(name, cells, are_typed or kinds[at : at + 1] == [TEXT])
        for at, (name, cells) in enumerate(parts.items())
    ]
    if keys[1:] and any(is_tuple(part.type) for part in keys):
        raise BadInput("a part of the key is itself a tuple: name plain columns")
    whole = key_types.tuples_of(keys, list(parts)) if keys[1:] else keys[0]
    return whole if kind is None else cast_keys(whole, kind)


def _key_part(name: str, cells: pa.Array, is_typed: bool) -> pa.Array:
    if is_wide(cells.type):
        cells = in_key_type(cells)
    elif columns.stored_type(cells.type, False) in (INTEGER, pa.float64(), TEXT, pa.null()):
        cells = columns.decoded(cells)
    else:
        raise BadInput(f"the column {name!r} holds {cells.type}, and keys are {KEY_TYPES}")
    cells.validate(full=True)
    if cells.null_count:
        refuse(cells.is_null(), f"{name!r} is empty, and every record needs a key")
    cells = as_key_type(cells, "key")
    return cells if is_typed or cells.type != TEXT else as_keys(whole_floats(cells) or cells)[0]


def values_of(parts: dict[str, pa.Array], kind: pa.DataType | None) -> Values | None:
    """Those that are neither null nor empty, if there are any. Several columns make a tuple."""
    rows: NDArray[Any] | None
    if len(parts) > 1:
        label, cells, rows = "+".join(parts), pa.StructArray.from_arrays([*parts.values()], [*parts]), None
    else:
        ((label, cells),), rows = parts.items(), None
    while _is_list(cells.type):
        counts = pc.list_value_length(cells).fill_null(0).to_numpy()
        rows = (np.arange(len(cells), dtype=np.int32) if rows is None else rows).repeat(counts)
        cells = cells.flatten()
    values = _comparable(label, cells)
    if values.null_count:
        filled = np.flatnonzero(values.is_valid())
        values, rows = values.take(filled), filled if rows is None else rows[filled]
    if not len(values):
        return None
    if kind not in (None, values.type):
        values = encode(values) if kind == BYTES else spelled(values)
    return Values(values, rows)


def common_value_type(name: str, found: Sequence[tuple[str, pa.DataType]]) -> pa.DataType:
    """The type in which to compare a column whose type differs among files, which come with their names."""
    files = {kind: file for file, kind in found}
    if len(files) == 1:
        return next(iter(files))
    if files.keys() == {BYTES, UUID}:  # Polars turns UUIDs into bytes.
        return BYTES
    for odd in filter(lambda kind: BYTES in _part_types(kind), files):
        # Bytes may be text that was not marked as such, and a spelling would then miss its equals.
        other = next(kind for kind in files if kind != odd)
        raise BadInput(
            f"the column {name!r} holds {plural(odd)} in {files[odd]}, and {plural(other)} in "
            f"{files[other]}: convert it to one type"
        )
    return TEXT


def _part_types(kind: pa.DataType) -> list[pa.DataType]:
    return [field.type for field in kind] if is_tuple(kind) else [kind]


def _is_list(kind: pa.DataType) -> bool:
    types = pa.types
    tests = types.is_list, types.is_large_list, types.is_fixed_size_list
    return any(test(kind) for test in (*tests, types.is_list_view, types.is_large_list_view))


def _comparable(name: str, cells: pa.Array, is_part: bool = False) -> pa.Array:
    """The cells in a type of key. An empty one becomes null."""
    types = pa.types
    if types.is_struct(cells.type) and cells.type.num_fields and not is_part:
        parts = [_comparable(name, part, is_part=True) for part in cells.flatten()]
        return (
            key_types.tuples_of(parts, [f"part{at + 1}" for at in range(len(parts))])
            if parts[1:]
            else parts[0]
        )
    if key_types.key_type(cells.type) is not None and not types.is_struct(cells.type):
        cells = in_key_type(cells)
        if cells.type not in (TEXT, BYTES):
            return cells
        cells.validate(full=True)
        is_empty = pc.equal(pc.binary_length(cells), 0)
        return pc.if_else(is_empty, None, cells) if is_empty.true_count else cells
    cells = columns.decoded(cells)
    if types.is_floating(cells.type):
        return _of_floats(name, cells)
    if types.is_decimal(cells.type):
        return decimals.as_keys(cells)
    if types.is_timestamp(cells.type) or types.is_time(cells.type):
        if getattr(cells.type, "tz", None):
            cells = cells.cast(pa.timestamp(cells.type.unit, "UTC"))
        # The unit decides how many zeros follow the seconds. pandas keeps a date as its midnight.
        text = pc.replace_substring_regex(cells.cast(TEXT), r"(?:\.0+|(\.[0-9]*[1-9])0*)(Z?)$", r"\1\2")
        return pc.replace_substring_regex(text, " 00:00:00$", "")
    if types.is_date(cells.type) or cells.type in (pa.bool_(), pa.null()):
        return cells.cast(TEXT)
    part = "has a part that " * is_part
    raise BadInput(
        f"the column {name!r} {part}holds {cells.type}, which cannot link records: convert it to text"
    )


def _of_floats(name: str, given: pa.Array) -> pa.Array:
    """Whole numbers equal the integers that they stand for. NaN is null."""
    numbers = columns.nan_as_null(decimals.as_floats(given))
    plain = given.to_numpy(zero_copy_only=False)
    is_whole = decimals.are_exact_integers(plain)
    refuse(
        np.isfinite(plain) & (plain == np.floor(plain)) & ~is_whole,
        lambda row: (
            f"{name!r} has the float {plain[row]}, which is too large to tell from its neighbours: store "
            "such values as integers or text"
        ),
    )
    integers = pa.array(np.where(is_whole, plain, 0).astype(np.int64), mask=~is_whole)
    if integers.null_count == numbers.null_count:
        return integers
    return pc.coalesce(integers.cast(TEXT), numbers.cast(TEXT))
