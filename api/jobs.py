"""Routes for jobs and their results."""

import asyncio
import time
from typing import Any, Literal
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from pregel import request_models
from pregel.doors import spelled
from pregel.engine.results.stored import StoredResult
from pregel.engine.results.stored_table import BATCH_ROWS, StoredTable
from pregel.jobs import formats
from pregel.jobs.job_reader import POLL_SECONDS
from pregel.records import Algorithm, Graph, Job, Page, Pruned, Superstep
from pregel.request_models import JobRequest, PruneRequest, ResumeRequest, StoreRequest

from . import tickets
from .arguments import (
    DEFAULT_PAGE,
    Door,
    IdempotencyKey,
    JobId,
    Limit,
    Offset,
    OptionalVertexKey,
    TheService,
    Wait,
    idempotency_of,
    without_unset,
)
from .problems import QUEUEING

ARROW = "application/vnd.apache.arrow.stream"
PARQUET = "application/vnd.apache.parquet"

_ROWS = {"items": [{"vertex": "Moon", "pagerank": 0.12}], "total": 24}

StoredRows = StoredResult | StoredTable

router = APIRouter(tags=["jobs"])


class LinkRequest(request_models.Request):
    format: Literal["csv", "parquet"]
    raw: bool = False


class Link(BaseModel):
    url: str = Field(description="Relative to the server's root.")
    warning: str | None


def _formula_warning(rows: StoredRows) -> str | None:
    return formats.formula_warning(sum(map(formats.count_formulas, rows.batches())))


def download(rows: StoredRows, name: str, suffix: str, media_type: str, raw: bool = False) -> Response:
    content = formats.encode(rows.page(0, 1).schema, rows.batches(), suffix, raw)
    return StreamingResponse(
        content, 200, {"Content-Disposition": f'attachment; filename="{name}{suffix}"'}, media_type
    )


def csv_file(rows: StoredRows, name: str, raw: bool) -> Response:
    response = download(rows, name, ".csv", "text/csv", raw)
    if not raw and (warning := _formula_warning(rows)):
        response.headers["Pregel-Warning"] = warning
    return response


def arrow_stream(rows: StoredRows, offset: int, limit: int | None) -> Response:
    end = len(rows) if limit is None else min(offset + limit, len(rows))
    pages = (rows.page(start, min(BATCH_ROWS, end - start)) for start in range(offset, end, BATCH_ROWS))
    batches = (batch for page in pages for batch in page.to_batches())
    return StreamingResponse(formats.encode(rows.page(0, 1).schema, batches, ".arrow"), media_type=ARROW)


def link(rows: StoredRows, stem: str, request: LinkRequest) -> Link:
    """`stem` is the path of the rows' files, without a suffix."""
    path = f"{stem}.{request.format}"
    warning = _formula_warning(rows) if request.format == "csv" and not request.raw else None
    url = f"{quote(path[1:])}?ticket={tickets.issue(path)}{'&raw=true' * request.raw}"
    return Link(url=url, warning=warning)


def binary(media_type: str) -> dict[int | str, dict[str, Any]]:
    return {200: {"content": {media_type: {"schema": {"type": "string", "format": "binary"}}}}}


def accepted(job: Job, response: Response) -> Job:
    response.headers["Location"] = f"/jobs/{job.id}"
    return job


@router.get("/algorithms")
def list_algorithms(service: TheService, offset: Offset = 0, limit: Limit = DEFAULT_PAGE) -> Page[Algorithm]:
    algorithms = service.algorithms()
    return Page(items=algorithms[offset : offset + limit], total=len(algorithms))


@router.post("/jobs", status_code=202, responses=QUEUEING)
def submit_job(
    service: TheService, request: JobRequest, response: Response, idempotency_key: IdempotencyKey = None
) -> Job:
    """Queues a run of an algorithm that `/algorithms` lists."""
    body = without_unset(request.model_dump(), ("threads", "store", "save_graph", "replace"))
    return accepted(service.submit(request, idempotency=idempotency_of(idempotency_key, body)), response)


@router.get("/jobs")
def list_jobs(service: TheService, door: Door, offset: Offset = 0, limit: Limit = DEFAULT_PAGE) -> Page[Job]:
    """Newest first."""
    return spelled(service.jobs.page(offset, limit), door)


