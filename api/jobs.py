"""Routes for jobs and their results."""

import asyncio
import time
from typing import Any, Literal
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from pregel.engine.results.stored_table import BATCH_ROWS, PagedRows
from pregel.jobs import formats
from pregel.jobs.job_reader import POLL_SECONDS
from pregel.operations.models import Match, Prune, Resume, Run, Store
from pregel.schema.mentions import Interface, spell
from pregel.schema.options import Options
from pregel.schema.records import MATCH, Algorithm, Graph, Job, Page, Pruned, Superstep
from pregel.schema.spelling import spelled

from . import tickets
from .arguments import (
    DEFAULT_PAGE,
    Caller,
    GraphName,
    IdempotencyKey,
    JobId,
    Limit,
    Offset,
    OptionalVertexKey,
    SubmittingService,
    TheService,
    Wait,
    idempotency_of,
)
from .problems import QUEUEING

ARROW = "application/vnd.apache.arrow.stream"
PARQUET = "application/vnd.apache.parquet"

_NOT_IN_FILE_NAMES = '/\\:*?"<>|%;'
_MAX_STEM_BYTES = 200
_ROWS = {"items": [{"vertex": "Moon", "pagerank": 0.12}], "total": 24}


router = APIRouter(tags=["jobs"])


class LinkRequest(Options):
    format: Literal["csv", "parquet"]
    raw: bool = False


class Link(BaseModel):
    url: str = Field(description="Relative to the server's root.")
    warning: str | None


def _formula_warning(rows: PagedRows, caller: Interface) -> str | None:
    warning = formats.formula_warning(sum(map(formats.count_formulas, rows.batches())))
    return warning and spell(warning, caller)


def file_stem(job: Job, *more: str) -> str:
    return "-".join([job.graph, job.algorithm, *more])


def attachment(stem: str, suffix: str) -> dict[str, str]:
    """The header that names a download. The stem is a user's text, which must not leave its file name."""
    safe = "".join(own if own.isprintable() and own not in _NOT_IN_FILE_NAMES else "_" for own in stem)
    name = safe.lstrip(". ").encode()[:_MAX_STEM_BYTES].decode(errors="ignore") + suffix
    in_ascii = "".join(own if own.isascii() else "_" for own in name)
    return {"Content-Disposition": f"attachment; filename=\"{in_ascii}\"; filename*=UTF-8''{quote(name)}"}


def download(rows: PagedRows, name: str, suffix: str, media_type: str, raw: bool = False) -> Response:
    content = formats.encode(rows.page(0, 1).schema, rows.batches(), suffix, raw)
    return StreamingResponse(content, 200, attachment(name, suffix), media_type)


def csv_file(rows: PagedRows, name: str, raw: bool) -> Response:
    response = download(rows, name, ".csv", "text/csv", raw)
    if not raw and (warning := _formula_warning(rows, "rest")):
        response.headers["Pregel-Warning"] = warning
    return response


def arrow_stream(rows: PagedRows, offset: int, limit: int | None) -> Response:
    end = len(rows) if limit is None else min(offset + limit, len(rows))
    pages = (rows.page(start, min(BATCH_ROWS, end - start)) for start in range(offset, end, BATCH_ROWS))
    batches = (batch for page in pages for batch in page.to_batches())
    return StreamingResponse(formats.encode(rows.page(0, 1).schema, batches, ".arrow"), media_type=ARROW)


def link(rows: PagedRows, stem: str, request: LinkRequest, caller: Interface) -> Link:
    """`stem` is the path of the rows' files, without a suffix."""
    path = f"{stem}.{request.format}"
    warning = _formula_warning(rows, caller) if request.format == "csv" and not request.raw else None
    url = f"{quote(path[1:])}?ticket={tickets.issue(path)}{'&raw=true' * request.raw}"
    return Link(url=url, warning=warning)


def binary(media_type: str) -> dict[int | str, dict[str, Any]]:
    return {200: {"content": {media_type: {"schema": {"type": "string", "format": "binary"}}}}}


def accepted(job: Job, response: Response, caller: Interface) -> Job:
    response.headers["Location"] = f"/jobs/{job.id}"
    return spelled(job, caller)


@router.get("/algorithms")
def list_algorithms(service: TheService, offset: Offset = 0, limit: Limit = DEFAULT_PAGE) -> Page[Algorithm]:
    algorithms = service.algorithms()
    return Page(items=algorithms[offset : offset + limit], total=len(algorithms))


