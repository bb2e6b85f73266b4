"""What the web page draws of a graph or a result: maps of groups, single groups, and neighbourhoods."""

from typing import Any

from pregel.errors import BadParameter
from pregel.graph.key_spelling import shown
from pregel.graph.stored import StoredGraph
from pregel.jobs import formats
from pregel.operations import excerpts
from pregel.operations.group_columns import GroupColumn, Members
from pregel.schema.exploring import Drawing, Group, GroupMap, OpenedGroup
from pregel.schema.records import Key, Page

_MAX_CACHED_MAPS = 100
_maps: dict[object, GroupMap] = {}  # Maps are cached, because each takes a pass over all the edges.


def of_groups(column: GroupColumn, level: int, group: str | None, offset: int) -> GroupMap:
    """The map of the groups at a level, or else of the subgroups of one of them."""
    key = column.origin, level, group, offset
    if (found := _maps.get(key)) is None:
        if group is None:
            cells = column.cells(level)
        else:
            members = column.find(group, level)
            if (deeper := column.dividing_level(members)) is None:
                raise BadParameter(f"the group {group!r:.200} has no subgroups")
            level, cells = deeper, column.cells_inside(members, deeper)
        fields = _fields(excerpts.group_map(column.graph, cells, offset))
        if len(_maps) >= _MAX_CACHED_MAPS:
            _maps.clear()
        _maps[key] = found = GroupMap(**fields, level=level, levels=column.levels)
    return found


def of_group(column: GroupColumn, level: int, group: str) -> OpenedGroup:
    members = column.find(group, level)
    return OpenedGroup(
        **dict(_described(members)),
        levels=column.levels,
        ancestors=[_described(ancestor) for ancestor in column.ancestors(members)],
        has_subgroups=column.dividing_level(members) is not None,
        where=column.filter(members),
        drawing=Drawing(**_fields(excerpts.best_known(column.graph, members.ids))),
    )


def members_of(column: GroupColumn, level: int, group: str, offset: int, limit: int) -> Page[dict[str, Any]]:
    ids = column.find(group, level).ids
    rows = excerpts.ranked_rows(column.graph, ids, offset, limit)
    return Page(items=formats.json_rows(rows), total=len(ids))


def of_neighborhood(graph: StoredGraph, vertex: Key) -> Drawing:
    return Drawing(**_fields(excerpts.neighborhood(graph, vertex)))


def _described(group: Members) -> Group:
    return Group(value=shown(group.value)[0].as_py(), level=group.level, size=len(group.ids))


def _fields(excerpt: excerpts.Excerpt) -> dict[str, Any]:
    return excerpt._asdict() | {"rows": formats.json_rows(excerpt.rows)}
