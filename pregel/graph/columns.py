"""The types that a column of vertices or edges can have, and how other Arrow types become them."""

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pregel.errors import BadInput, BadParameter, PregelError, did_you_mean
from pregel.graph import decimals, key_types

TEXT = pa.large_string()
TIMESTAMP, ZONED_TIMESTAMP = pa.timestamp("us"), pa.timestamp("us", "UTC")

TYPE_NAMES = {
    pa.int64(): "integer",
    pa.float64(): "float",
    pa.bool_(): "boolean",
    TEXT: "text",
    pa.date32(): "date",
    TIMESTAMP: "timestamp",
    ZONED_TIMESTAMP: "timestamp",
    pa.large_list(pa.int64()): "list of integers",
    pa.large_list(pa.float64()): "list of floats",
    pa.large_list(TEXT): "list of text",
}

# Within each of these, a type holds every value of those before it.
_WIDENING = [
    [pa.int64(), pa.float64()],
    [pa.date32(), TIMESTAMP, ZONED_TIMESTAMP],
    [pa.large_list(pa.int64()), pa.large_list(pa.float64())],
]

MAX_NAME = 1000


def stored_type(kind: pa.DataType, lists: bool) -> pa.DataType | None:
    """The column type that holds an Arrow type, if any does. The null type is one not yet known.

    Decimals that this type would change are kept as text instead.
    """
    types = pa.types
    if types.is_dictionary(kind):
        return stored_type(kind.value_type, lists)
    if types.is_integer(kind) or (types.is_decimal(kind) and kind.scale <= 0):
        return pa.int64()
    if types.is_floating(kind) or types.is_decimal(kind):
        return pa.float64()
    if kind in (pa.string(), TEXT, pa.string_view()):
        return TEXT
    if types.is_date(kind):
        return pa.date32()
    if types.is_timestamp(kind):
        return ZONED_TIMESTAMP if kind.tz else TIMESTAMP
    if lists and (types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind)):
        item = pa.float64() if kind.value_type == pa.null() else stored_type(kind.value_type, False)
        return pa.large_list(item) if item in (pa.int64(), pa.float64(), TEXT) else None
    return kind if kind in (pa.bool_(), pa.null()) else None


def as_column(name: str, cells: pa.Array | pa.ChunkedArray, lists: bool = False) -> pa.Array:
    """Converts cells to the column type that holds them. Only vertices may have `lists`."""
    kind = stored_type(cells.type, lists)
    if kind is None:
        raise BadInput(f"the column {name!r} holds {cells.type}, which cannot be kept: convert it to text")
    try:
        converted = _converted_exactly(name, decoded(cells), kind)
        converted.validate(full=True)
    except pa.ArrowException as error:
        raise BadInput(f"the column {name!r} cannot be kept as {type_name(kind)}: {error}") from None
    return converted


def _converted_exactly(name: str, cells: pa.Array, kind: pa.DataType) -> pa.Array:
    if cells.type == kind:
        return cells
    if pa.types.is_large_list(kind):
        lists = cells.cast(pa.large_list(cells.type.value_type))
        items = as_column(name, lists.flatten())
        items = items.cast(kind.value_type) if items.type == pa.null() else items
        offsets = np.r_[0, np.cumsum(pc.list_value_length(lists).fill_null(0))].astype(np.int64)
        return pa.LargeListArray.from_arrays(offsets, items, mask=lists.is_null())
    if pa.types.is_decimal(cells.type):
        return decimals.as_cells(cells)
    if pa.types.is_floating(cells.type):
        return decimals.as_floats(cells)
    converted = convert(cells, kind)
    has_nanoseconds = pa.types.is_timestamp(cells.type) and cells.type.unit == "ns"
    is_rounded = has_nanoseconds and not converted.cast(cells.type).equals(cells)
    if is_rounded and pc.count_distinct(converted) != pc.count_distinct(cells):
        raise BadInput(
            f"the column {name!r} has times that differ by less than a microsecond, which a timestamp "
            "cannot tell apart: round them, or convert them to integers"
        )
    return converted


