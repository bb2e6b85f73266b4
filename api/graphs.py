"""Routes that list and delete graphs, and read them as tables."""

from typing import Annotated, Any, Literal

import pyarrow as pa
from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse

from pregel.jobs import formats
from pregel.jobs.service import Service
from pregel.operations import models
from pregel.operations.neighbors import edges_at
from pregel.operations.tables import Selection, bare_edges
from pregel.program.model import Direction
from pregel.schema.records import Graph, Neighbor, Page
from pregel.schema.spelling import spelled

from .arguments import DEFAULT_PAGE, Caller, GraphName, Limit, Offset, TheService, VertexKey, in_query
from .jobs import ARROW, binary

router = APIRouter(tags=["graphs"])

Groups = Annotated[models.Groups, in_query(models.Groups)]
Rows = Page[dict[str, Any]]


@router.get("/graphs")
def list_graphs(
    service: TheService, caller: Caller, offset: Offset = 0, limit: Limit = DEFAULT_PAGE
) -> Page[Graph]:
    """Newest first."""
    return spelled(service.graphs.page(offset, limit), caller)


@router.get("/graphs/{name}")
def get_graph(service: TheService, caller: Caller, name: GraphName) -> Graph:
    return spelled(service.graphs.get(name), caller)


@router.get("/graphs/{name}/neighbors")
def list_neighbors(
    service: TheService,
    name: GraphName,
    vertex: VertexKey,
    direction: Direction = "out",
    offset: Offset = 0,
    limit: Limit = DEFAULT_PAGE,
) -> Page[Neighbor]:
    """Out-edges before in-edges, each by key."""
    return service.graphs.neighbors(name, vertex, direction, offset, limit)


@router.get("/graphs/{name}/edges-at")
def list_edges_at(
    service: TheService,
    name: GraphName,
    vertex: VertexKey,
    direction: Literal["out", "in"] = "out",
    offset: Offset = 0,
    limit: Limit = DEFAULT_PAGE,
) -> Rows:
    """One vertex's edges with their columns, by the other key. An undirected edge has it as its source."""
    return _page(*service.graphs.read(name, lambda graph: edges_at(graph, vertex, direction, offset, limit)))


@router.delete("/graphs/{name}")
def delete_graph(service: TheService, caller: Caller, name: GraphName) -> Graph:
    """Deletes a graph that no unfinished job needs. Results computed from it stay."""
    return spelled(service.delete_graph(name), caller)


@router.get("/graphs/{name}/vertices")
def list_vertices(
    service: TheService,
    name: GraphName,
    request: Annotated[models.Vertices, in_query(models.Vertices, "limit")],
    limit: Limit = DEFAULT_PAGE,
) -> Rows:
    """By default in the order of their keys."""
    return _selected(service, name, request, limit)


@router.get("/graphs/{name}/edges")
def list_edges(
    service: TheService,
    name: GraphName,
    request: Annotated[models.Edges, in_query(models.Edges, "limit")],
    limit: Limit = DEFAULT_PAGE,
) -> Rows:
    """By default in the order in which they are stored."""
    return _selected(service, name, request, limit)


@router.get("/graphs/{name}/groups")
def list_groups(
    service: TheService, name: GraphName, request: Groups, offset: Offset = 0, limit: Limit = DEFAULT_PAGE
) -> Rows:
    """Largest first."""
    table = service.graphs.groups(name, request)
    return _page(table.slice(min(offset, len(table)), limit), len(table))


@router.get("/graphs/{name}/vertices.arrow", response_class=Response, responses=binary(ARROW))
def download_vertices(
    service: TheService, name: GraphName, request: Annotated[models.Vertices, in_query(models.Vertices)]
) -> Response:
    return _stream(service.graphs.table(name, request))


@router.get("/graphs/{name}/edges.arrow", response_class=Response, responses=binary(ARROW))
def download_edges(
    service: TheService, name: GraphName, request: Annotated[models.Edges, in_query(models.Edges)]
) -> Response:
    """Every edge, as an Arrow stream of source, target and any weight. An isolated vertex has no target.

    With any option, the rows are instead those of `/edges`. Here `columns` may also be `true`, for all of
    them, or `false`, which is the same as leaving it out.
    """
    if request.columns in (["true"], ["false"]):
        request = request.model_copy(update={"columns": "*" if request.columns == ["true"] else None})
    if request.model_dump(exclude_defaults=True):
        return _stream(service.graphs.table(name, request))
    return _stream(service.graphs.read(name, bare_edges))


@router.get("/graphs/{name}/groups.arrow", response_class=Response, responses=binary(ARROW))
def download_groups(service: TheService, name: GraphName, request: Groups) -> Response:
    return _stream(service.graphs.groups(name, request).to_reader())


def _selected(service: Service, name: str, request: models.Rows, limit: int) -> Rows:
    paged = request.model_copy(update={"limit": limit})
    return _page(*service.graphs.read(name, lambda graph: Selection(graph, paged)).page())


def _page(table: pa.Table, total: int) -> Rows:
    return Page(items=formats.json_rows(table), total=total)


def _stream(reader: pa.RecordBatchReader) -> Response:
    return StreamingResponse(formats.encode(reader.schema, reader, ".arrow"), media_type=ARROW)
