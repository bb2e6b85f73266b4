"""Keeps a job's result on its graph, as vertex columns."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pregel.engine.results.stored import StoredResult
from pregel.errors import BadParameter, Conflict
from pregel.graph import columns
from pregel.graph.draft import Draft
from pregel.graph.keys import Keys
from pregel.graph.searching import positions
from pregel.graph.spooling import concatenated, spooled_arrays
from pregel.graph.stored import ListedColumn, StoredGraph
from pregel.graph.table import BATCH_ROWS, DEGREES
from pregel.schema.exploring import ResultColumn
from pregel.schema.mentions import field, option
from pregel.schema.records import Computation, Job
from pregel.storage import Location

STALE_SUFFIX = "_stale"
_RESERVED_NAMES = ("vertex", *DEGREES)


class Storing(NamedTuple):
    """A request to keep an algorithm's result under a name."""

    algorithm: str
    store: str
    replace: bool


def stored_names(graph: StoredGraph, storing: Storing, result_columns: Iterable[str]) -> dict[str, str]:
    """The vertex column that each of a result's columns becomes."""
    given, store = list(result_columns), storing.store
    names = {column: f"{store}_{column}" if given[1:] else store for column in given}
    try:
        for name in store, *names.values():
            columns.check_name(name, _RESERVED_NAMES, BadParameter)
    except BadParameter as error:
        raise BadParameter(f"bad {field('store')}: {error}") from None
    for name in names.values():
        taken = graph.vertex_columns.get(name)
        if taken and taken.algorithm != storing.algorithm and not storing.replace:
            raise Conflict(
                f"the column {name!r} holds {_contents(taken)}: choose another {option('store')}, or use "
                f"{option('replace', True)}"
            )
    return names


def check_saved_names(
    graph: StoredGraph, algorithm: str, result_columns: Iterable[str], replace: bool
) -> None:
    """Here `replace` is about the saved graph, so it lets a result replace results, but never data."""
    for name in result_columns:
        columns.check_name(name, _RESERVED_NAMES, BadParameter)
        taken = graph.vertex_columns.get(name)
        if taken and taken.algorithm != algorithm and not (replace and taken.is_result):
            raise Conflict(
                f"the result's column {name!r} would replace {_contents(taken)} in the saved graph: "
                "give it another name in the program's output, or rename the graph's column"
            )


def store_result(
    graph: StoredGraph, result: StoredResult, job: Job, storing: Storing, folder: Location
) -> list[str]:
    """Returns the names of the new columns."""
    draft, key_type = Draft.after(graph, folder), Keys(graph).type
    names = stored_names(graph, storing, result.columns[1:])
    for column, name in names.items():
        blocks = (
            columns.as_vertex_column(name, block, key_type) for block in in_blocks(graph, result, column)
        )
        cells = concatenated(spooled_arrays(blocks, folder), folder)
        draft.put_vertex_column(name, cells, storing.algorithm)
        draft.note_computation(name, computation_of(job, result, column))
    draft.seal()
    return list(names.values())


def computation_of(job: Job, result: StoredResult, column: str) -> Computation:
    lineage, holds_keys = job.lineage or str(job.graph_id), column in result.key_columns
    return Computation(job=job.id, graph=job.graph, lineage=lineage, part=job.part, holds_keys=holds_keys)


def stored_results(graph: StoredGraph) -> list[ResultColumn]:
    return [
        ResultColumn.model_validate({"name": name, **column._asdict()})
        for name, column in graph.vertex_columns.items()
        if column.is_result
    ]


def in_blocks(graph: StoredGraph, result: StoredResult, column: str) -> Iterator[pa.Array]:
    """A result's column in the order of its graph's ids. Vertices that the run left out get null."""
    if len(result) == graph.vertices:
        yield from result.in_blocks(column)
        return
    row_of_id = np.full(graph.vertices, -1, np.int32)
    row_of_id[positions(Keys(result).stored, Keys(graph).stored)] = np.arange(len(result))
    for rows in np.array_split(row_of_id, len(row_of_id) // BATCH_ROWS + 1):
        yield result.cells(column, pa.array(rows, mask=rows < 0))


def rename_stale(draft: Draft, names: Iterable[str]) -> list[str]:
    """Renames the results among these columns, which were computed before an append. Returns a warning.

    Whatever reads them by their old names then fails, where it would have given an outdated answer.
    """
    renamed = {}
    listed = {name: draft.vertex_columns[name] for name in names}
    for name in [name for name, column in listed.items() if column.is_result and not column.is_stale]:
        new_name = name[: columns.MAX_NAME - 100] + STALE_SUFFIX
        while (taken := draft.vertex_columns.get(new_name)) and not (
            taken.is_stale and taken.algorithm == draft.vertex_columns[name].algorithm
        ):
            new_name += STALE_SUFFIX
        draft.rename_vertex_column(name, new_name, is_stale=True)
        renamed[name] = new_name
    if not renamed:
        return []
    old, new = (", ".join(map(repr, group)) for group in (renamed, renamed.values()))
    return [f"the stored results {old} are stale since the append, and are now {new}: run their jobs again"]


def _contents(column: ListedColumn) -> str:
    if column.algorithm:
        return f"a result of {column.algorithm}"
    return "an earlier result" if column.is_result else "the graph's own data"
