"""What several routes take from a request."""

import hashlib
import inspect
import json
from typing import Annotated, Any, get_args

from fastapi import Depends, Header, Path, Query, Request
from pydantic.fields import FieldInfo

from pregel.jobs.job_store import Idempotency
from pregel.jobs.service import Service
from pregel.jobs.temporary import KEEP_SECONDS
from pregel.schema.mentions import HEADER, Interface
from pregel.schema.options import Options, Shown, checked
from pregel.schema.records import MAX_PAGE

DEFAULT_PAGE = 100
MAX_WAIT_SECONDS = 3600


_VERSION = Header(description="The `id` of the graph as the caller saw it. If that has changed, 409.")


async def _service(request: Request, pregel_graph_id: Annotated[str | None, _VERSION] = None) -> Service:
    service: Service = request.app.state.service
    return service.expecting(pregel_graph_id) if pregel_graph_id else service


_TEMPORARY = Query(
    description="A temporary job is not listed and never resumed. The server cancels and deletes it "
    f"once nobody has asked about it for {KEEP_SECONDS} seconds, and at a restart."
)


async def _submitting_service(
    service: Annotated[Service, Depends(_service)], temporary: Annotated[bool, _TEMPORARY] = False
) -> Service:
    return service.for_temporary_jobs() if temporary else service


async def interface_of(request: Request) -> Interface:
    named = request.headers.get(HEADER)
    return next((interface for interface in get_args(Interface) if interface == named), "rest")


Caller = Annotated[Interface, Depends(interface_of)]
TheService = Annotated[Service, Depends(_service)]
SubmittingService = Annotated[Service, Depends(_submitting_service)]
Offset = Annotated[int, Query(ge=0, le=2**53, description="How many items to skip.")]
Limit = Annotated[int, Query(ge=0, le=MAX_PAGE, description="The most items to give.")]
Wait = Annotated[float, Query(ge=0, le=MAX_WAIT_SECONDS, allow_inf_nan=False, description="In seconds.")]
JobId = Annotated[str, Path(examples=["5f0c2a9be317"])]
GraphName = Annotated[str, Path(examples=["wiki"])]
_KEY = Query(description="A key. On a wiki, a redirect's title will do.", examples=["Moon"])
VertexKey = Annotated[str, _KEY]
OptionalVertexKey = Annotated[str | None, _KEY]
IdempotencyKey = Annotated[
    str | None, Header(max_length=255, description="A request repeated with the same key gets the same job.")
]


def in_query(model: type[Options], *omitted: str) -> Any:
    """A dependency that takes the model's fields from the query string, and gives the model."""

    def parameter(name: str, field: FieldInfo) -> inspect.Parameter:
        shown = Shown.of(field)
        kind: Any = list[str] if shown.is_repeated else field.rebuild_annotation()
        repeated = f" Each is {shown.metavar}, and it can be repeated." * shown.is_repeated
        query = Query(description=f"{field.description}{repeated}")
        default = (
            inspect.Parameter.empty if field.is_required() else [] if shown.is_repeated else field.default
        )
        return inspect.Parameter(
            name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, query]
        )

    async def request(**given: Any) -> Options:
        return checked(model, {name: value for name, value in given.items() if value != []})

    parameters = [parameter(name, field) for name, field in model.model_fields.items() if name not in omitted]
    request.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return Depends(request)


def idempotency_of(key: str | None, *request: Options | str | None) -> Idempotency | None:
    """Defaults are left out, so that a key still matches its request after an upgrade has added options."""
    if not key:
        return None
    parts = [
        part.model_dump(exclude_defaults=True) if isinstance(part, Options) else part for part in request
    ]
    return Idempotency(key, hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest())
