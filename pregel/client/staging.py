"""Turns whatever a caller gives as edges or vertices into files that a job can read."""

import contextlib
import os
import secrets
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import pyarrow as pa

from pregel.client.service import JobService
from pregel.cluster import datasets
from pregel.errors import BadInput
from pregel.ingest.options import IngestOptions
from pregel.jobs.inputs import Inputs
from pregel.operations.models import Append, FileOperation, GraphOperation
from pregel.settings import Settings
from pregel.storage import Location, absolute, locate, owners


@contextlib.contextmanager
def staged(
    service: JobService, request: GraphOperation, settings: Settings
) -> Iterator[tuple[Inputs, Mapping[str, Any]]]:
    """Gives the files, and the options that a graph in memory implies, such as `undirected`.

    What was in memory is in a file until the context ends. A job takes that over, so that it can be resumed.
    """
    source, vertices = request.inputs if isinstance(request, FileOperation) else (None, None)
    appending = isinstance(request, Append)
    if appending and isinstance(source, list | tuple) and not source:
        source = pa.table({})
    edge_files, vertex_files = (
        [] if given is None else _paths(given, settings) for given in (source, vertices)
    )
    if edge_files is not None and vertex_files is not None:
        yield Inputs(edge_files, vertex_files), {}
        return
    from pregel.ingest import memory

    reading = IngestOptions.of(request)
    as_table = memory.edge_table if reading.edges else memory.vertex_table
    graph = table = None
    if edge_files is None and not datasets.is_dataset(source):
        graph = memory.graph_tables(source, reading, appending)
    if vertex_files is None and not datasets.is_dataset(vertices):
        table = as_table(vertices)
    folder = service.staging()
    try:
        if datasets.is_dataset(source):
            edge_files = _written(
                source,
                lambda rows: memory.graph_tables(rows, reading, appending).edges,
                service.shared_with_nodes(folder),
                settings.ray_address,
            )
        if datasets.is_dataset(vertices):
            vertex_files = _written(
                vertices, as_table, service.shared_with_nodes(folder), settings.ray_address
            )
        vertex_files = vertex_files or []
        if graph:
            edge_files = [memory.save(graph.edges, folder / "graph.parquet")]
            if graph.vertices is not None:
                vertex_files.append(memory.save(graph.vertices, folder / "nodes.parquet"))
        if table is not None:
            vertex_files.append(memory.save(table, folder / "vertices.parquet"))
        yield Inputs(edge_files or [], vertex_files, folder), graph.options if graph else {}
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
