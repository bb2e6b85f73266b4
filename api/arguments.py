"""What several routes take from a request."""

import hashlib
import json
from typing import Annotated, Any

from fastapi import Depends, Header, Query, Request

from pregel.jobs.ledger import Idempotency
from pregel.jobs.service import Service
from pregel.records import MAX_PAGE

DEFAULT_PAGE = 100


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


TheService = Annotated[Service, Depends(_service)]
Offset = Annotated[int, Query(ge=0, le=2**53)]
Limit = Annotated[int, Query(ge=0, le=MAX_PAGE)]
IdempotencyKey = Annotated[
    str | None, Header(max_length=255, description="A request repeated with the same key gets the same job.")
]


def once(key: str | None, *request: Any) -> Idempotency | None:
    if not key:
        return None
    return Idempotency(key, hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest())
