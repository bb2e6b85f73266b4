"""Lists the clusters in a result of the algorithm `clusters`, and the members of one."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pregel.engine.results.stored import StoredResult
from pregel.errors import Conflict
from pregel.graph.keys import Keys
from pregel.graph.stored import StoredGraph

_COLUMNS = ("cluster", "size", "survivor")


def largest_first(result: StoredResult, offset: int, limit: int) -> tuple[pa.Table, int]:
    """A page of clusters, and the number of all. Those of one size go by their ids."""
    clusters, survivors = _ids(result)
    kept = np.flatnonzero(survivors == np.arange(len(survivors)))
    sizes = np.asarray(result.cells("size", pa.array(kept)))
    listed = pa.array(kept[np.lexsort((clusters[kept], -sizes))[offset : offset + limit]])
    return pa.table({name: result.cells(name, listed) for name in _COLUMNS}), len(kept)


def members(
    result: StoredResult, graph: StoredGraph | None, vertex: str, offset: int, limit: int
) -> tuple[pa.Table, int]:
    """A page of the vertices in one vertex's cluster, and their number. The survivor is the first.

    They have the columns of `graph`, whose cells are null for a vertex that it no longer has.
    """
    clusters, survivors = _ids(result)
    keys = Keys(result)
    id = keys.find(vertex)
    ids = np.flatnonzero(clusters == clusters[id])
    ids = np.r_[survivors[id], ids[ids != survivors[id]]]
    columns = {"vertex": keys.take(ids[offset : offset + limit])}
    if graph is not None:
        found = Keys(graph).find_all(columns["vertex"])
        present = pa.array(found, mask=found < 0)
        columns |= {name: graph.vertex_column(name).take(present) for name in graph.vertex_columns}
    return pa.table(columns), len(ids)


def _ids(result: StoredResult) -> tuple[NDArray[Any], NDArray[Any]]:
    """For each vertex, the ids of its cluster and of its survivor."""
    if "size" not in result.columns or not {"cluster", "survivor"} <= {
        *result.facts.get("vertex_columns", ())
    }:
        raise Conflict("this result has no clusters: only that of the algorithm `clusters` has")
    clusters, survivors = (np.asarray(result.by_id(name, as_keys=False)) for name in ("cluster", "survivor"))
    return clusters, survivors