def decoded(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    """One array of plain values.

    Arrow cannot decode a dictionary of string views, which Polars makes, so text is cast first.
    """
    kind = cells.type.value_type if pa.types.is_dictionary(cells.type) else cells.type
    kind = TEXT if kind in (pa.string(), pa.string_view()) else kind
    if pa.types.is_list(kind):  # The chunks together may have more items than such a list can count.
        kind = pa.large_list(kind.value_type)
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(pa.dictionary(pa.int64(), kind))
    return convert(cells, kind)


def widen(name: str, cells: pa.Array, kind: pa.DataType) -> pa.Array:
    """Converts a part of a column to the `common_type` of all its parts, unless that would round integers."""
    try:
        return cells if cells.type == kind else cells.cast(kind)
    except pa.ArrowInvalid:
        raise BadInput(
            f"the column {name!r} has both floats, and integers too large for a float to tell them apart: "
            "convert all its values to integers, to floats or to text"
        ) from None


def nan_as_null(cells: pa.Array) -> pa.Array:
    if cells.type == pa.float64() and (nan := pc.is_nan(cells)).true_count:
        return pc.if_else(nan, None, cells)
    return cells


def convert(cells: pa.Array | pa.ChunkedArray, kind: pa.DataType) -> pa.Array:
    """A cast that may round to a float or to a microsecond, but never lets an integer overflow."""
    options = pc.CastOptions(kind, allow_float_truncate=True, allow_time_truncate=True)
    converted = cells if cells.type == kind else cells.cast(options=options)
    if isinstance(converted, pa.ChunkedArray):
        return converted.chunk(0) if converted.num_chunks == 1 else converted.combine_chunks()
    return converted


def as_numbers(cells: pa.Array, kind: pa.DataType) -> NDArray[Any]:
    """As programs read them: a time is microseconds since 1970, and a null is zero."""
    cells = convert(
        convert(cells, TIMESTAMP).view(pa.int64()) if pa.types.is_temporal(cells.type) else cells, kind
    )
    return np.asarray(cells.fill_null(0) if cells.null_count else cells)


def common_type(kinds: Iterable[pa.DataType]) -> pa.DataType | None:
    """The narrowest column type that holds all of these, if one does."""
    # Lists whose items have other field names are equal, and yet hash differently, so no set will do.
    known = [kind for kind in kinds if kind != pa.null()] or [pa.null()]
    chains = (chain for chain in ([known[0]], *_WIDENING) if all(kind in chain for kind in known))
    return next((max(known, key=chain.index) for chain in chains), None)


def merged_type(name: str, old: pa.Array | pa.ChunkedArray, new: pa.DataType) -> pa.DataType:
    """The type of a stored column that is about to get more cells."""
    kind = common_type([old.type if old.null_count < len(old) or new == pa.null() else pa.null(), new])
    if kind is None and (old.type, new) in ((pa.int64(), TEXT), (TEXT, pa.int64())):
        return TEXT  # An integer has only one spelling, so `10115` can stand beside `01067`.
    if kind is None:
        raise BadInput(
            f"the column {name!r} is {type_name(old.type)} in the graph, and {type_name(new)} in the new "
            "rows: convert the new ones"
        )
    return kind


def settled(kind: pa.DataType) -> pa.DataType:
    """A column in which every cell is null is stored as text."""
    return TEXT if kind == pa.null() else kind


def as_vertex_column(name: str, cells: pa.Array | pa.ChunkedArray, key_type: pa.DataType) -> pa.Array:
    """Like `as_column`, but cells that have the type of the graph's wide keys keep it."""
    if key_types.is_wide(key_type):
        if key_types.key_type(cells.type) == key_type:
            return key_types.in_key_type(cells)
        if pa.types.is_large_list(cells.type) and cells.type.value_type == key_type:
            return convert(cells, cells.type)
    return as_column(name, cells, lists=True)


def type_name(kind: pa.DataType) -> str:
    if key_types.is_wide(item := key_types.item_type(kind)):
        return "key" if item == kind else "list of keys"
    return next(name for known, name in TYPE_NAMES.items() if known == settled(kind))


def check_name(name: str, taken: Collection[str], error: type[PregelError] = BadInput) -> None:
    """`taken` holds the names that the graph's tables give to keys and weights."""
    if not name.strip() or len(name) > MAX_NAME or "\0" in name:
        raise error(f"a column's name has 1 to {MAX_NAME:,} characters and no zero byte, unlike {name!r:.80}")
    if name in taken:
        raise error(f"a column cannot be named {name!r}, which the graph's own tables use: rename it")


def find_name(name: str, known: Collection[str], noun: str) -> str:
    """The known name that a user means: this very one, or else the only one that differs just in case."""
    alike = [other for other in known if other.casefold() == name.casefold()]
    if name in known or len(alike) == 1:
        return name if name in known else alike[0]
    listed = f"there are {', '.join(map(repr, alike or list(known)[:30]))}" if known else "the graph has none"
    hint = listed if alike else did_you_mean(name, known, listed, repr)
    raise BadParameter(f"there is no {noun} {name!r:.200}: {hint}")
