"""Routes for the tables of a result. A job's `tables` has their names."""

from typing import Annotated, Any

from fastapi import APIRouter, Path, Response

from pregel.jobs import formats
from pregel.schema.records import Page

from .arguments import DEFAULT_PAGE, Caller, JobId, Limit, Offset, TheService
from .jobs import ARROW, PARQUET, Link, LinkRequest, arrow_stream, binary, csv_file, download, file_stem, link

TableName = Annotated[str, Path(examples=["triangles"])]
_ROWS = {"items": [{"first": "Earth", "second": "Moon", "third": "Sun"}], "total": 24}

router = APIRouter(tags=["jobs"], prefix="/jobs/{id}/tables/{table}")


@router.get("", responses={200: {"content": {"application/json": {"example": _ROWS}}}})
def list_table_rows(
    service: TheService, id: JobId, table: TableName, offset: Offset = 0, limit: Limit = DEFAULT_PAGE
) -> Page[dict[str, Any]]:
    """A page of rows. A number that is not finite shows as null."""
    rows = service.jobs.table(id, table)
    return Page(items=formats.json_rows(rows.page(offset, limit)), total=len(rows))


@router.get("/key-columns")
def list_key_columns(service: TheService, id: JobId, table: TableName) -> Page[str]:
    """The names of the columns that hold keys of vertices, or lists of them."""
    names = service.jobs.table(id, table).key_columns
    return Page(items=names, total=len(names))


@router.get("/rows.arrow", response_class=Response, responses=binary(ARROW))
def download_table_arrow(
    service: TheService, id: JobId, table: TableName, offset: Offset = 0, limit: Offset | None = None
) -> Response:
    """The same rows as an Arrow stream; without `limit`, all of them."""
    return arrow_stream(service.jobs.table(id, table), offset, limit)


@router.get("/rows.csv", response_class=Response, responses=binary("text/csv"))
def download_table_csv(service: TheService, id: JobId, table: TableName, raw: bool = False) -> Response:
    """Unless `raw`, text that a spreadsheet would run gets a leading ', and `Pregel-Warning` says so."""
    return csv_file(service.jobs.table(id, table), file_stem(service.jobs.get(id), table), raw)


@router.get("/rows.parquet", response_class=Response, responses=binary(PARQUET))
def download_table_parquet(service: TheService, id: JobId, table: TableName) -> Response:
    return download(
        service.jobs.table(id, table), file_stem(service.jobs.get(id), table), ".parquet", PARQUET
    )


@router.post("/links")
def link_to_table(
    service: TheService, caller: Caller, id: JobId, table: TableName, request: LinkRequest
) -> Link:
    """An address of the table as a file, which needs no token for a minute."""
    return link(service.jobs.table(id, table), f"/jobs/{id}/tables/{table}/rows", request, caller)
