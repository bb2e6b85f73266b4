"""Keeps cells whose own type no column has: durations become seconds, and all others text."""

import contextlib
import json
from collections.abc import Iterable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pregel.graph.columns import TEXT, as_column, convert, decoded, stored_type

_WRAPPED = "python_objects"
_TICKS_A_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
_DUCKDB = {"threads": "1", "enable_external_access": "false", "autoinstall_known_extensions": "false"}


def as_edge_column(name: str, cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Like `as_column`, for any Arrow type. Lists, structs and maps are written as JSON."""
    if cells.type == pa.uint64() and (pc.max(cells).as_py() or 0) >= 2**63:
        return convert(cells, TEXT)
    if stored_type(cells.type, lists=False) is not None:
        return as_column(name, cells)
    cells = decoded(cells)
    if pa.types.is_struct(cells.type) and [field.name for field in cells.type] == [_WRAPPED]:
        return as_column(name, cells.field(0))
    if pa.types.is_duration(cells.type):
        return pc.divide(
            cells.cast(pa.int64()).cast(pa.float64(), safe=False), _TICKS_A_SECOND[cells.type.unit]
        )
    return cells.cast(TEXT) if pa.types.is_time(cells.type) else _written_by_duckdb(cells)


def wrapped(cells: pa.Array) -> pa.Array:
    """Marks converted cells, so that the reader of their file keeps them but never takes them for keys."""
    return pa.StructArray.from_arrays([cells], [_WRAPPED])


def objects_as_text(values: Iterable[Any]) -> pa.Array:
    """For Python's objects, of which Arrow can make no array."""
    written = map(_object_as_text, values)
    return pa.array([text and text.encode(errors="backslashreplace").decode() for text in written], TEXT)


def _object_as_text(value: Any) -> str | None:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, str):
        return value
    if isinstance(value, list | tuple | dict):
        with contextlib.suppress(TypeError, ValueError):  # JSON has no tuples as keys, and no cycles.
            return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)
    return None if (text := str(value)) in ("None", "nan", "NaT", "<NA>") else text


def _written_by_duckdb(cells: pa.Array) -> pa.Array:
    """Bytes that are not UTF-8 are escaped."""
    import duckdb  # Few tables have such a column, and loading DuckDB takes time.

    is_binary = cells.type in (pa.binary(), pa.large_binary())
    written = "coalesce(try(decode(cell)), cell::TEXT)" if is_binary else "cell"
    written = "to_json(cell)" if pa.types.is_nested(cells.type) else written
    with contextlib.suppress(duckdb.Error), duckdb.connect(config={**_DUCKDB}) as connection:
        connection.execute("SET TimeZone = 'UTC'").register("cells", pa.table({"cell": cells}))
        return convert(pa.table(connection.sql(f"SELECT {written}::TEXT FROM cells")).column(0), TEXT)
    return objects_as_text(cells.to_pylist())  # DuckDB lacks a few of Arrow's types, such as an empty struct.
