"""Spreads the making of a large result over the workers, each of which takes a range of the vertex ids.

A worker turns the rows of its range into columns, and writes them to a file. The first worker copies these
files together on the disk, so that the joined columns are mapped and take no process's memory.
"""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pregel.engine.protocol import Assignment
from pregel.engine.results.columns import Column, from_arrow
from pregel.errors import JobFailed
from pregel.graph.spooling import concatenated, spooled_arrays
from pregel.mapreduce.shuffle import bucket_order, read_shared, write_buckets
from pregel.storage import Location

Selection = slice | NDArray[np.intp]
_HOLDS_IDS = {b"holds": b"ids"}


def id_ranges(assignment: Assignment, vertices: int) -> list[range]:
    """The range of ids for each worker that takes part. The first worker makes a small result alone."""
    workers = len(assignment.boundaries) - 1
    count = min(max(vertices // assignment.tuning.result_range_rows, 1), workers)
    return [range(*ends) for ends in itertools.pairwise(vertices * at // count for at in range(count + 1))]


def selections(ids: NDArray[Any], ranges: Sequence[range]) -> list[Selection]:
    """For each range, the positions of the ids that lie in it."""
    if len(ranges) == 1:
        return [slice(None)]
    range_of_row = np.searchsorted([span.stop for span in ranges], ids, "right")
    order, boundaries = bucket_order(range_of_row, len(ranges))
    return list(np.split(order, boundaries[1:-1]))


def row_positions(slot_of_id: NDArray[np.uint32], ids: range) -> NDArray[np.uint32]:
    """The rows of a range arrive in the order of their slots. This says where the row of each id is."""
    if len(ids) == len(slot_of_id):
        return slot_of_id
    positions = np.empty(len(ids), np.uint32)
    positions[slot_of_id[ids.start : ids.stop].argsort()] = np.arange(len(ids))
    return positions


def write_range(file: Location, columns: dict[str, Column]) -> None:
    arrays = [column.widened().to_arrow() for column in columns.values()]
    schema = pa.schema(
        pa.field(name, array.type, metadata=_HOLDS_IDS if column.holds_ids else None)
        for (name, column), array in zip(columns.items(), arrays, strict=True)
    )
    write_buckets(file, [pa.RecordBatch.from_arrays(arrays, schema=schema)])


def joined_columns(files: Sequence[Location], near: Location) -> dict[str, Column]:
    """Joins the ranges. Where types were inferred, one range may have integers and another floats."""
    batches = [read_shared(file) for file in files]
    # A range in which `output` gave only None knows neither the names of the columns nor their types.
    schemas = [batch.schema for batch in batches if batch.schema != pa.schema({"value": pa.null()})]
    if len({frozenset(schema.names) for schema in schemas}) > 1:
        raise JobFailed("output must give the same columns for every vertex")
    try:
        fields = pa.unify_schemas(schemas or [batches[0].schema], promote_options="permissive")
        return {field.name: _joined_column(batches, field, near) for field in fields}
    except pa.ArrowException as error:
        raise JobFailed(f"output must return one type for every vertex: {error}") from None


def _joined_column(batches: Sequence[pa.RecordBatch], field: pa.Field, near: Location) -> Column:
    parts = [
        batch[field.name] if field.name in batch.column_names else pa.nulls(len(batch)) for batch in batches
    ]
    if any(part.type != field.type for part in parts):
        parts = spooled_arrays((part.cast(field.type) for part in parts), near)
    cells = concatenated(parts, near) if _holds_numbers(field.type) else pa.concat_arrays(parts)
    return from_arrow(cells, field.metadata == _HOLDS_IDS)


def _holds_numbers(kind: pa.DataType) -> bool:
    """Any other column comes from Python objects, and is joined in memory."""
    return _holds_numbers(kind.value_type) if pa.types.is_large_list(kind) else pa.types.is_primitive(kind)
