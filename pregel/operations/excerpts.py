"""Parts of a graph that are small enough to draw. Each says how much it leaves out.

Where only some vertices fit, those with the highest in-degree are chosen.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pregel.engine.results.stored_table import with_keys
from pregel.graph.keys import Keys
from pregel.graph.packed import LOW
from pregel.graph.stored import ID_OF_SLOT, SLOT_OF_ID, StoredGraph
from pregel.graph.table import EdgeBatch, EdgeTable, VertexTable
from pregel.operations.groups import TOP, Grouping
from pregel.schema.records import Key

MOST_GROUPS, MOST_VERTICES, MOST_LINKS = 40, 30, 200

_BATCH_EDGES = 1 << 16  # Arrays of this length stay in the cache.


class Excerpt(NamedTuple):
    """A row is a vertex or a group. A link is the positions of two rows, and a number of edges."""

    rows: pa.Table
    links: list[tuple[int, int, int]]
    rows_left_out: int
    links_left_out: int
    ungrouped: int = 0  # vertices that are in no group
    in_smaller: int = 0  # vertices that are only in groups that are left out


def group_map(graph: StoredGraph, cells: pa.Array, offset: int) -> Excerpt:
    """The largest groups of vertices with equal cells, but for the first `offset` of them.

    A link counts the edges in both directions.
    """
    grouping, degrees, keys = Grouping.of(cells, group_nulls=False), graph.degrees("in"), Keys(graph)
    shown = np.argsort(-grouping.sizes, kind="stable")[offset : offset + MOST_GROUPS]
    count = _between_disjoint if grouping.group_of_id is not None else _between_overlapping
    between = count(graph, grouping, shown)
    best = [_best(_members(grouping, group), degrees, TOP) for group in shown]
    top = with_keys(keys, pa.array(best, pa.large_list(pa.int64())))
    table = {"value": grouping.values.take(shown), "size": grouping.sizes[shown]}
    table |= {"internal_edges": between.diagonal().copy(), "top": top}
    links, more = _heaviest(np.triu(between, 1))
    is_shown = np.isin(grouping.group_of_member, shown)
    in_any, in_shown = (
        np.count_nonzero(np.bincount(ids)) for ids in (grouping.members, grouping.members[is_shown])
    )
    left_out = len(grouping.values) - len(shown)
    return Excerpt(
        pa.table(table), links, left_out, more, graph.vertices - int(in_any), int(in_any - in_shown)
    )


def _between_disjoint(graph: StoredGraph, grouping: Grouping, shown: NDArray[np.intp]) -> NDArray[np.int64]:
    """For each two of these groups, the number of edges that have one end in each."""
    assert grouping.group_of_id is not None
    bins = len(shown) + 1  # The last is for the vertices of all other groups, and of none.
    bin_of_group = np.full(len(grouping.values) + 1, len(shown), np.uint16)
    bin_of_group[shown] = np.arange(len(shown))
    bin_of_slot = bin_of_group[grouping.group_of_id.take(graph.array(ID_OF_SLOT))]
    counts = np.zeros(bins * bins, np.int64)
    for rows in _batches(graph):
        pairs = bin_of_slot.take(rows.owners) * bins + bin_of_slot.take(rows.neighbors)
        counts += np.bincount(pairs if graph.directed else pairs[rows.once()], minlength=len(counts))
    one_way = counts.reshape(bins, bins)[:-1, :-1]
    return np.asarray(one_way + one_way.T - np.diag(one_way.diagonal()))


def _between_overlapping(
    graph: StoredGraph, grouping: Grouping, shown: NDArray[np.intp]
) -> NDArray[np.int64]:
    """The same where a vertex may be in several groups. An edge that is inside both still counts once."""
    groups_of_slot = grouping.memberships(graph.array(ID_OF_SLOT), shown).astype(np.int64)
    counts = np.zeros((len(shown),) * 2, np.int64)
    for rows in _batches(graph):
        here, there = (groups_of_slot[slots[rows.once()]] for slots in (rows.owners, rows.neighbors))
        one_way, inside = here.T @ there, here.multiply(there)
        counts += (one_way + one_way.T - inside.T @ inside).toarray()
    return counts


def _batches(graph: StoredGraph) -> Iterator[EdgeBatch]:
    edges = EdgeTable(graph)
    for partition in range(graph.partitions):
        yield from edges.side(partition, "out").batches(_BATCH_EDGES)


def best_known(graph: StoredGraph, ids: NDArray[np.int64]) -> Excerpt:
    """The top vertices among these."""
    return _induced(graph, _best(ids, graph.degrees("in"), MOST_VERTICES), len(ids))


def ranked_rows(graph: StoredGraph, ids: NDArray[np.int64], offset: int, limit: int) -> pa.Table:
    """A page of these vertices, in the order in which drawings choose them."""
    return _rows(graph, _best(ids, graph.degrees("in"), offset + limit)[offset:])


def neighborhood(graph: StoredGraph, vertex: Key) -> Excerpt:
    """The vertex comes first, and then its top neighbours in either direction."""
    centre = Keys(graph).find(vertex)
    slots = [graph.edges_of(int(graph.array(SLOT_OF_ID)[centre]), side)[0] for side in graph.sides]
    around = np.setdiff1d(graph.array(ID_OF_SLOT)[np.concatenate(slots)], [centre])
    return _induced(graph, np.r_[centre, _best(around, graph.degrees("in"), MOST_VERTICES)], 1 + len(around))


def _members(grouping: Grouping, group: int) -> NDArray[np.int64]:
    return np.split(grouping.members, grouping.starts[group : group + 2])[1]


def _best(ids: NDArray[np.integer], degrees: NDArray[np.int64], most: int) -> NDArray[np.int64]:
    """The ids with the highest degrees. Ties go by id, and so by key."""
    ranks = -np.minimum(degrees[ids], 2**31) << 32 | ids
    best: NDArray[np.int64] = np.sort(np.partition(ranks, most)[:most] if len(ranks) > most else ranks)
    return best & LOW


def _induced(graph: StoredGraph, ids: NDArray[np.int64], among: int) -> Excerpt:
    slots = graph.array(SLOT_OF_ID)[ids]
    lists = (graph.edges_of(int(slot), "out")[0] for slot in slots)
    edges = np.array([row.searchsorted(slots, "right") - row.searchsorted(slots) for row in lists])
    np.fill_diagonal(edges, 0)
    links, more = _heaviest(edges if graph.directed else np.triu(edges))
    return Excerpt(_rows(graph, ids), links, among - len(ids), more)


def _rows(graph: StoredGraph, ids: NDArray[np.int64]) -> pa.Table:
    table = VertexTable(graph)
    return pa.table({name: table.column(name).take(ids) for name in table.filter_names})


def _heaviest(edges: NDArray[np.int64]) -> tuple[list[tuple[int, int, int]], int]:
    """The links to draw, and how many more there are. Those of the first rows win a tie."""
    links = [(int(a), int(b), int(edges[a, b])) for a, b in zip(*edges.nonzero(), strict=True)]
    links.sort(key=lambda link: (-link[2], min(link[:2])))
    return links[:MOST_LINKS], len(links[MOST_LINKS:])
