"""What the web page draws of a graph or a result: maps of groups, and neighbourhoods."""

import pyarrow as pa

from pregel.engine.results.stored import StoredResult
from pregel.graph import columns
from pregel.graph.stored import StoredGraph
from pregel.jobs import formats
from pregel.operations import excerpts, results
from pregel.schema.records import Drawing, Key

_MAX_CACHED_MAPS = 100
_maps: dict[object, Drawing] = {}  # Maps are cached, because each takes a pass over all the edges.


def of_groups(graph: StoredGraph, result: StoredResult | None, by: str, group: int | None) -> Drawing:
    """The map of the groups of a vertex column or a result's column, or else the members of one group."""
    if result is None:
        by = graph.find_column(by, "vertex")
    else:
        by = columns.find_name(by, result.columns[1:], "result column")
    key = graph.folder, by, None if result is None else result.folder, group
    if (found := _maps.get(key)) is None:
        cells = (
            graph.vertex_column(by)
            if result is None
            else pa.concat_arrays([*results.in_blocks(graph, result, by)])
        )
        excerpt = (
            excerpts.group_map(graph, cells) if group is None else excerpts.group_members(graph, cells, group)
        )
        if len(_maps) >= _MAX_CACHED_MAPS:
            _maps.clear()
        _maps[key] = found = _drawing(excerpt)
    return found


def of_neighborhood(graph: StoredGraph, vertex: Key) -> Drawing:
    return _drawing(excerpts.neighborhood(graph, vertex))


def _drawing(excerpt: excerpts.Excerpt) -> Drawing:
    return Drawing.model_validate(excerpt._asdict() | {"rows": formats.json_rows(excerpt.rows)})
