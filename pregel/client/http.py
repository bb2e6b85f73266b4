"""Requests to a server, and its answers as records or as our own errors."""

import contextlib
import time
from typing import Any
from urllib.parse import quote

import httpx
import pyarrow as pa

from pregel import errors
from pregel.errors import BadParameter, PregelError, ServerError, UnknownGraph, UnknownJob
from pregel.schema.mentions import HEADER, Interface, command
from pregel.schema.records import Model

MAX_WAIT_SECONDS = 30  # One request waits no longer than this.
TIMEOUT = httpx.Timeout(MAX_WAIT_SECONDS + 60, connect=5)
RETRY_PAUSES = (0.1, 0.4)
_NO_POOL = httpx.Limits(max_keepalive_connections=0)


class Http:
    def __init__(self, url: str, token: str | None, interface: Interface) -> None:
        self._token, self._interface = token, interface
        self._url = url if "://" in url else f"http://{url}"
        headers = {HEADER: interface} | ({"Authorization": f"Bearer {token}"} if token else {})
        try:
            self._http = httpx.Client(base_url=self._url, headers=headers, timeout=TIMEOUT)
        except httpx.InvalidURL as error:
            raise BadParameter(f"{url!r} is not a server's address: {error}") from None
        except ValueError as error:
            raise BadParameter(
                f"the proxy in ALL_PROXY or HTTP_PROXY cannot be used: {str(error).partition(' URL(')[0]}"
            ) from None

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy in another process connects anew."""
        return Http, (self._url, self._token, self._interface)

    def close(self) -> None:
        """Results that were handed out stay readable, as embedded ones do: they connect anew."""
        old = self._http
        self._http = httpx.Client(base_url=self._url, headers=old.headers, timeout=TIMEOUT, limits=_NO_POOL)
        old.close()

    def send(self, method: str, path: str, **request: Any) -> httpx.Response:
        """Tries again after a broken connection, if doing the thing twice is harmless."""
        repeatable = method == "GET" or "Idempotency-Key" in request.get("headers", ())
        pauses = list(RETRY_PAUSES) if repeatable else []
        while True:
            try:
                response = self._http.request(method, path, **request)
                break
            except httpx.InvalidURL as error:
                raise BadParameter(f"cannot ask the server for this: {error}") from None
            except httpx.RequestError as error:
                if not pauses or isinstance(error, httpx.TimeoutException):
                    raise ServerError(
                        f"no answer from {self._url} ({error}): is `pregel serve` running?"
                    ) from None
                time.sleep(pauses.pop(0))
        if not response.is_success:
            raise self._error(response)
        return response

    def get(self, model: type[Model], path: str, **query: Any) -> Model:
        return self.ask(model, "GET", path, params=query)

    def table(self, path: str, **query: Any) -> pa.RecordBatchReader:
        """Rows travel as Arrow, which keeps their types, NaN and infinity."""
        return pa.ipc.open_stream(self.send("GET", path, params=query).content)

    def ask(self, model: type[Model], method: str, path: str, **request: Any) -> Model:
        response = self.send(method, path, **request)
        try:
            return model.model_validate_json(response.content)
        except ValueError:
            raise self._error(response) from None

    def _error(self, response: httpx.Response) -> PregelError:
        with contextlib.suppress(ValueError, KeyError, TypeError, AttributeError):
            problem = response.json()
            name = problem["type"].rpartition(":")[2]
            return errors.rebuilt(
                name, problem["detail"], problem.get("parameter"), problem.get("field"), ServerError
            )
        return ServerError(
            f"{self._url} does not answer as a pregel server does (HTTP {response.status_code})"
        )


def job_path(id: str) -> str:
    if not id.isalnum():
        raise UnknownJob(f"no job has the id {id!r}: {command('jobs')} lists them")
    return f"/jobs/{quote(id)}"


def graph_path(name: str) -> str:
    if "/" in name or not name.strip("."):
        raise UnknownGraph(f"no graph is named {name!r}: {command('graphs')} lists them")
    return f"/graphs/{quote(name, errors='replace')}"
