"""Keeps a job's result on its graph, as vertex columns."""

from collections.abc import Iterable
from typing import NamedTuple

from pregel.engine.results.stored import StoredResult
from pregel.errors import BadInput, BadParameter, Conflict
from pregel.graph import columns
from pregel.graph.draft import Draft
from pregel.graph.keys import Keys
from pregel.graph.stored import ListedColumn, StoredGraph
from pregel.graph.table import DEGREES
from pregel.storage import Location

STALE_SUFFIX = "_stale"


class Storing(NamedTuple):
    """A request to keep an algorithm's result under a name."""

    algorithm: str
    store: str
    replace: bool


def stored_names(graph: StoredGraph, storing: Storing, result_columns: Iterable[str]) -> dict[str, str]:
    """The vertex column that each of a result's columns becomes."""
    own, store = list(result_columns), storing.store
    names = {column: f"{store}_{column}" if own[1:] else store for column in own}
    _check_names([store, *names.values()])
    for name in names.values():
        taken = graph.vertex_columns.get(name)
        if taken and taken.algorithm != storing.algorithm and not storing.replace:
            raise Conflict(
                f"the column {name!r} holds {_contents(taken)}: choose another --store, or pass --replace"
            )
    return names


def check_saved_names(
    graph: StoredGraph, algorithm: str, result_columns: Iterable[str], replace: bool
) -> None:
    """Whoever replaces a graph may not mean its data too, so here only results can be replaced."""
    for name in result_columns:
        _check_names([name])
        taken = graph.vertex_columns.get(name)
        if taken and taken.algorithm != algorithm and not (replace and taken.is_result):
            raise Conflict(
                f"the result's column {name!r} would replace {_contents(taken)} in the saved graph: "
                "give it another name in the program's output, or rename the graph's column"
            )


def store_result(graph: StoredGraph, result: StoredResult, storing: Storing, folder: Location) -> None:
    draft, key_type = Draft.after(graph, folder), Keys(graph).type
    for column, name in stored_names(graph, storing, result.columns[1:]).items():
        cells = columns.as_vertex_column(name, result.by_id(column), key_type)
        draft.put_vertex_column(name, cells, storing.algorithm)
    draft.seal()


def rename_stale(draft: Draft, names: Iterable[str]) -> list[str]:
    """Renames the results among these columns, which were computed before an append. Returns a warning.

    Whatever reads them by their old names then fails, where it would have given an outdated answer.
    """
    renamed = {}
    for name in [own for own in names if _is_fresh_result(draft.vertex_columns[own])]:
        new_name = name[: columns.MAX_NAME - 100] + STALE_SUFFIX
        while (taken := draft.vertex_columns.get(new_name)) and not (
            taken.is_stale and taken.algorithm == draft.vertex_columns[name].algorithm
        ):
            new_name += STALE_SUFFIX
        draft.rename_vertex_column(name, new_name, is_stale=True)
        renamed[name] = new_name
    if not renamed:
        return []
    old, new = (", ".join(map(repr, own)) for own in (renamed, renamed.values()))
    return [f"the stored results {old} are stale since the append, and are now {new}: run their jobs again"]


def _is_fresh_result(column: ListedColumn) -> bool:
    return column.is_result and not column.is_stale


def _check_names(names: Iterable[str]) -> None:
    try:
        for name in names:
            columns.check_name(name, ["vertex", *DEGREES])
    except BadInput as error:
        raise BadParameter(str(error)) from None


def _contents(column: ListedColumn) -> str:
    if column.algorithm:
        return f"a result of {column.algorithm}"
    return "an earlier result" if column.is_result else "the graph's own data"
