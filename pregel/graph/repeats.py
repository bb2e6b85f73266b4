"""Merges the repeats of an edge: their weights by the graph's rule, and their cells by an aggregate."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pregel import storage
from pregel.errors import BadInput
from pregel.graph.columns import convert, nan_as_null
from pregel.graph.key_objects import to_python
from pregel.graph.keys import unsealed_keys
from pregel.graph.packed import LOW, PackedEdges
from pregel.graph.stored import ID_OF_SLOT, Side
from pregel.schema.mentions import option
from pregel.schema.options import Aggregate as Aggregate
from pregel.schema.options import Repeats
from pregel.storage import Location

Describe = Callable[[int], str]  # describes a packed edge for an error message

MIRRORED = "\0mirrored"  # This column marks the copies of undirected edges that their targets own.
_COUNT = "\0count"  # While a mean is merged, its column holds a sum, and one with this suffix the count.


def describer(folder: Location, side: Side) -> Describe:
    """Names the edges of one side of the graph that is being written in the folder."""

    def describe(edge: int) -> str:
        slots = [edge >> 32, edge & LOW] if side == "out" else [edge & LOW, edge >> 32]
        ids = storage.map_array(storage.local_copy(folder / ID_OF_SLOT))[slots]
        source, target = to_python(unsealed_keys(folder, ids))
        return f"the edge from {source!r} to {target!r}"

    return describe


def merge_repeats(
    edges: PackedEdges, rule: Repeats | None, aggregates: Mapping[str, Aggregate], describe: Describe
) -> PackedEdges:
    """Makes one edge of each run of repeats among sorted edges. It can be applied to its own output."""
    if rule == "keep":
        return edges
    is_first = np.ones(len(edges), bool)
    np.not_equal(edges.ends[1:], edges.ends[:-1], out=is_first[1:])
    if edges.weights is None and not edges.columns and rule != "sum":
        return edges if is_first.all() else PackedEdges(edges.ends[is_first])
    starts, repeats = np.flatnonzero(is_first), np.flatnonzero(~is_first)
    weights = _merged_weights(edges, rule, is_first, starts, describe)
    if not len(repeats):
        return PackedEdges(edges.ends, weights, edges.columns)
    columns = {}
    for name, cells in edges.columns.items():
        if how := aggregates.get(name.removesuffix(_COUNT)):
            columns[name] = fold(name, cells, starts, how)
            continue
        earlier, later = cells.take(repeats - 1), cells.take(repeats)
        for at in np.flatnonzero(differ(earlier, later))[:1]:
            raise BadInput(
                f"{describe(edges.ends[repeats[at]])} is given with {_shown(earlier[at])} and with "
                f"{_shown(later[at])} in the column {name!r}: keep each row as an edge of its own, "
                f"with {option('repeats', 'keep')}, or leave the column out"
            )
        columns[name] = cells.take(starts)
    return PackedEdges(edges.ends[starts], weights, columns)


def _shown(cell: pa.Scalar) -> str:
    value = cell.as_py()
    return "nothing" if value is None else f"{value!r:.80}" if isinstance(value, str) else f"{value!s:.80}"


def merge_directions(edges: PackedEdges) -> PackedEdges:
    """Makes one undirected edge of a row from a to b and an equal row from b to a.

    The edges are sorted, and have the column `MIRRORED`. If equal rows occur m times in one direction and n
    times in the other, the first max(m, n) stay, so both ends keep the same rows.
    """
    columns = dict(edges.columns)
    mirrored, edges = np.asarray(columns.pop(MIRRORED)), replace(edges, columns=columns)
    is_repeat = edges.ends[1:] == edges.ends[:-1]
    rows = np.flatnonzero(np.r_[is_repeat, False] | np.r_[False, is_repeat])
    if not len(rows):
        return edges
    cells = [column for column in edges.take(rows).to_batch().columns if column.type != pa.null()]
    table = pa.table(cells, list(map(str, range(len(cells)))))
    order = pc.sort_indices(table, [(name, "ascending") for name in table.column_names]).to_numpy()
    changes = [differ(column.take(order[1:]), column.take(order[:-1])) for column in cells]
    is_first = np.r_[True, np.any(changes, axis=0)]
    rows, starts, groups = rows[order], np.flatnonzero(is_first), np.cumsum(is_first) - 1
    backward = np.bincount(groups, mirrored[rows])
    staying = np.maximum(backward, np.bincount(groups) - backward)
    keep = np.ones(len(edges), bool)
    keep[rows] = np.arange(len(rows)) - starts[groups] < staying[groups]
    return edges.take(np.flatnonzero(keep))


def differ(left: pa.Array, right: pa.Array) -> NDArray[np.bool_]:
    """Null equals null here, and NaN equals NaN."""
    if left.type == pa.null():
        return np.zeros(len(left), bool)
    missing = [cells.is_null(nan_is_null=True) for cells in (left, right)]
    return np.asarray(pc.if_else(pc.or_(*missing), pc.xor(*missing), pc.not_equal(left, right)), bool)


def begin_aggregates(
    columns: Mapping[str, pa.Array], aggregates: Mapping[str, Aggregate]
) -> dict[str, pa.Array]:
    """Prepares columns for `fold`. NaN counts as null, and a sum of booleans counts the true ones."""
    carried = {}
    for name, given in columns.items():
        cells = nan_as_null(given)
        if aggregates[name] == "mean":
            carried[name + _COUNT] = cells.is_valid().cast(pa.int64())
            cells = convert(cells, pa.float64())
        elif aggregates[name] == "sum" and cells.type == pa.bool_():
            cells = cells.cast(pa.int64())
        carried[name] = cells
    return carried


def end_aggregates(carried: Mapping[str, pa.Array]) -> dict[str, pa.Array]:
    """Divides the sum of each mean by its count."""
    finished = dict(carried)
    for name in carried:
        if name + _COUNT in carried:
            finished[name] = pc.divide(carried[name], finished.pop(name + _COUNT).cast(pa.float64()))
    return finished


def fold(name: str, cells: pa.Array, starts: NDArray[np.intp], how: Aggregate) -> pa.Array:
    """Aggregates each run of cells, none of which is empty. Nulls are skipped; only nulls give null."""
    if not len(starts):
        return cells
    if how in ("min", "max"):
        runs = pa.table({"run": np.repeat(starts, np.diff(starts, append=len(cells))), "cell": cells})
        folded = runs.group_by("run", use_threads=False).aggregate([("cell", how)]).sort_by("run")
        return convert(folded[f"cell_{how}"], cells.type)
    numbers = (cells.fill_null(0) if cells.null_count else cells).to_numpy()
    if numbers.dtype.kind == "f":
        # `bincount` adds from left to right, so a sum has the same bits however often it was merged.
        run_of_cell = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(cells)))
        sums = np.bincount(run_of_cell, numbers).astype(numbers.dtype, copy=False)
    else:
        sums = np.add.reduceat(numbers, starts)
        if np.abs(np.add.reduceat(numbers, starts, dtype=float) - sums).max() > 2**62:
            raise BadInput(
                f"a sum of the column {name!r} does not fit in 64 bits: store the column as floats"
            )
    empty = ~np.logical_or.reduceat(np.asarray(cells.is_valid()), starts) if cells.null_count else None
    return pa.array(sums, mask=empty)


def _merged_weights(
    edges: PackedEdges,
    rule: Repeats | None,
    is_first: NDArray[np.bool_],
    starts: NDArray[np.intp],
    describe: Describe,
) -> NDArray[np.float64] | None:
    weights = edges.weights
    if weights is None:
        return np.diff(starts, append=len(edges)).astype(np.float64) if rule == "sum" else None
    if len(starts) == len(edges):
        return weights
    if rule is None:
        for at in np.flatnonzero(~is_first[1:] & (weights[1:] != weights[:-1]))[:1]:
            raise BadInput(
                f"{describe(edges.ends[at])} is given with the weights {weights[at]} and {weights[at + 1]}: "
                f"say which counts with {option('repeats', 'sum')}, min or max"
            )
    if rule == "sum":
        # `bincount` adds from left to right, so a sum has the same bits however often it was merged.
        merged = np.bincount(np.cumsum(is_first) - 1, weights).astype(np.float64, copy=False)
    else:
        merged = (np.maximum if rule == "max" else np.minimum).reduceat(weights, starts)
    for at in np.flatnonzero(~np.isfinite(merged))[:1]:
        raise BadInput(f"{describe(edges.ends[starts[at]])} has a weight that is not a finite number")
    return merged
