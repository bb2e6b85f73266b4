"""Checks a request before any route sees it: first its sender, and then the size of its body."""

import asyncio
import contextlib
import ipaddress
import json
import re
import secrets
from typing import Any

from fastapi import Request
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pregel.errors import BadParameter, Forbidden, PregelError, Unauthorized
from pregel.settings import Settings

from . import problems, tickets
from .uploads import MAX_BODY_BYTES, is_upload, limited

MAX_JSON_DEPTH = 16

# Every other path is checked, so a new route is protected by default.
_PUBLIC = re.compile(r"/|/health|/openapi\.json|/static/[^/]+")


class Guards:
    """Middleware, because FastAPI reads and parses a body before it runs a route's dependencies."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._settings = settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await self._guard(scope, receive, send)
        except asyncio.CancelledError:  # uvicorn cancels the requests that outlast its shutdown timeout.
            with contextlib.suppress(RuntimeError):  # The response may have begun.
                await problems.stopping()(scope, receive, send)

    async def _guard(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            request = Request(scope, receive)
            try:
                self._admit(request)
                if not is_upload(request):
                    receive = await _checked_body(request)
            except PregelError as error:
                return await problems.refusal(error)(scope, receive, send)
            except ClientDisconnect:
                return None
            if request.method == "HEAD":  # It is answered as GET is, and the server leaves out the body.
                scope = {**scope, "method": "GET"}
        return await self._app(scope, receive, send)

    def _admit(self, request: Request) -> None:
        token = self._settings.token
        if not token:
            _check_host(request, self._settings.host)
        if _PUBLIC.fullmatch(request.scope["path"]):
            return
        if request.method == "GET" and tickets.admits(
            request.query_params.get("ticket", ""), request.scope["path"], request.query_params.multi_items()
        ):
            return
        if token:
            _check_token(request, token)
        else:
            _check_origin(request)


def _check_token(request: Request, token: str) -> None:
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not secrets.compare_digest(given.strip().encode(), token.encode()):
        fault = "the token is wrong" if given else "this server needs its token"
        raise Unauthorized(f"{fault}: set PREGEL_TOKEN, or send `Authorization: Bearer TOKEN`")


def _check_host(request: Request, own: str) -> None:
    """Stops DNS rebinding: a foreign name that resolves to 127.0.0.1 still shows in the Host header."""
    name = re.sub(r":\d*$", "", request.headers.get("Host", own).lower())
    try:
        local = ipaddress.ip_address(name.strip("[]")).is_loopback
    except ValueError:
        local = name in ("localhost", own.lower())
    if not local:
        raise Forbidden(f"without a token this server is not {name!r}: use localhost, or set PREGEL_TOKEN")


def _check_origin(request: Request) -> None:
    """Stops cross-site requests. A form or a script sends Origin, but an image only Sec-Fetch-Site."""
    own = f"http://{request.headers.get('Host')}"
    site = request.headers.get("Sec-Fetch-Site", "none")
    if request.headers.get("Origin", own) != own or site not in ("same-origin", "none"):
        raise Forbidden("this request comes from another site's page: use the server's own, at /")


async def _checked_body(request: Request) -> Receive:
    """Reads the body, and returns a `receive` that gives it again."""
    body = b"".join([chunk async for chunk in limited(request, MAX_BODY_BYTES, "send files as multipart")])
    if body:
        _check_json(body)
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def receive() -> Message:
        return unread.pop() if unread else await request.receive()

    return receive


def _check_json(body: bytes) -> None:
    try:
        value = json.loads(body)
        deep = _deeper_than(value, MAX_JSON_DEPTH)
    except RecursionError:
        deep = True
    except ValueError:
        return  # The route will refuse the body.
    if deep:
        raise BadParameter(f"the JSON is nested more than {MAX_JSON_DEPTH} deep, which no request needs")
    try:
        json.dumps(value, ensure_ascii=False).encode()
    except UnicodeError:
        raise BadParameter("the JSON holds half of a surrogate pair: send whole characters") from None


def _deeper_than(value: Any, depth: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    inner = value.values() if isinstance(value, dict) else value
    return depth == 0 or any(_deeper_than(item, depth - 1) for item in inner)
