"""Errors as RFC 9457 problem documents. A document's type names the class that the client raises."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import Match

from pregel import errors
from pregel.operations.models import Run
from pregel.program.values import required
from pregel.schema import mentions
from pregel.schema.spelling import spell_error

from .arguments import interface_of

MEDIA_TYPE = "application/problem+json"

_STATUS: dict[type, int] = {
    errors.Unauthorized: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.TooLarge: 413,
    errors.BadInput: 422,
    errors.BadParameter: 422,
    errors.QueueFull: 429,
    errors.ClusterError: 503,
    errors.StorageError: 503,
    errors.PregelError: 500,
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "5"}}


class Problem(BaseModel):
    type: str = Field(examples=["urn:pregel:UnknownGraph"])
    title: str = Field(examples=["Not Found"])
    status: int = Field(examples=[404])
    detail: str = Field(examples=["no graph is named 'wikki': did you mean 'wiki'?"])
    field: str | None = Field(default=None, description="The option that is at fault.")
    parameter: str | None = Field(default=None, description="The program's parameter that is at fault.")


_CONTENT = {MEDIA_TYPE: {"schema": Problem.model_json_schema()}}
DOCUMENTED: dict[int | str, dict[str, Any]] = {"4XX": {"description": "Refused", "content": _CONTENT}}
QUEUEING: dict[int | str, dict[str, Any]] = {
    202: {"headers": {"Location": {"description": "The job's path.", "schema": {"type": "string"}}}},
    429: {
        "description": "The queue is full",
        "headers": {"Retry-After": {"description": "In seconds.", "schema": {"type": "integer"}}},
        "content": _CONTENT,
    },
}


def handle_errors(app: FastAPI) -> None:
    @app.exception_handler(errors.PregelError)
    async def refused(request: Request, error: errors.PregelError) -> Response:
        spell_error(error, await interface_of(request))
        return refusal(error)

    @app.exception_handler(RequestValidationError)
    async def malformed(request: Request, error: RequestValidationError) -> Response:
        fault = error.errors()[0]
        if fault["type"] == "json_invalid" or tuple(fault["loc"]) == ("body",):
            return refusal(errors.BadParameter("the body must be a JSON object, sent as application/json"))
        name = str(fault["loc"][1])
        if fault["type"] == "extra_forbidden":
            model = required(request.scope["route"].body_field.field_info.annotation)
            otherwise = "an algorithm's parameters go in `params`" if model is Run else None
            hint = errors.did_you_mean(name, model.model_fields, otherwise)
            return refusal(errors.BadParameter(f"unknown option {name!r}: {hint}"))
        cause = fault["msg"].removeprefix("Value error, ")
        return await refused(request, errors.BadParameter(f"bad {mentions.field(name)}: {cause}"))

    @app.exception_handler(HTTPException)
    async def unrouted(request: Request, error: HTTPException) -> Response:
        detail, headers = f"{error.detail}: /openapi.json describes the routes", error.headers
        if error.status_code == 405:  # Starlette lists only the methods of the first matching route.
            headers = {"Allow": ", ".join(_allowed(request))}
        return _response("about:blank", error.status_code, detail, headers)

    @app.exception_handler(ClientDisconnect)
    async def abandoned(_: Request, error: ClientDisconnect) -> Response:
        return refusal(errors.BadInput("the upload broke off: send it again"))

    @app.exception_handler(Exception)
    async def failed(_: Request, error: Exception) -> Response:
        return refusal(errors.ServerError(f"the server failed with {type(error).__name__}: see its log"))


def _allowed(request: Request) -> list[str]:
    return [
        method
        for method in ("GET", "HEAD", "POST", "DELETE")
        if any(
            route.matches({**request.scope, "method": method.replace("HEAD", "GET")})[0] == Match.FULL
            for route in request.app.router.routes
        )
    ]


def refusal(error: errors.PregelError) -> Response:
    status = next(_STATUS[kind] for kind in type(error).__mro__ if kind in _STATUS)
    name = f"urn:pregel:{errors.public_name(error)}"
    return _response(
        name, status, str(error), _HEADERS.get(status), field=error.field, parameter=error.parameter
    )


def stopping() -> Response:
    return _response("urn:pregel:ServerError", 503, "the server is stopping: try again when it is back", None)


def _response(
    type: str, status: int, detail: str, headers: Mapping[str, str] | None, **at_fault: str | None
) -> Response:
    detail = detail.encode(errors="replace").decode()
    problem = Problem(type=type, title=HTTPStatus(status).phrase, status=status, detail=detail, **at_fault)
    return Response(problem.model_dump_json(exclude_none=True), status, headers, MEDIA_TYPE)
