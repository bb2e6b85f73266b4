"""The application: routes over one job service, behind its token."""

import secrets
from importlib.metadata import version
from typing import Annotated

from fastapi import Depends, FastAPI
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from pregel.errors import Unauthorized
from pregel.jobs.service import Service

from . import graphs, jobs, problems
from .arguments import TheService

_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def create_app(service: Service) -> FastAPI:
    # FastAPI's own pages of documentation load scripts from other hosts.
    app = FastAPI(title="pregel", version=version("pregel"), docs_url=None, redoc_url=None)
    app.state.service = service
    problems.handle_errors(app)
    for router in (jobs.router, graphs.router):
        app.include_router(router, dependencies=[Depends(_check_token)], responses=problems.DOCUMENTED)

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    return app


async def _check_token(service: TheService, bearer: _Bearer) -> None:
    token = service.settings.token
    if token and not (bearer and secrets.compare_digest(bearer.credentials.encode(), token.encode())):
        fault = "the token is wrong" if bearer else "this server needs its token"
        raise Unauthorized(f"{fault}: set PREGEL_TOKEN, or send `Authorization: Bearer TOKEN`")
