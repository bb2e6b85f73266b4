"""Groups vertices by the values of a column, and describes each group."""

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pregel.errors import BadParameter
from pregel.graph import repeats
from pregel.graph.columns import nan_as_null
from pregel.graph.key_encoding import decode, encode
from pregel.graph.packed import LOW, pack
from pregel.graph.repeats import Aggregate
from pregel.graph.stored import StoredGraph
from pregel.graph.table import EdgeTable

TOP = 5

_FITS = {
    "sum": ("integer", "float", "boolean"),
    "mean": ("integer", "float", "boolean"),
    "min": ("integer", "float", "boolean", "text", "date", "timestamp"),
    "max": ("integer", "float", "boolean", "text", "date", "timestamp"),
}


class Grouping(NamedTuple):
    """Groups are numbered in the order of their values. NaN counts as null."""

    values: pa.Array
    group_of_id: NDArray[np.int32]  # -1 for none
    members: NDArray[np.int64]  # ids, group after group
    starts: NDArray[np.intp]  # of each group among the members

    @classmethod
    def of(cls, cells: pa.Array, group_nulls: bool = True) -> "Grouping":
        """The vertices whose cell is null are the last group or, without `group_nulls`, in none."""
        if cells.type == pa.float64():
            cells = pc.add(nan_as_null(cells), 0.0)  # Adding zero turns -0.0 into 0.0.
        kind, cells = cells.type, encode(cells)
        values = pc.unique(cells if group_nulls else cells.drop_null()).sort()
        group_of_id = pc.index_in(cells, values).fill_null(-1).to_numpy()
        grouped = np.flatnonzero(group_of_id >= 0)
        ordered = np.sort(pack(group_of_id[grouped], grouped))
        starts = (ordered >> 32).searchsorted(np.arange(len(values)))
        return cls(decode(values, kind), group_of_id, ordered & LOW, starts)

    @property
    def sizes(self) -> NDArray[np.int64]:
        return np.diff(self.starts, append=len(self.members))

    def aggregated(
        self, graph: StoredGraph, aggregates: Mapping[str, Aggregate], taken: Collection[str]
    ) -> dict[str, pa.Array]:
        """Each has its column's name. If that is taken, its aggregate is added, as in `size_sum`."""
        found: dict[str, pa.Array] = {}
        for name, how in aggregates.items():
            carried = repeats.begin_aggregates(
                {name: graph.vertex_column(name).take(self.members)}, aggregates
            )
            found |= {own: repeats.fold(name, cells, self.starts, how) for own, cells in carried.items()}
        names: dict[str, str] = {}
        for name in sorted(aggregates, key=len):  # So the names do not depend on the order of asking.
            free = name
            while free in taken or free in names.values():
                free += f"_{aggregates[name]}"
            names[name] = free
        return {names[name]: cells for name, cells in repeats.end_aggregates(found).items()}


def grouping_column(graph: StoredGraph, by: str) -> str:
    name = graph.find_column(by, "vertex")
    if graph.vertex_columns[name].type.startswith("list"):
        raise BadParameter(f"cannot group by {name!r}, which holds lists")
    return name


def find_aggregates(given: Mapping[str, Aggregate], find: Callable[[str], str]) -> dict[str, Aggregate]:
    """The aggregates by their columns' own names, which a user may write in another case."""
    found: dict[str, Aggregate] = {}
    for spelling, how in given.items():
        if found.setdefault(name := find(spelling), how) != how:
            raise BadParameter(f"a column takes one aggregate, and {name!r} has two: ask for each in turn")
    return found


def check_aggregate(name: str, type: str, how: Aggregate) -> None:
    if type not in _FITS[how]:
        raise BadParameter(f"cannot take the {how} of {name!r}, which is of the type {type}")


def groups(graph: StoredGraph, by: str, aggregate: Mapping[str, Aggregate]) -> pa.Table:
    """Largest first. An edge with one end in a group is external to it, wherever the other end is."""
    by = grouping_column(graph, by)
    aggregates = find_aggregates(aggregate, lambda name: graph.find_column(name, "vertex"))
    for name, how in aggregates.items():
        check_aggregate(name, graph.vertex_columns[name].type, how)
    grouping, edges = Grouping.of(graph.vertex_column(by)), EdgeTable(graph)

    internal, external = np.zeros((2, len(grouping.values)), np.int64)
    group_of_slot = grouping.group_of_id.take(edges.ids)
    for partition in range(graph.partitions):
        for rows in edges.side(partition, "out").batches():
            here, there = (group_of_slot.take(slots[rows.once()]) for slots in (rows.owners, rows.neighbors))
            inside = here == there
            np.add.at(internal, here[inside], 1)
            np.add.at(external, np.concatenate([here[~inside], there[~inside]]), 1)

    members, sizes = grouping.members, grouping.sizes
    ranked = members[np.lexsort((-graph.degrees("in")[members], grouping.group_of_id[members]))]
    best = ranked[np.arange(len(ranked)) - grouping.starts.repeat(sizes) < TOP]
    top = pa.LargeListArray.from_arrays(np.r_[0, np.minimum(sizes, TOP).cumsum()], edges.keys.take(best))

    own = {"size": sizes, "internal_edges": internal, "external_edges": external, "top": top}
    table = {f"{by}_value" if by in own else by: grouping.values, **own}
    table |= grouping.aggregated(graph, aggregates, table)
    return pa.table(table).take(np.argsort(-sizes, kind="stable"))
