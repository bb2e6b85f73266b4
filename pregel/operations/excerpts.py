"""Parts of a graph that are small enough to draw. Each says how much it leaves out.

Where vertices must be chosen, the best known are: those with the most incoming edges.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pregel.engine.results.stored_table import with_keys
from pregel.errors import BadParameter
from pregel.graph.keys import Keys
from pregel.graph.packed import LOW
from pregel.graph.stored import ID_OF_SLOT, SLOT_OF_ID, StoredGraph
from pregel.graph.table import EdgeTable, VertexTable
from pregel.operations.groups import TOP, Grouping
from pregel.records import Key

MOST_GROUPS, MOST_VERTICES, MOST_LINKS = 40, 30, 200

_BATCH_EDGES = 1 << 16  # Arrays of this length stay in the cache.


class Excerpt(NamedTuple):
    """A row is a vertex or a group. A link is the positions of two rows, and a number of edges."""

    rows: pa.Table
    links: list[tuple[int, int, int]]
    rows_left_out: int
    links_left_out: int
    ungrouped: int = 0  # vertices that are in no group


def group_map(graph: StoredGraph, cells: pa.Array) -> Excerpt:
    """The largest groups of vertices with equal cells. A link counts the edges in both directions."""
    grouping, degrees, keys = _grouping(cells), graph.degrees("in"), Keys(graph)
    shown = _largest(grouping)
    bins = len(shown) + 1  # The last is for the vertices of all other groups, and of none.
    bin_of_group = np.full(len(grouping.values) + 1, len(shown), np.uint16)
    bin_of_group[shown] = np.arange(len(shown))
    bin_of_slot = bin_of_group[grouping.group_of_id.take(graph.array(ID_OF_SLOT))]
    counts, edges = np.zeros(bins * bins, np.int64), EdgeTable(graph)
    for partition in range(graph.partitions):
        for rows in edges.side(partition, "out").batches(_BATCH_EDGES):
            pairs = bin_of_slot.take(rows.owners) * bins + bin_of_slot.take(rows.neighbors)
            counts += np.bincount(pairs if graph.directed else pairs[rows.once()], minlength=len(counts))
    between = counts.reshape(bins, bins)[:-1, :-1]
    best = [_best(_members(grouping, group), degrees, TOP) for group in shown]
    top = with_keys(keys, pa.array(best, pa.large_list(pa.int64())))
    table = {"value": grouping.values.take(shown), "size": grouping.sizes[shown]}
    table |= {"internal_edges": between.diagonal().copy(), "top": top}
    links, more = _heaviest(np.triu(between + between.T, 1))
    ungrouped = graph.vertices - len(grouping.members)
    return Excerpt(pa.table(table), links, len(grouping.values) - len(shown), more, ungrouped)


def group_members(graph: StoredGraph, cells: pa.Array, place: int) -> Excerpt:
    """The best-known vertices of the group at that place in `group_map`."""
    grouping = _grouping(cells)
    if place >= len(shown := _largest(grouping)):
        raise BadParameter(f"there are only {len(shown)} groups on the map")
    members = _members(grouping, shown[place])
    return _induced(graph, _best(members, graph.degrees("in"), MOST_VERTICES), len(members))


def neighborhood(graph: StoredGraph, vertex: Key) -> Excerpt:
    """The vertex comes first, and then its best-known neighbours in either direction."""
    centre = Keys(graph).find(vertex)
    slots = [graph.edges_of(int(graph.array(SLOT_OF_ID)[centre]), side)[0] for side in graph.sides]
    around = np.setdiff1d(graph.array(ID_OF_SLOT)[np.concatenate(slots)], [centre])
    return _induced(graph, np.r_[centre, _best(around, graph.degrees("in"), MOST_VERTICES)], 1 + len(around))


def _grouping(cells: pa.Array) -> Grouping:
    if pa.types.is_large_list(cells.type):
        raise BadParameter("cannot group by a column that holds lists")
    return Grouping.of(cells, group_nulls=False)


def _largest(grouping: Grouping) -> NDArray[np.intp]:
    return np.argsort(-grouping.sizes, kind="stable")[:MOST_GROUPS]


def _members(grouping: Grouping, group: int) -> NDArray[np.int64]:
    return np.split(grouping.members, grouping.starts[group : group + 2])[1]


def _best(ids: NDArray[np.integer], degrees: NDArray[np.int64], most: int) -> NDArray[np.int64]:
    """Ties go by id, and so by key."""
    ranks = -np.minimum(degrees[ids], 2**31) << 32 | ids
    best: NDArray[np.int64] = np.sort(np.partition(ranks, most)[:most] if len(ranks) > most else ranks)
    return best & LOW


def _induced(graph: StoredGraph, ids: NDArray[np.int64], among: int) -> Excerpt:
    slots, table = graph.array(SLOT_OF_ID)[ids], VertexTable(graph)
    lists = (graph.edges_of(int(slot), "out")[0] for slot in slots)
    edges = np.array([own.searchsorted(slots, "right") - own.searchsorted(slots) for own in lists])
    np.fill_diagonal(edges, 0)
    links, more = _heaviest(edges if graph.directed else np.triu(edges))
    rows = pa.table({name: table.column(name).take(ids) for name in table.filter_names})
    return Excerpt(rows, links, among - len(ids), more)


def _heaviest(edges: NDArray[np.int64]) -> tuple[list[tuple[int, int, int]], int]:
    """The links to draw, and how many more there are. Those of the first rows win a tie."""
    links = [(int(a), int(b), int(edges[a, b])) for a, b in zip(*edges.nonzero(), strict=True)]
    links.sort(key=lambda link: (-link[2], min(link[:2])))
    return links[:MOST_LINKS], len(links[MOST_LINKS:])
