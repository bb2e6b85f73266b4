"""Metrics for Prometheus. No label has text from a request, so the number of series is bounded."""

import time
from http import HTTPMethod

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pregel.jobs import events
from pregel.schema.records import Job

from .arguments import TheService

_REGISTRY = CollectorRegistry()
_EVENTS = Counter("pregel_job_events", "What has happened to jobs.", ["event"], registry=_REGISTRY)
_SECONDS = Histogram(
    "pregel_job_seconds",
    "From submission to success.",
    ["algorithm"],
    buckets=(0.1, 1, 10, 60, 600, 3600),
    registry=_REGISTRY,
)
ProcessCollector(registry=_REGISTRY)
_JOBS = Gauge("pregel_jobs", "Jobs in the home.", ["status"], registry=_REGISTRY)
_GRAPHS = Gauge("pregel_graphs", "Graphs in the home.", registry=_REGISTRY)
_REQUESTS = Histogram(
    "pregel_request_seconds",
    "Time until an answer begins.",
    ["method", "route", "status"],
    buckets=(0.005, 0.025, 0.1, 0.5, 2.5, 10, 60),
    registry=_REGISTRY,
)

router = APIRouter(tags=["service"])


def _count(job: Job, event: str) -> None:
    _EVENTS.labels(event).inc()
    if event == "succeeded" and job.finished:
        _SECONDS.labels(job.algorithm).observe((job.finished - job.created).total_seconds())


events.listeners.append(_count)


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(service: TheService) -> Response:
    """In the text format of Prometheus."""
    for status, count in service.jobs.counts().items():
        _JOBS.labels(status).set(count)
    _GRAPHS.set(service.graphs.page(0, 0).total)
    return Response(generate_latest(_REGISTRY), media_type="text/plain; version=0.0.4")


class Timing:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began = time.perf_counter()

        def observe(status: int) -> None:
            method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
            route = scope["route"].path if "route" in scope else "none"
            _REQUESTS.labels(method, route, status).observe(time.perf_counter() - began)

        async def timed(message: Message) -> None:
            if message["type"] == "http.response.start":
                observe(message["status"])
            await send(message)

        try:
            await self._app(scope, receive, timed)
        except Exception:
            observe(500)  # Starlette sends the 500 from outside this middleware.
            raise
