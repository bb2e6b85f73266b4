"""Groups vertices by the values of a column, and describes each group."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pregel.errors import BadParameter
from pregel.graph.columns import find_name
from pregel.graph.key_encoding import decode
from pregel.graph.packed import LOW, pack
from pregel.graph.stored import StoredGraph
from pregel.graph.table import BATCH_ROWS, EdgeBatch, EdgeTable
from pregel.operations.aggregates import (
    Aggregator,
    DistinctCount,
    Folding,
    Groups,
    check_aggregate,
    comparable,
    find_aggregates,
    free_names,
    items_of,
    slices_costing,
)
from pregel.operations.group_columns import GroupColumn
from pregel.schema.mentions import field
from pregel.schema.options import GroupAggregate

TOP = 5
OF_EDGES = "edge."  # Before a name, this chooses the edges' column where the vertices have one too.

Scratch = Callable[[], contextlib.AbstractContextManager[Path]]


class Grouping(NamedTuple):
    """Groups are numbered in the order of their values. NaN counts as null.

    A vertex whose cell is a list is in the group of each different item.
    """

    values: pa.Array
    group_of_id: NDArray[np.int32] | None  # -1 for none; there is no such array if the cells are lists
    members: NDArray[np.int64]  # ids, group after group
    starts: NDArray[np.intp]  # of each group among the members

    @classmethod
    def of(cls, cells: pa.Array, group_nulls: bool = True) -> "Grouping":
        """The vertices that have no value are the last group or, without `group_nulls`, in none."""
        owners = None
        if pa.types.is_large_list(cells.type):
            kind = cells.type.value_type
            owners, cells = _items_or_null(cells)
        else:
            kind, cells = cells.type, comparable(cells)
        values = pc.unique(cells if group_nulls else cells.drop_null()).sort()
        group_of_cell = pc.index_in(cells, values).fill_null(-1).to_numpy()
        grouped = np.flatnonzero(group_of_cell >= 0)
        ordered = np.sort(pack(group_of_cell[grouped], grouped if owners is None else owners[grouped]))
        ordered = ordered[np.diff(ordered, prepend=-1) > 0]
        starts = (ordered >> 32).searchsorted(np.arange(len(values)))
        return cls(decode(values, kind), group_of_cell if owners is None else None, ordered & LOW, starts)

    @property
    def sizes(self) -> NDArray[np.int64]:
        return np.diff(self.starts, append=len(self.members))

    @property
    def group_of_member(self) -> NDArray[np.int32]:
        return np.arange(len(self.starts), dtype=np.int32).repeat(self.sizes)

    def memberships(self, ids: NDArray[Any], chosen: NDArray[np.intp] | slice = slice(None)) -> Any:
        """A sparse boolean matrix, with a row for each of all the ids, and a column for each chosen group."""
        import scipy.sparse

        parts = np.ones(len(self.members), bool), self.members, np.r_[self.starts, len(self.members)]
        return scipy.sparse.csc_array(parts, (len(ids), len(self.starts)))[:, chosen].tocsr()[ids]

    def aggregate(self, cells: pa.Array, aggregator: Aggregator) -> pa.Array:
        """Aggregates a vertex column over the members of each group."""
        groups, costs = self.group_of_member, np.ones(len(self.members), np.int64)
        if pa.types.is_large_list(cells.type):
            costs += np.diff(cells.offsets)[self.members]
        for part in slices_costing(costs, BATCH_ROWS):
            aggregator.add(groups[part], cells.take(self.members[part]))
        return aggregator.finish(len(self.values))


def _items_or_null(lists: pa.Array) -> tuple[NDArray[np.int64], pa.Array]:
    """The items that are not null, and the id that has each. A vertex that has none gets one null."""
    owners, items = items_of(lists)
    items = comparable(items)
    owners = owners[np.asarray(items.is_valid())]
    without = np.flatnonzero(np.bincount(owners, minlength=len(lists)) == 0)
    return np.r_[owners, without], pa.concat_arrays([items.drop_null(), pa.nulls(len(without), items.type)])


def groups(
    graph: StoredGraph,
    by: str,
    aggregate: Mapping[str, GroupAggregate],
    scratch: Scratch,
    level: int | None = None,
) -> pa.Table:
    """Largest first. An edge with one end in a group is external to it, wherever the other end is."""
    by, edges = graph.find_column(by, "vertex"), EdgeTable(graph)
    edge_types = {"weight": "float"} | graph.edge_columns
    aggregates = find_aggregates(aggregate, lambda given: _find_aggregated(graph, given))
    of_edges = {
        name: name if name in edge_types else name.removeprefix(OF_EDGES)
        for name in aggregates
        if name not in graph.vertex_columns
    }
    for name, how in aggregates.items():
        kind = edge_types[of_edges[name]] if name in of_edges else graph.vertex_columns[name].type
        check_aggregate(name, kind, how)
    grouping, names = _grouped(graph, by, level)

    with contextlib.ExitStack() as stack:

        def aggregator(name: str, cells: pa.Array) -> Aggregator:
            if (how := aggregates[name]) != "count_distinct":
                return Folding(name, how, cells.type)
            return stack.enter_context(contextlib.closing(DistinctCount(stack.enter_context(scratch()))))

        running = {name: aggregator(name, edges.no_rows().column(own)) for name, own in of_edges.items()}
        internal, loops = np.zeros((2, len(grouping.values)), np.int64)
        for rows, positions, inside in _internal_edges(edges, grouping):
            np.add.at(internal, inside, 1)
            if not graph.directed:  # A degree counts a loop once here, and twice in a directed graph.
                np.add.at(loops, inside[rows.owners[positions] == rows.neighbors[positions]], 1)
            for name, column in of_edges.items():
                running[name].add(inside, rows.column(column).take(positions))
        found = {name: each.finish(len(grouping.values)) for name, each in running.items()}
        for name in aggregates.keys() - found.keys():
            cells = graph.vertex_column(name)
            found[name] = grouping.aggregate(cells, aggregator(name, cells))

    members, sizes, in_degrees = grouping.members, grouping.sizes, graph.degrees("in")
    degrees = in_degrees + graph.degrees("out") if graph.directed else in_degrees
    external = np.add.reduceat(degrees[members], grouping.starts) - 2 * internal + loops
    ranked = members[np.lexsort((-in_degrees[members], grouping.group_of_member))]
    best = ranked[np.arange(len(ranked)) - grouping.starts.repeat(sizes) < TOP]
    top = pa.LargeListArray.from_arrays(np.r_[0, np.minimum(sizes, TOP).cumsum()], edges.keys.take(best))

    counts = {"size": sizes, "internal_edges": internal, "external_edges": external, "top": top}
    table = {f"{name}_value" if name in counts else name: cells for name, cells in names.items()} | counts
    table |= {free: found[name] for name, free in free_names(aggregates, table).items()}
    return pa.table(table).take(np.argsort(-sizes, kind="stable"))


def _grouped(graph: StoredGraph, by: str, level: int | None) -> tuple[Grouping, dict[str, pa.Array]]:
    """The groups, and the columns that name them."""
    if level is None:
        grouping = Grouping.of(graph.vertex_column(by))
        return grouping, {by: grouping.values}
    column = GroupColumn(graph, by)
    if not column.has_levels:
        raise BadParameter(
            f"bad {field('level')}: the column {by!r} has no levels. "
            "Those come from leiden or louvain, with the parameter levels"
        )
    grouping = Grouping.of(column.cells(level))
    one_member = grouping.members[grouping.starts]
    return grouping, {f"level_{each}": column.cells(each).take(one_member) for each in range(1, level + 1)}


def _find_aggregated(graph: StoredGraph, given: str) -> str:
    """The column that a user means. Where vertices and edges share a name, it means that of the vertices."""
    of_edges = dict.fromkeys([*graph.edge_columns, "weight"])
    known = [*graph.vertex_columns, *(name for name in of_edges if name not in graph.vertex_columns)]
    if given not in known and given.casefold().startswith(OF_EDGES):
        name = OF_EDGES + graph.find_column(given[len(OF_EDGES) :], "edge", of_edges)
        if name in known:
            raise BadParameter(f"{given!r} may also mean the column {name!r}: rename that one")
        return name
    alike = [name for name in graph.vertex_columns if name.casefold() == given.casefold()]
    return alike[0] if len(alike) == 1 and given not in known else find_name(given, known, "column")


def _internal_edges(
    edges: EdgeTable, grouping: Grouping
) -> Iterator[tuple[EdgeBatch, NDArray[np.intp], Groups]]:
    """Gives each edge once for every group that has both its ends, as a position in a batch and a group."""
    sides = (edges.side(partition, "out") for partition in range(edges.graph.partitions))
    batches = (rows for side in sides for rows in side.batches(BATCH_ROWS))
    if grouping.group_of_id is not None:
        group_of_slot = grouping.group_of_id.take(edges.ids)
        for rows in batches:
            here = group_of_slot.take(rows.owners)
            positions = np.flatnonzero((here == group_of_slot.take(rows.neighbors)) & rows.once())
            yield rows, positions, here[positions]
        return
    groups_of_slot = grouping.memberships(edges.ids)
    lengths = np.diff(groups_of_slot.indptr)
    for rows in batches:
        listed = np.flatnonzero(rows.once())
        owners, neighbors = rows.owners[listed], rows.neighbors[listed]
        for part in slices_costing(lengths[owners] + lengths[neighbors], 8 * BATCH_ROWS):
            shared = groups_of_slot[owners[part]].multiply(groups_of_slot[neighbors[part]]).tocoo()
            yield rows, listed[part][shared.row], shared.col
