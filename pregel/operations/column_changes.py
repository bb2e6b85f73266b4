"""Drops or renames a column. The new version shares every file that it keeps with the old one."""

from collections.abc import Iterable

from pregel.errors import BadParameter, Conflict, PregelError
from pregel.graph import columns
from pregel.graph.draft import Draft
from pregel.graph.stored import StoredGraph, edge_column_file
from pregel.graph.table import DEGREES
from pregel.operations.models.columns import ColumnChange, ColumnOwner
from pregel.schema.mentions import option
from pregel.storage import Location

_BUILT_IN = {"vertices": ("vertex", *DEGREES), "edges": ("source", "target", "weight")}


def change_column(graph: StoredGraph, request: ColumnChange, folder: Location) -> None:
    """Seals the graph's next version in the folder."""
    owner, name = _find(graph, request)
    new_name = request.new_name
    if new_name is not None:
        _check_free(graph, owner, new_name)
    draft = Draft.after(graph, folder)
    if owner == "vertices" and new_name is not None:
        draft.rename_vertex_column(name, new_name)
    elif owner == "vertices":
        del draft.vertex_columns[name]
    elif new_name is not None:
        renamed = {new_name if old == name else old: kind for old, kind in graph.edge_columns.items()}
        draft.facts["edge_columns"] = renamed
    else:
        _drop_edge_column(graph, name, draft)
    draft.seal()


def _find(graph: StoredGraph, request: ColumnChange) -> tuple[ColumnOwner, str]:
    names: dict[ColumnOwner, Iterable[str]] = {"vertices": graph.vertex_columns, "edges": graph.edge_columns}
    if request.of:
        names = {request.of: names[request.of]}
    known = dict.fromkeys(name for listed in names.values() for name in listed)
    name = columns.find_name(request.column, known, f"column of the {request.of}" if request.of else "column")
    owners = [owner for owner, listed in names.items() if name in listed]
    if len(owners) > 1:
        raise BadParameter(
            f"both the vertices and the edges have a column {name!r}: say whose with {option('of')}"
        )
    return owners[0], name


def _check_free(graph: StoredGraph, owner: ColumnOwner, name: str) -> None:
    try:
        columns.check_name(name, _BUILT_IN[owner], BadParameter)
        if name in (graph.vertex_columns if owner == "vertices" else graph.edge_columns):
            raise Conflict(
                f"the {owner} already have a column {name!r}: choose another name, or drop that one"
            )
    except PregelError as error:
        error.field = "to"
        raise


def _drop_edge_column(graph: StoredGraph, name: str, draft: Draft) -> None:
    """An edge column's files are named after its position, so those of the later columns move up."""
    position, last = list(graph.edge_columns).index(name), len(graph.edge_columns) - 1
    parts = [(partition, side) for partition in range(graph.partitions) for side in graph.sides]
    moved = {
        edge_column_file(*part, at + 1): edge_column_file(*part, at)
        for part in parts
        for at in range(position, last)
    }
    draft.checksums |= graph.link_as(draft.folder, moved)
    for file in (edge_column_file(*part, last) for part in parts):
        (draft.folder / file).unlink(missing_ok=True)
        del draft.checksums[file]
    draft.facts["edge_columns"] = {old: kind for old, kind in graph.edge_columns.items() if old != name}
