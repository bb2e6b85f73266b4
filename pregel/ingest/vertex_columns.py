"""Makes the columns of tables that have been read those of a graph, and reports how well they matched."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pregel.errors import BadInput, Conflict
from pregel.graph import columns
from pregel.graph.draft import Draft
from pregel.graph.keys import Keys
from pregel.graph.repeats import Aggregate, differ
from pregel.graph.stored import StoredGraph
from pregel.graph.vertex_cells import cells_by_id
from pregel.ingest.column_names import is_index
from pregel.ingest.vertex_tables import StagedTable
from pregel.mapreduce.runner import Runner
from pregel.mapreduce.shuffle import read_bucket

# What becomes of a column that the graph has already. `fill` gives values to its null cells, and
# `update` to any cell for which the table has one.
Clash = Literal["refuse", "replace", "fill", "update"]


def attach_tables(
    draft: Draft,
    tables: Sequence[StagedTable],
    clash: Clash,
    runner: Runner,
    repeats: Aggregate | None = None,
) -> tuple[Draft, list[str]]:
    """Returns the draft with the tables' columns, and warnings. It must have its keys and facts."""
    draft.seal()  # The task reads the keys as those of a stored graph.
    return runner.run("Storing vertex columns", _attach, [(draft, tables, clash, repeats)])[0]


def _attach(
    draft: Draft, tables: Sequence[StagedTable], clash: Clash, repeats: Aggregate | None
) -> tuple[Draft, list[str]]:
    """A column that several of the tables have is filled from each in turn."""
    graph = StoredGraph(draft.folder)
    keys, warnings, written = Keys(graph), list[str](), set[str]()
    has_row, row_count, unmatched = np.zeros(len(keys), bool), 0, 0
    for table in tables:
        batch = read_bucket(table.file)
        ids = keys.find_all(batch.column(0))
        has_row[ids[ids >= 0]] = True
        row_count += len(batch)
        if missing := int(np.count_nonzero(ids < 0)):
            unmatched += missing
            warnings.append(
                f"{table.label}: {missing:,} of its {len(ids):,} rows match no vertex. The first has the key "
                f"{batch.column(0)[int(ids.argmin())].as_py()!r}. To make vertices of them, append the "
                "table as --vertices"
            )
        for name, given in zip(batch.schema.names[1:], batch.columns[1:], strict=True):
            try:
                cells = cells_by_id(name, given, batch.column(0), ids, keys, repeats)
            except BadInput as error:
                raise BadInput(f"{table.label}: {error}{merging_advice(given.type)}") from None
            if name in draft.vertex_columns and (clash in ("fill", "update") or name in written):
                cells = _filled(name, draft.vertex_column(name), cells, keys, clash == "update")
            elif name in draft.vertex_columns and clash == "refuse":
                raise Conflict(f"the graph already has the column {name!r}: rename it, or pass --replace")
            draft.put_vertex_column(name, cells)
            written.add(name)
    draft.facts["report"] = draft.facts["report"] | _matches(graph, tables, has_row, row_count)
    draft.facts["report"]["rows_without_vertex"] = unmatched
    return draft, warnings


def _matches(
    graph: StoredGraph, tables: Sequence[StagedTable], has_row: NDArray[np.bool_], rows: int
) -> dict[str, Any]:
    is_end = graph.degrees("out") + graph.degrees("in") > 0
    names = list(dict.fromkeys("the index" if is_index(own.key.name) else own.key.name for own in tables))
    return {
        "vertex_key": names if names[1:] else names[0],
        "vertex_rows": rows,
        "matched": int(np.count_nonzero(has_row & is_end)),
        "ends_without_row": int(np.count_nonzero(is_end & ~has_row)),
    }


def merging_advice(kind: pa.DataType) -> str:
    rules = "sum, min or max" if kind in (pa.int64(), pa.float64()) else "min or max"
    return "" if pa.types.is_nested(kind) else f", or join the table with --repeats {rules}"


def _filled(name: str, old: pa.Array, new: pa.Array, keys: Keys, overwrite: bool) -> pa.Array:
    kind = columns.merged_type(name, old, new.type)
    old = columns.widen(name, old, kind) if old.null_count < len(old) else pa.nulls(len(old), kind)
    new = columns.widen(name, new, kind)
    if overwrite:
        return pc.coalesce(new, old)
    both = np.flatnonzero(pc.and_(old.is_valid(), new.is_valid()))
    for id in (both if pa.types.is_nested(kind) else both[differ(old.take(both), new.take(both))])[:1]:
        raise BadInput(
            f"the vertex {keys.key(id)!r} already has a value in the column {name!r}: leave its row out"
        )
    return pc.coalesce(old, new)
