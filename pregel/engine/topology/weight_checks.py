"""Refuses weights that are missing, infinite or, for some programs, negative, before any superstep."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pregel.engine.protocol import Assignment
from pregel.engine.topology.partitions import Partitions
from pregel.engine.topology.view import uses_weights
from pregel.errors import BadParameter
from pregel.graph import columns
from pregel.graph.key_objects import to_python
from pregel.graph.keys import Keys
from pregel.graph.stored import ID_OF_SLOT, StoredGraph
from pregel.program.code import refusal


def check_weights(assignment: Assignment, partitions: Partitions) -> None:
    """Looks at the stored edges of a worker's own partitions, since a merge could hide a bad weight."""
    graph, column, declaration = partitions.graph, partitions.view.column, assignment.code.declaration
    signed = declaration.cls.negative_weights
    # The graph's own weights are all finite, and its manifest has the smallest.
    stored_are_valid = signed or not graph.weighted or graph.facts.get("least_weight", -1) >= 0
    if not uses_weights(assignment) or (column is None and stored_are_valid):
        return
    for partition in partitions.numbers:
        if fault := _first_fault(graph, partition, column, signed):
            by_switch = column is None and assignment.arguments.get("weighted")
            parameter = "weighted" if by_switch else declaration.weight_column
            raise refusal(assignment.code.name, BadParameter(fault, parameter))


def _first_fault(graph: StoredGraph, partition: int, column: str | None, signed: bool) -> str | None:
    offsets, neighbors, weights = graph.adjacency(partition, "out")
    cells = pa.array(weights) if column is None else graph.edge_column(column, partition, "out")
    if cells.null_count:
        position, weight = pc.index(cells.is_null(), True).as_py(), np.nan
    else:
        weights = columns.as_numbers(cells, pa.float64())
        usable = np.isfinite(weights) & (signed | (weights >= 0))
        if usable.all():
            return None
        position = usable.argmin()
        weight = weights[position]

    name = _as_in_a_filter(column or "weight")
    if np.isnan(weight):
        cause, condition = f"has no value in the column {column!r}", f"{name} IS NOT NULL"
    elif np.isinf(weight):
        cause, condition = f"weighs {weight}", f"isfinite({name})"
    else:
        cause, condition = f"has the negative weight {weight:g}, which it cannot take", f"{name} >= 0"
    source = graph.starts[partition] + offsets.searchsorted(position, "right") - 1
    ends = to_python(Keys(graph).take(graph.array(ID_OF_SLOT)[[source, neighbors[position]]]))
    return (
        f"the edge from {ends[0]!r:.200} to {ends[1]!r:.200} {cause}. "
        f"To leave such edges out, run it with the edge filter: {condition}"
    )


def _as_in_a_filter(column: str) -> str:
    import duckdb

    is_plain = column.isidentifier() and duckdb.tokenize(column) == [(0, duckdb.token_type.identifier)]
    return column if is_plain else '"{}"'.format(column.replace('"', '""'))
