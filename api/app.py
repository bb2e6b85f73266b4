"""The application: routes over one job service, behind checks of access and size."""

from importlib.metadata import version
from typing import Literal

from fastapi import Depends, FastAPI
from fastapi.security import HTTPBearer
from pydantic import BaseModel

from pregel.jobs.service import Service

from . import (
    clusters,
    explaining,
    exploring,
    exports,
    graphs,
    groups,
    held_uploads,
    jobs,
    metrics,
    operations,
    page,
    patterns,
    problems,
    tables,
)
from .guards import Guards

# This only documents the token in the OpenAPI schema. `Guards` checks it.
_BEARER = HTTPBearer(auto_error=False, description="Needed if the server has a token.")


class Health(BaseModel):
    status: Literal["ok"]


def create_app(service: Service) -> FastAPI:
    app = FastAPI(
        title="pregel",
        summary="Graph algorithms as jobs. An error is an RFC 9457 problem document.",
        version=version("pregel"),
        generate_unique_id_function=lambda route: route.name,
        docs_url=None,  # FastAPI's own pages of documentation load scripts from other hosts
        redoc_url=None,
    )
    app.state.service = service
    app.state.held_uploads = held_uploads.HeldUploads()
    app.state.stopping = lambda: False
    problems.handle_errors(app)
    app.add_middleware(Guards, settings=service.settings)
    app.add_middleware(metrics.Timing)
    routed = (
        jobs,
        tables,
        graphs,
        exports,
        operations,
        held_uploads,
        exploring,
        explaining,
        groups,
        patterns,
        clusters,
        metrics,
    )
    for module in routed:
        app.include_router(module.router, dependencies=[Depends(_BEARER)], responses=problems.DOCUMENTED)
    app.include_router(page.router)

    @app.get("/health", tags=["service"], responses=problems.DOCUMENTED)
    async def get_health() -> Health:
        return Health(status="ok")

    return app
