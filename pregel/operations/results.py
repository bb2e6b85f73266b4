"""Keeps a job's result on its graph, as vertex columns."""

from collections.abc import Iterable, Sequence

from pregel.engine.results.stored import StoredResult
from pregel.errors import BadInput, BadParameter, Conflict
from pregel.graph import columns
from pregel.graph.draft import Draft
from pregel.graph.stored import StoredGraph
from pregel.storage import Location


def stored_names(graph: StoredGraph, store: str, result_columns: Iterable[str]) -> dict[str, str]:
    """The vertex column that each of a result's columns becomes. Only an earlier result may be replaced."""
    own = list(result_columns)
    names = {column: f"{store}_{column}" if own[1:] else store for column in own}
    try:
        for name in (store, *names.values()):
            columns.check_name(name, ["vertex"])
    except BadInput as error:
        raise BadParameter(str(error)) from None
    for name in names.values():
        if name in graph.vertex_columns and not graph.vertex_columns[name].is_result:
            raise Conflict(
                f"the column {name!r} is the graph's own data, and no result: choose another --store"
            )
    return names


def check_saved_names(graph: StoredGraph, result_columns: Iterable[str]) -> None:
    for name in result_columns:
        if name in graph.vertex_columns and not graph.vertex_columns[name].is_result:
            raise Conflict(
                f"the result's column {name!r} would replace the graph's own data in the saved graph: "
                "give it another name in the program's output"
            )


def store_result(graph: StoredGraph, result: StoredResult, store: str, folder: Location) -> None:
    draft = Draft.after(graph, folder)
    for column, name in stored_names(graph, store, result.columns[1:]).items():
        draft.put_vertex_column(
            name, columns.as_column(name, result.by_id(column), lists=True), is_result=True
        )
    draft.seal()


def stale_warning(names: Sequence[str]) -> list[str]:
    shown = ", ".join(map(repr, names))
    return [
        f"the stored results {shown} are stale: they are from before the append, so run their jobs again"
    ] * bool(names)
