"""What several routes take from a request."""

import hashlib
import json
from typing import Annotated, Any

from fastapi import Depends, Header, Path, Query, Request

from pregel.jobs.job_store import Idempotency
from pregel.jobs.service import Service
from pregel.records import MAX_PAGE

DEFAULT_PAGE = 100
MAX_WAIT_SECONDS = 3600


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


TheService = Annotated[Service, Depends(_service)]
Offset = Annotated[int, Query(ge=0, le=2**53, description="How many items to pass over.")]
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


def idempotency_of(key: str | None, *request: Any) -> Idempotency | None:
    if not key:
        return None
    return Idempotency(key, hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest())
