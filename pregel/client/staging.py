"""Turns whatever a caller gives as edges or vertices into files that a job can read."""

import contextlib
import os
import secrets
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa

from pregel.cluster import datasets
from pregel.errors import BadInput
from pregel.ingest.options import IngestOptions
from pregel.request_models import checked
from pregel.settings import Settings
from pregel.storage import Location, absolute, locate, owners

if TYPE_CHECKING:
    from pregel.client.remote import Remote
    from pregel.jobs.service import Service

NO_EDGES = ...  # None is a mistake that a caller can make, so it cannot stand for no source.


class Staged(NamedTuple):
    edges: list[Location]
    vertices: list[Location]
    options: Mapping[str, Any]  # to be set in the request
    folder: Path | None = None  # This has what was in memory. A job takes it over, so that it can be resumed.


@contextlib.contextmanager
def staged(
    backend: "Service | Remote",
    source: Any,
    vertices: Any,
    options: Mapping[str, Any],
    appending: bool,
    settings: Settings,
) -> Iterator[Staged]:
    """What was in memory is in a file until the context ends, unless a job has taken it over."""
    if appending and isinstance(source, list | tuple) and not source:
        source = pa.table({})
    edge_files = (
        [] if source is NO_EDGES or (source is None and options.get("wiki")) else _paths(source, settings)
    )
    vertex_files = [] if vertices is None else _paths(vertices, settings)
    if edge_files is not None and vertex_files is not None:
        yield Staged(edge_files, vertex_files, {})
        return
    from pregel.ingest import memory

    reading = checked(
        IngestOptions,
        {name: options.get(name) for name in ("columns", "edge_columns", "repeats")}
        | {"undirected": bool(options.get("undirected"))},
    )
    as_table = memory.edge_table if options.get("edges") else memory.vertex_table
    graph = table = None
    if edge_files is None and not datasets.is_dataset(source):
        graph = memory.graph_tables(source, reading, appending)
    if vertex_files is None and not datasets.is_dataset(vertices):
        table = as_table(vertices)
    folder = backend.staging()
    try:
        if datasets.is_dataset(source):
            edge_files = _written(
                source,
                lambda rows: memory.graph_tables(rows, reading, appending).edges,
                backend.shared_with_nodes(folder),
                settings.ray_address,
            )
        if datasets.is_dataset(vertices):
            vertex_files = _written(
                vertices, as_table, backend.shared_with_nodes(folder), settings.ray_address
            )
        vertex_files = vertex_files or []
        if graph:
            edge_files = [memory.save(graph.edges, folder / "graph.parquet")]
            if graph.vertices is not None:
                vertex_files.append(memory.save(graph.vertices, folder / "nodes.parquet"))
        if table is not None:
            vertex_files.append(memory.save(table, folder / "vertices.parquet"))
        yield Staged(edge_files or [], vertex_files, graph.options if graph else {}, folder)
    finally:
        owners.remove(folder, settings)


def _written(
    dataset: Any, convert: Callable[[pa.Table], pa.Table], folder: Location, address: str | None
) -> list[Location]:
    """Has each block of a Ray Dataset written as a table in memory would be, by the task that holds it."""
    from pregel.ingest import memory

    def write(block: pa.Table) -> Location:
        return memory.save(convert(block), folder / f"block-{secrets.token_hex(8)}.parquet")

    if not (files := datasets.for_each_block(dataset, write, address)):
        raise BadInput("the Dataset has no rows")
    return files


def _paths(source: Any, settings: Settings) -> list[Location] | None:
    """The source as absolute paths or URLs, unless it is in memory."""
    several = source if isinstance(source, list | tuple) else [source]
    if not several:
        raise BadInput("there is nothing to read: give at least one file or row")
    if all(isinstance(path, str | os.PathLike) for path in several):
        return [absolute(locate(path, settings)) for path in several]
    return None