@router.get("/jobs/{id}")
async def get_job(service: TheService, door: Door, request: Request, id: JobId, wait: Wait = 0) -> Job:
    """`wait` holds the answer until the status is final, or that many seconds have passed."""
    # Waiting takes no thread: a few dozen waiting clients would otherwise use up the pool.
    deadline = time.monotonic() + wait
    while True:
        ending = service.jobs.ending(id)
        job = await run_in_threadpool(service.jobs.get, id)
        left = deadline - time.monotonic()
        if job.final or left <= 0 or request.app.state.stopping() or await request.is_disconnected():
            return spelled(job, door)
        await asyncio.wait([asyncio.wrap_future(ending)], timeout=min(left, 5 * POLL_SECONDS))


@router.get("/jobs/{id}/supersteps")
def list_supersteps(
    service: TheService, id: JobId, offset: Offset = 0, limit: Limit = 1000
) -> Page[Superstep]:
    """Past the first thousand supersteps, only a sample is kept."""
    return service.jobs.supersteps(id, offset, limit)


@router.get("/jobs/{id}/results", responses={200: {"content": {"application/json": {"example": _ROWS}}}})
def list_results(
    service: TheService,
    id: JobId,
    offset: Offset = 0,
    limit: Limit = DEFAULT_PAGE,
    vertex: OptionalVertexKey = None,
) -> Page[dict[str, Any]]:
    """A page of rows, or one vertex's row. A number that is not finite shows as null."""
    rows = service.jobs.rows(id)
    if vertex is not None:
        return Page(items=formats.json_rows(rows.row(vertex)), total=1)
    return Page(items=formats.json_rows(rows.page(offset, limit)), total=len(rows))


@router.get("/jobs/{id}/results.arrow", response_class=Response, responses=binary(ARROW))
def download_arrow(
    service: TheService,
    id: JobId,
    offset: Offset = 0,
    limit: Offset | None = None,
    vertex: OptionalVertexKey = None,
) -> Response:
    """The same rows as an Arrow stream; without `limit`, all of them."""
    rows = service.jobs.rows(id)
    if vertex is None:
        return arrow_stream(rows, offset, limit)
    row = rows.row(vertex)
    return StreamingResponse(formats.encode(row.schema, row.to_batches(), ".arrow"), media_type=ARROW)


@router.get("/jobs/{id}/results.csv", response_class=Response, responses=binary("text/csv"))
def download_csv(service: TheService, id: JobId, raw: bool = False) -> Response:
    """Unless `raw`, text that a spreadsheet would run gets a leading ', and `Pregel-Warning` says so."""
    return csv_file(service.jobs.rows(id), id, raw)


@router.get("/jobs/{id}/results.parquet", response_class=Response, responses=binary(PARQUET))
def download_parquet(service: TheService, id: JobId) -> Response:
    return download(service.jobs.rows(id), id, ".parquet", PARQUET)


@router.post("/jobs/{id}/links")
def link_to_results(service: TheService, id: JobId, request: LinkRequest) -> Link:
    """An address of the result as a file, which needs no token for a minute."""
    return link(service.jobs.rows(id), f"/jobs/{id}/results", request)


@router.post("/jobs/{id}/store")
def store_results(service: TheService, id: JobId, request: StoreRequest) -> Graph:
    """Keeps a finished job's result on its graph, as vertex columns."""
    return service.store(id, request)


@router.post("/jobs/{id}/cancel")
def cancel_job(service: TheService, id: JobId) -> Job:
    """Stops a job for good."""
    return service.cancel(id)


@router.post("/jobs/{id}/resume", status_code=202)
def resume_job(service: TheService, id: JobId, request: ResumeRequest | None = None) -> Job:
    """Continues an interrupted job from its last checkpoint."""
    return service.resume(id, request or ResumeRequest())


@router.delete("/jobs/{id}")
def delete_job(service: TheService, id: JobId) -> Job:
    """Deletes a job that is not queued or running, with its result."""
    return service.delete_job(id)


@router.post("/prune")
def prune_jobs(service: TheService, request: PruneRequest) -> Pruned:
    """Deletes old jobs and their results, and the versions of graphs that only they kept."""
    return service.prune(request)
