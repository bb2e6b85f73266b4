"""Routes for jobs and their results."""

import asyncio
import time
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse, StreamingResponse

from pregel.jobs import formats
from pregel.jobs.service import POLL_SECONDS
from pregel.records import Algorithm, Job, JobRequest, Page, ResumeRequest, Superstep

from .arguments import DEFAULT_PAGE, IdempotencyKey, Limit, Offset, TheService, once

ARROW = "application/vnd.apache.arrow.stream"
PARQUET = "application/vnd.apache.parquet"

router = APIRouter(tags=["jobs"])


@router.get("/algorithms")
def list_algorithms(service: TheService, offset: Offset = 0, limit: Limit = DEFAULT_PAGE) -> Page[Algorithm]:
    algorithms = service.algorithms()
    return Page(items=algorithms[offset : offset + limit], total=len(algorithms))


@router.post("/jobs", status_code=202)
def submit_job(
    service: TheService, request: JobRequest, response: Response, idempotency_key: IdempotencyKey = None
) -> Job:
    job = service.submit(request, once=once(idempotency_key, request.model_dump()))
    response.headers["Location"] = f"/jobs/{job.id}"
    return job


@router.get("/jobs")
def list_jobs(service: TheService, offset: Offset = 0, limit: Limit = DEFAULT_PAGE) -> Page[Job]:
    """Newest first."""
    return service.jobs(offset, limit)


@router.get("/jobs/{id}")
async def get_job(
    service: TheService, id: str, wait: Annotated[float, Query(ge=0, allow_inf_nan=False)] = 0
) -> Job:
    """`wait` holds the answer until the status is final, or that many seconds have passed."""
    # Waiting takes no thread: a few dozen waiting clients would otherwise use up the pool.
    deadline = time.monotonic() + wait
    while True:
        ending = service.ending(id)
        job = await run_in_threadpool(service.job, id)
        left = deadline - time.monotonic()
        if job.final or left <= 0:
            return job
        await asyncio.wait([asyncio.wrap_future(ending)], timeout=min(left, 5 * POLL_SECONDS))


@router.get("/jobs/{id}/supersteps")
def list_supersteps(service: TheService, id: str, offset: Offset = 0, limit: Limit = 1000) -> Page[Superstep]:
    """Past the first thousand supersteps, only a sample is kept."""
    return service.supersteps(id, offset, limit)


@router.get("/jobs/{id}/results")
def list_results(
    service: TheService, id: str, offset: Offset = 0, limit: Limit = DEFAULT_PAGE, vertex: str | None = None
) -> Page[dict[str, Any]]:
    """A page of rows, or one vertex's row. A number that is not finite shows as null."""
    rows = service.rows(id)
    if vertex is not None:
        return Page(items=formats.json_rows(rows.row(vertex)), total=1)
    return Page(items=formats.json_rows(rows.page(offset, limit)), total=len(rows))


@router.get("/jobs/{id}/results.arrow", response_class=Response, responses={200: {"content": {ARROW: {}}}})
def download_arrow(
    service: TheService, id: str, offset: Offset = 0, limit: Offset | None = None, vertex: str | None = None
) -> Response:
    """The same rows as an Arrow stream; without `limit`, all of them."""
    rows = service.rows(id)
    if vertex is None and limit is None and offset == 0:
        schema, batches = rows.page(0, 1).schema, rows.batches()
    else:
        table = (
            rows.page(offset, len(rows) if limit is None else limit) if vertex is None else rows.row(vertex)
        )
        schema, batches = table.schema, table.to_batches()
    return StreamingResponse(formats.encode(schema, batches, ".arrow"), media_type=ARROW)


@router.get("/jobs/{id}/results.csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}})
def download_csv(service: TheService, id: str, raw: bool = False) -> Response:
    """Unless `raw`, text that a spreadsheet would run gets a leading ', and `Pregel-Warning` says so."""
    rows = service.rows(id)
    headers = {"Content-Disposition": f'attachment; filename="{id}.csv"'}
    if not raw and (warning := formats.formula_warning(sum(map(formats.count_formulas, rows.batches())))):
        headers["Pregel-Warning"] = warning
    content = formats.encode(rows.page(0, 1).schema, rows.batches(), ".csv", raw)
    return StreamingResponse(content, headers=headers, media_type="text/csv")


@router.get(
    "/jobs/{id}/results.parquet", response_class=Response, responses={200: {"content": {PARQUET: {}}}}
)
def download_parquet(service: TheService, id: str) -> Response:
    return FileResponse(service.rows(id).parquet, media_type=PARQUET, filename=f"{id}.parquet")


@router.post("/jobs/{id}/cancel")
def cancel_job(service: TheService, id: str) -> Job:
    return service.cancel(id)


@router.post("/jobs/{id}/resume", status_code=202)
def resume_job(service: TheService, id: str, request: ResumeRequest | None = None) -> Job:
    """Continues an interrupted job from its last checkpoint."""
    return service.resume(id, request or ResumeRequest())


@router.delete("/jobs/{id}")
def delete_job(service: TheService, id: str) -> Job:
    """Deletes a job that is not queued or running, with its result."""
    return service.delete_job(id)
