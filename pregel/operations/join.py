"""Adds the columns of tables to a graph's vertices."""

from collections.abc import Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from pregel.errors import BadInput, BadParameter
from pregel.graph.draft import Draft
from pregel.graph.stored import StoredGraph
from pregel.ingest.folders import list_files
from pregel.ingest.options import IngestOptions, Inherited
from pregel.ingest.pipeline import distribute_files
from pregel.ingest.vertex_columns import Clash, attach_tables
from pregel.ingest.vertex_keys import KnownKeys
from pregel.ingest.vertex_tables import read_tables
from pregel.operations.workspace import Workspace
from pregel.schema.mentions import option
from pregel.storage import Location


def check(options: IngestOptions) -> None:
    """Refuses the options that belong to the other kind of join."""
    if not options.edges and (options.columns or options.sheet):
        given = option("columns" if options.columns else "sheet")
        raise BadParameter(f"{given} is for a table of edges: use {option('edges', True)}, or leave it out")
    if options.edges and options.key:
        raise BadParameter(
            f"{option('key')} is for a table of vertices: name an edge's two ends with {option('columns')}"
        )
    if options.edges and options.vertex_sheet:
        raise BadParameter(
            f"{option('vertex_sheet')} is for a table of vertices: name that of the edges with "
            f"{option('sheet')}"
        )
    if options.columns and len(options.columns) != 2:
        raise BadParameter(
            f"in a join, {option('columns')} names two columns: that of the sources, and of the targets"
        )


def join(
    graph: StoredGraph, paths: Sequence[Location], options: IngestOptions, replace: bool, space: Workspace
) -> tuple[Draft, list[str]]:
    files = distribute_files(list_files(paths), options, space.scratch, space.runner)
    reading = graph.reading
    left, right = (reading.get("ends") or {}).get("names") or ("", "")
    sides = (left, right) if reading.get("bipartite") else None
    update = {"inherited": Inherited(key=reading.get("key")), "vertex_repeats": options.repeats}
    options = options.model_copy(update=update)
    scratch = space.shuffles("tables", graph)
    tables = read_tables(files, options, KnownKeys(graph.folder, sides=sides), space.runner, scratch)
    draft = Draft.after(graph, space.folder)
    clash: Clash = "replace" if replace else "refuse"
    draft, warnings = attach_tables(draft, tables, clash, space.runner, scratch, options.vertex_repeats)
    if draft.vertex_columns == graph.vertex_columns:
        raise BadInput(f"{tables[0].label} has only keys, and no column to join")
    joined = dict.fromkeys(name for table in tables for name in table.examples)
    if replaced := [name for name in joined if name in graph.vertex_columns]:
        after = draft.seal()
        emptied = {
            name: count_emptied(graph.vertex_column(name), after.vertex_column(name)) for name in replaced
        }
        warnings += emptying_warnings(emptied, "vertices")
    return draft, warnings


def count_emptied(old: pa.Array, new: pa.Array) -> int:
    return int(pc.and_(old.is_valid(), new.is_null()).true_count)


def emptying_warnings(emptied: Mapping[str, int], owners: str) -> list[str]:
    """`emptied` has the number of cells that each replaced column has lost."""
    return [
        f"replacing the column {name!r} emptied it for {count:,} of the {owners}, which had a value and get "
        "none from the table"
        for name, count in emptied.items()
        if count
    ]
