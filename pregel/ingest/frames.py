"""Sees a table of any library as named columns, which become Arrow arrays only when they are needed."""

import numbers
import sys
from collections.abc import Mapping, Sequence, Sized
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pregel.errors import BadInput
from pregel.graph.decimals import are_exact_integers
from pregel.graph.key_objects import wide_from_python
from pregel.ingest.column_names import KEY_NAMES, ROW_POSITIONS


class Frame(NamedTuple):
    origin: str  # what the report calls its format
    names: list[str]
    raw: Sequence[Any]  # the columns, as their library has them

    def column(self, at: int) -> pa.Array | pa.ChunkedArray:
        cells = self.raw[at]
        return cells if isinstance(cells, pa.Array | pa.ChunkedArray) else pa.array(cells)

    def keys(self, at: int) -> pa.Array | pa.ChunkedArray:
        """Like `column`, for one that may hold UUIDs, tuples or unsigned integers as Python's objects."""
        cells = self.raw[at]
        has_objects = isinstance(cells, list | tuple) or getattr(cells, "dtype", None) == np.dtype(object)
        return (wide_from_python(cells) if has_objects else None) or self.column(at)


def as_frame(source: Any, first_names: Sequence[str], of_vertices: bool = False) -> Frame | None:
    """None if the object is no table. Columns without names get `first_names`, and then their numbers.

    A mapping is a table `of_vertices` only if it names its keys' column, as it might map keys to values.
    """
    pandas, polars = map(sys.modules.get, ("pandas", "polars"))
    if pandas and of_vertices and isinstance(source, pandas.Series):
        source = source.rename_axis("vertex").reset_index(name=source.name or "value")
    if pandas and isinstance(source, pandas.Series) and source.index.nlevels > 1:
        source = source.to_frame(source.name or "weight")
    if pandas and isinstance(source, pandas.DataFrame):
        index = _index_columns(source, of_vertices)
        names, cells = [*index, *map(str, source.columns)], [column for _, column in source.items()]
        return Frame("pandas", names, [*index.values(), *cells])
    if polars and isinstance(source, polars.LazyFrame):
        source = source.collect()
    if hasattr(source, "__arrow_c_stream__") or isinstance(source, pa.RecordBatch):
        try:
            table = pa.table(source)
        except (pa.ArrowException, TypeError, ValueError):
            raise BadInput("one column is no graph: give a table with a source and a target column") from None
        origin = "polars" if polars and isinstance(source, polars.DataFrame) else "arrow"
        return Frame(origin, table.column_names, table.columns)
    if isinstance(source, np.ndarray):
        return _from_numpy(source, first_names)
    if isinstance(source, list | tuple) and source:
        return _from_rows(source, first_names)
    if of_vertices and isinstance(source, Mapping) and not source.keys().isdisjoint(KEY_NAMES):
        return from_columns(source)
    return None


def _index_columns(frame: Any, of_vertices: bool) -> dict[str, Any]:
    """The levels of a frame's index as columns. An unnamed one counts only if it may hold keys."""
    index, found = frame.index, dict[str, Any]()
    for level, name in enumerate(index.names):
        cells = index.get_level_values(level).to_series()
        if name is not None:
            found |= {} if name in frame.columns else {str(name): cells}
        elif index.nlevels > 1:
            found[f"level_{level}"] = cells
        elif of_vertices and (cells.dtype.kind in "iu" or index.inferred_type in ("string", "categorical")):
            is_default = np.array_equal(cells, np.arange(len(cells)))
            found[ROW_POSITIONS if is_default else "__index_level_0__"] = cells
    return found


def from_columns(given: Mapping[Any, Any]) -> Frame:
    raw = [list(column) if getattr(column, "ndim", 1) > 1 else column for column in given.values()]
    are_columns = all(isinstance(column, Sized) and not isinstance(column, str) for column in raw)
    if not are_columns or len(set(map(len, raw))) > 1:
        raise BadInput("each value of the mapping must be a column, and all of the same length")
    return Frame("mapping", list(map(str, given)), raw)


def _from_numpy(array: Any, first_names: Sequence[str]) -> Frame:
    array = np.asarray(array)
    if array.dtype.names and array.ndim == 1:
        return Frame("numpy", list(array.dtype.names), [array[name] for name in array.dtype.names])
    if array.ndim != 2 or ("target" in first_names and _may_be_a_matrix(array)):
        raise BadInput(
            f"an array needs a row for each edge or vertex, and this one has the shape {array.shape}: "
            "transpose it or, if it is an adjacency matrix, give scipy.sparse.csr_array(matrix)"
        )
    raw = list(array.T)
    if array.dtype.kind == "f":  # One column of fractions makes floats of the keys too.
        for at, keys in enumerate(raw[: 1 + ("target" in first_names)]):
            if are_exact_integers(keys).all():
                raw[at] = keys.astype(np.int64)
    return Frame("numpy", _numbered(raw, first_names), raw)


def _may_be_a_matrix(array: Any) -> bool:
    """Edges have up to three columns, or else more rows. A small square of zeros and ones is in doubt."""
    rows, columns = array.shape
    return bool(columns >= max(4, rows) or (rows == columns and np.isin(array, (0, 1)).all()))


def _from_rows(rows: Sequence[Any], first_names: Sequence[str]) -> Frame:
    if all(isinstance(row, Mapping) for row in rows):
        names = list(dict.fromkeys(name for row in rows for name in row))
        return Frame("list", list(map(str, names)), [[row.get(name) for row in rows] for name in names])
    kinds = set(map(type, rows))
    if not all(issubclass(kind, tuple | list | np.ndarray) for kind in kinds) or len(set(map(len, rows))) > 1:
        raise BadInput("a list holds either paths, or tuples that all have the same length")
    raw = list(zip(*rows, strict=True))
    return Frame("list", list(getattr(rows[0], "_fields", ())) or _numbered(raw, first_names), raw)


def _numbered(raw: Sequence[Any], first_names: Sequence[str]) -> list[str]:
    """Names unnamed columns. Their order says which are the ends only for two, or for two and a weight."""
    numbered = [str(number + 1) for number in range(len(raw))]
    is_plain = len(raw) < 3 or (len(raw) == 3 and all(isinstance(cell, numbers.Real) for cell in raw[2][:1]))
    known = first_names if is_plain or "target" not in first_names else ()
    return [*known, *numbered[len(known) :]][: len(raw)]
