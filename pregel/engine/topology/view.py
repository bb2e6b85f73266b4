"""How a program sees the stored edges: with or without direction, and with which weights."""

import tempfile
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pregel.compiler.cache import kernel, read_only
from pregel.engine.protocol import Assignment
from pregel.engine.topology.edges import compiled_shell_sort
from pregel.graph import columns
from pregel.graph.stored import Adjacency, Side, StoredGraph
from pregel.storage import Location, temporary_folder


class View(NamedTuple):
    """The default is the graph as it is stored."""

    undirected: bool = False
    adds_up: bool = False  # whether the edges between two neighbours merge into their sum, or the lightest
    keeps_loops: bool = True
    column: str | None = None  # the edge column that takes the place of the weights
    sorts_parallel_edges: bool = False  # by weight, so that the order of the input's rows changes no sum


def uses_weights(assignment: Assignment) -> bool:
    """A program with a parameter for a column of weights sees none if its `weighted` is false."""
    parameter, arguments = assignment.code.declaration.weight_column, assignment.arguments
    return parameter is None or bool(arguments.get(parameter) or arguments.get("weighted", True))


def view_for(assignment: Assignment, graph: StoredGraph) -> View:
    """Programs that see the same edges get equal views, and so share a worker's cached partitions."""
    declaration = assignment.code.declaration
    cls, named = declaration.cls, assignment.arguments.get(declaration.weight_column or "")
    column = named if named in graph.edge_columns else None
    has_weights = uses_weights(assignment) and (graph.weighted or column is not None)
    # Sorted weights no longer lie beside the cells of other columns, so only some programs can have them.
    can_sort = declaration.weight_column is not None and not declaration.reads_edge_columns
    undirected = declaration.is_undirected(assignment.arguments)
    return View(
        undirected=undirected,
        adds_up=undirected and has_weights and cls.merge_edges == "sum",
        keeps_loops=not undirected or bool(cls.keep_loops),
        column=column,
        sorts_parallel_edges=has_weights and can_sort and graph.repeats == "keep",
    )


def weighted_side(graph: StoredGraph, partition: int, side: Side, view: View, scratch: Location) -> Adjacency:
    """One stored side of a partition, with the view's weights."""
    offsets, neighbors, weights = graph.adjacency(partition, side)
    is_mapped = True
    if view.column is not None:
        cells = graph.edge_column(view.column, partition, side)
        weights, is_mapped = columns.as_numbers(cells, pa.float64()), cells.type == pa.float64()
    unsorted = view.sorts_parallel_edges and _has_unsorted(offsets, neighbors, read_only(weights))
    if len(weights) and (unsorted or not is_mapped):
        given, weights = weights, scratch_array(scratch, len(weights), np.float64)
        weights[:] = given
        if unsorted:
            _sort_parallel(offsets, neighbors, weights)
    return Adjacency(offsets, neighbors, read_only(weights))


def scratch_array(folder: Location, size: int, dtype: Any) -> NDArray[Any]:
    """An array in an unnamed file, so that it can be larger than memory and leaves nothing behind."""
    with tempfile.TemporaryFile(dir=temporary_folder(folder)) as file:
        # Writing the file first makes a full disk an error here. Under a mapping it would be a crash.
        np.zeros(size, dtype).tofile(file)
        return np.asarray(np.memmap(file, dtype, "r+"))


@kernel
def _has_unsorted(
    offsets: NDArray[np.int64], neighbors: NDArray[np.uint32], weights: NDArray[np.float64]
) -> bool:
    for vertex in range(len(offsets) - 1):
        for edge in range(offsets[vertex] + 1, offsets[vertex + 1]):
            if neighbors[edge] == neighbors[edge - 1] and weights[edge] < weights[edge - 1]:
                return True
    return False


@kernel
def _sort_parallel(
    offsets: NDArray[np.int64], neighbors: NDArray[np.uint32], weights: NDArray[np.float64]
) -> None:
    """Sorts the weights of each run of edges to one neighbour."""
    for vertex in range(len(offsets) - 1):
        first = offsets[vertex]
        while first < offsets[vertex + 1]:
            end = first + 1
            while end < offsets[vertex + 1] and neighbors[end] == neighbors[first]:
                end += 1
            compiled_shell_sort(weights, first, end)
            first = end