@router.post("/jobs", status_code=202, responses=QUEUEING)
def submit_job(
    service: SubmittingService,
    caller: Caller,
    request: Run,
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> Job:
    """Queues a run of an algorithm that `/algorithms` lists."""
    return accepted(
        service.submit(request, None, caller, idempotency_of(idempotency_key, request)), response, caller
    )


@router.post("/graphs/{name}/match", status_code=202, responses=QUEUEING)
def match(
    service: SubmittingService,
    caller: Caller,
    name: GraphName,
    request: Match,
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> Job:
    """Queues a search for a pattern. The job has a row for each match, and their number in its `summary`."""
    sent = idempotency_of(idempotency_key, MATCH, name, request)
    return accepted(service.match(name, request, sent), response, caller)


@router.get("/jobs")
def list_jobs(
    service: TheService, caller: Caller, offset: Offset = 0, limit: Limit = DEFAULT_PAGE
) -> Page[Job]:
    """Newest first. Temporary jobs are left out."""
    return spelled(service.jobs.page(offset, limit), caller)


@router.get("/jobs/{id}")
async def get_job(service: TheService, caller: Caller, request: Request, id: JobId, wait: Wait = 0) -> Job:
    """`wait` holds the answer until the status is final, or that many seconds have passed."""
    # This route is async because a few dozen waiting clients would otherwise use up the thread pool.
    deadline = time.monotonic() + wait
    while True:
        ending = service.jobs.ending(id)
        job = await run_in_threadpool(service.jobs.get, id)
        left = deadline - time.monotonic()
        if job.final or left <= 0 or request.app.state.stopping() or await request.is_disconnected():
            return spelled(job, caller)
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
    if vertex is not None:
        return Page(items=formats.json_rows(service.jobs.vertex_rows(id).row(vertex)), total=1)
    rows = service.jobs.rows(id)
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
    if vertex is None:
        return arrow_stream(service.jobs.rows(id), offset, limit)
    row = service.jobs.vertex_rows(id).row(vertex)
    return StreamingResponse(formats.encode(row.schema, row.to_batches(), ".arrow"), media_type=ARROW)


@router.get("/jobs/{id}/results.csv", response_class=Response, responses=binary("text/csv"))
def download_csv(service: TheService, id: JobId, raw: bool = False) -> Response:
    """Unless `raw`, text that a spreadsheet would run gets a leading ', and `Pregel-Warning` says so."""
    return csv_file(service.jobs.rows(id), file_stem(service.jobs.get(id)), raw)


@router.get("/jobs/{id}/results.parquet", response_class=Response, responses=binary(PARQUET))
def download_parquet(service: TheService, id: JobId) -> Response:
    return download(service.jobs.rows(id), file_stem(service.jobs.get(id)), ".parquet", PARQUET)


@router.post("/jobs/{id}/links")
def link_to_results(service: TheService, caller: Caller, id: JobId, request: LinkRequest) -> Link:
    """An address of the result as a file, which needs no token for a minute."""
    return link(service.jobs.rows(id), f"/jobs/{id}/results", request, caller)


@router.post("/jobs/{id}/store")
def store_results(service: TheService, caller: Caller, id: JobId, request: Store) -> Graph:
    """Keeps a finished job's result on its graph, as vertex columns."""
    return spelled(service.store(id, request), caller)


@router.post("/jobs/{id}/cancel")
def cancel_job(service: TheService, caller: Caller, id: JobId) -> Job:
    """Stops a job, which then cannot be resumed."""
    return spelled(service.cancel(id), caller)


@router.post("/jobs/{id}/resume", status_code=202)
def resume_job(service: TheService, caller: Caller, id: JobId, request: Resume | None = None) -> Job:
    """Continues an interrupted job from its last checkpoint."""
    return spelled(service.resume(id, request or Resume()), caller)


@router.delete("/jobs/{id}")
def delete_job(service: TheService, caller: Caller, id: JobId) -> Job:
    """Deletes a job that is not queued or running, with its result."""
    return spelled(service.delete_job(id), caller)


@router.post("/prune")
def prune_jobs(service: TheService, request: Prune) -> Pruned:
    """Deletes old jobs and their results, and the versions of graphs that only they kept."""
    return service.prune(request)
