"""Turns whatever a caller gives as edges or vertices into files that a job can read."""

import contextlib
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pregel.errors import BadInput
from pregel.ingest.options import IngestOptions
from pregel.jobs.backend import Backend
from pregel.records import checked

NO_EDGES = object()


class Staged(NamedTuple):
    edges: list[Path]
    vertices: list[Path]
    options: Mapping[str, Any]  # to be set in the request
    warnings: Sequence[str]


@contextlib.contextmanager
def staged(
    backend: Backend, source: Any, vertices: Any, options: Mapping[str, Any], appending: bool = False
) -> Iterator[Staged]:
    """What was in memory is in a file until the context ends."""
    edge_files = [] if source is NO_EDGES else _paths(source)
    vertex_files = [] if vertices is None else _paths(vertices)
    if edge_files is not None and vertex_files is not None:
        yield Staged(edge_files, vertex_files, {}, ())
        return
    from pregel.ingest import memory

    reading = checked(
        IngestOptions,
        {name: options.get(name) for name in ("columns", "edge_columns", "repeats")}
        | {"undirected": bool(options.get("undirected"))},
    )
    graph = memory.graph_tables(source, reading, appending) if edge_files is None else None
    table = memory.vertex_table(vertices) if vertex_files is None else None
    folder = backend.staging()
    try:
        vertex_files = vertex_files or []
        if graph:
            edge_files = [memory.save(graph.edges, folder / "graph.parquet")]
            if graph.vertices is not None:
                vertex_files.append(memory.save(graph.vertices, folder / "nodes.parquet"))
        if table is not None:
            vertex_files.append(memory.save(table, folder / "vertices.parquet"))
        yield Staged(
            edge_files or [], vertex_files, graph.options if graph else {}, graph.warnings if graph else ()
        )
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _paths(source: Any) -> list[Path] | None:
    """The source as absolute paths, unless it is in memory."""
    several = source if isinstance(source, list | tuple) else [source]
    if not several:
        raise BadInput("there is nothing to read: give at least one file or row")
    if all(isinstance(path, str | os.PathLike) for path in several):
        return [Path(path).expanduser().absolute() for path in several]
    return None
