"""Routes that reshape a stored graph, and those that read it as tables."""

from typing import Annotated, Any

import pyarrow as pa
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import Field

from pregel.jobs import formats
from pregel.jobs.inputs import Inputs
from pregel.operations.tables import Selection, bare_edges
from pregel.records import Graph, Job, Page
from pregel.request_models import (
    AppendRequest,
    ContractRequest,
    DropColumnRequest,
    GroupsRequest,
    JoinRequest,
    RenameColumnRequest,
    SubgraphRequest,
)

from .arguments import (
    DEFAULT_PAGE,
    GraphName,
    IdempotencyKey,
    Limit,
    Offset,
    TheService,
    idempotency_of,
    without_unset,
)
from .files import PATHS, UPLOAD, VERTICES, Uploaded, UploadedVertices, bodies, submit_files
from .jobs import ARROW, accepted, binary
from .problems import QUEUEING

router = APIRouter(prefix="/graphs/{name}", tags=["graphs"])

Where = Annotated[str | None, Query(description="A SQL expression that each row must pass.")]
By = Annotated[str, Query(description="The vertex column whose values are the groups.")]
Aggregates = Annotated[list[str], Query(description="Each as COLUMN=sum, min, max or mean.")]
Rows = Page[dict[str, Any]]


class JoinImport(JoinRequest):
    paths: list[str] = PATHS
    upload: str | None = UPLOAD


class JoinUpload(JoinRequest):
    file: Uploaded


class AppendImport(AppendRequest):
    paths: list[str] = PATHS
    upload: str | None = UPLOAD
    vertices: str | None = VERTICES


class AppendUpload(AppendRequest):
    file: Uploaded
    vertices: UploadedVertices = Field(default=None)


@router.post("/subgraph", status_code=202, responses=QUEUEING)
def make_subgraph(
    service: TheService,
    name: GraphName,
    body: SubgraphRequest,
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> Job:
    """Queues a job whose `summary` will be the new graph."""
    sent = idempotency_of(idempotency_key, "subgraph", name, without_unset(body.model_dump(), ["preview"]))
    return accepted(service.make_graph(body, Inputs(), name, sent), response)


@router.post("/contract", status_code=202, responses=QUEUEING)
def contract_graph(
    service: TheService,
    name: GraphName,
    body: ContractRequest,
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> Job:
    """Queues a job whose `summary` will be the new graph."""
    sent = idempotency_of(idempotency_key, "contract", name, body.model_dump())
    return accepted(service.make_graph(body, Inputs(), name, sent), response)


@router.post("/join", status_code=202, responses=QUEUEING, openapi_extra=bodies(JoinImport, JoinUpload))
async def join_table(
    service: TheService,
    name: GraphName,
    request: Request,
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> Job:
    """Queues a job that adds a table's columns to the vertices or, with `edges`, to the edges."""
    return accepted(
        await submit_files(service, request, JoinRequest, JoinImport, name, idempotency_key), response
    )


@router.post("/append", status_code=202, responses=QUEUEING, openapi_extra=bodies(AppendImport, AppendUpload))
async def append_edges(
    service: TheService,
    name: GraphName,
    request: Request,
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> Job:
    """Queues a job that adds edges and vertices."""
    return accepted(
        await submit_files(service, request, AppendRequest, AppendImport, name, idempotency_key), response
    )


@router.post("/drop-column")
def drop_column(service: TheService, name: GraphName, body: DropColumnRequest) -> Graph:
    """Publishes a version of the graph without this column of its vertices or edges."""
    return service.change_column(name, body)


@router.post("/rename-column")
def rename_column(service: TheService, name: GraphName, body: RenameColumnRequest) -> Graph:
    """Publishes a version of the graph in which this column has another name."""
    return service.change_column(name, body)


@router.get("/vertices")
def list_vertices(
    service: TheService,
    name: GraphName,
    where: Where = None,
    order_by: Annotated[
        str | None, Query(description="A column, falling if it has a minus before it.")
    ] = None,
    degrees: Annotated[bool, Query(description="Also give `in_degree` and `out_degree`.")] = False,
    offset: Offset = 0,
    limit: Limit = DEFAULT_PAGE,
) -> Rows:
    """By default in the order of their keys."""
    rows = service.graphs.read(name, lambda graph: Selection(graph, False, where, degrees))
    return _page(*(rows.sorted_page(order_by, offset, limit) if order_by else rows.page(offset, limit)))


@router.get("/edges")
def list_edges(
    service: TheService, name: GraphName, where: Where = None, offset: Offset = 0, limit: Limit = DEFAULT_PAGE
) -> Rows:
    """In the order in which they are stored."""
    return _page(*service.graphs.read(name, lambda graph: Selection(graph, True, where)).page(offset, limit))


@router.get("/groups")
def list_groups(
    service: TheService,
    name: GraphName,
    by: By,
    aggregate: Aggregates = [],  # noqa: B006  (FastAPI copies it.)
    offset: Offset = 0,
    limit: Limit = DEFAULT_PAGE,
) -> Rows:
    """Largest first."""
    table = service.graphs.groups(name, GroupsRequest.of(by, aggregate))
    return _page(table.slice(min(offset, len(table)), limit), len(table))


@router.get("/vertices.arrow", response_class=Response, responses=binary(ARROW))
def download_vertices(service: TheService, name: GraphName, where: Where = None) -> Response:
    return _stream(service.graphs.table(name, False, where))


@router.get("/edges.arrow", response_class=Response, responses=binary(ARROW))
def download_edges(
    service: TheService, name: GraphName, columns: bool = False, where: Where = None
) -> Response:
    """Every edge, as an Arrow stream of source, target and any weight. An isolated vertex has no target.

    With `columns` or `where`, the rows are instead those of `/edges`.
    """
    if columns or where is not None:
        return _stream(service.graphs.table(name, True, where))
    return _stream(service.graphs.read(name, bare_edges))


@router.get("/groups.arrow", response_class=Response, responses=binary(ARROW))
def download_groups(service: TheService, name: GraphName, by: By, aggregate: Aggregates = []) -> Response:  # noqa: B006
    return _stream(service.graphs.groups(name, GroupsRequest.of(by, aggregate)).to_reader())


def _page(table: pa.Table, total: int) -> Rows:
    return Page(items=formats.json_rows(table), total=total)


def _stream(reader: pa.RecordBatchReader) -> Response:
    return StreamingResponse(formats.encode(reader.schema, reader, ".arrow"), media_type=ARROW)
