"""Fetches pages and files from a mirror over HTTP, and resumes transfers that break.

Wikimedia asks clients to name themselves, to hold at most three connections, and to wait as long as an answer
of 429 says. This holds one connection.
"""

import contextlib
import email.utils
import time
from collections.abc import Callable, Container, Iterator, Mapping
from importlib import metadata
from pathlib import Path
from typing import TypeVar

import httpx

from pregel.errors import BadInput, PregelError, ServerError
from pregel.ingest import checksums, disk_needs
from pregel.process.listener import Listener
from pregel.settings import Settings

T = TypeVar("T")

RETRY_PAUSES = (1, 2, 4, 8, 16, 32)  # in seconds, after failures that brought no new bytes
THROTTLED_PAUSE = 5  # seconds, which is Wikimedia's least for a 429 that names none
MAX_PAUSE = 900
_INCOMPLETE = "its answer is empty or cut short"
_POLL_SECONDS = 0.1


class _Retry(Exception):
    def __init__(self, cause: str, pause: float = 0) -> None:
        self.cause, self.pause = cause, pause


@contextlib.contextmanager
def connected(settings: Settings, listener: Listener) -> Iterator["Mirror"]:
    agent = f"pregel/{metadata.version('pregel')} (graph engine; {settings.contact or 'started by a user'})"
    with httpx.Client(
        base_url=settings.mirror,
        headers={"User-Agent": f"{agent} httpx/{httpx.__version__}", "Accept-Encoding": "identity"},
        follow_redirects=True,
        timeout=30,
    ) as http:
        yield Mirror(http, listener)


class Mirror:
    """Messages never give its address, which may hold a password."""

    def __init__(self, http: httpx.Client, listener: Listener) -> None:
        self._http, self._listener = http, listener
        self._received = self._total = 0

    def read(
        self, address: str, is_whole: Callable[[bytes], bool], absent: Container[int] = (404,)
    ) -> bytes | None:
        """None if there is no such file. An answer that is not whole is asked for again."""

        def attempt() -> bytes | None:
            response = self._http.get(address)
            if response.status_code in absent:
                return None
            if not is_whole(_checked(response, address).content):
                raise _Retry(_INCOMPLETE)
            return response.content

        return self._retrying(address, attempt)

    def fetch(self, address: str, digests: Mapping[Path, str], folder: Path) -> None:
        """Fills the folder with these files of the one at `address`.

        A file gets its name once it is verified. Until then it is hidden, and can be continued.
        """
        self._listener.progress("Verifying earlier downloads", 0, 0, "")
        waiting = {
            f"{address}/{path.name}": (path, digest)
            for path, digest in digests.items()
            if not (path.exists() and checksums.has_digest(path, digest))
        }
        sizes = {file: self._size(file) for file in waiting}
        self._total = sum(sizes.values())
        self._received = sum(_length(_partial(path)) for path, _ in waiting.values())
        disk_needs.require(
            [(folder, self._total - self._received)], "the download", "free some, or set temp_dir"
        )
        for file, (path, digest) in waiting.items():
            self._fetch_verified(file, _partial(path), digest, sizes[file])
            _partial(path).replace(path)

    def _size(self, address: str) -> int:
        """0 if the mirror does not say."""

        def attempt() -> int:
            response = self._http.head(address)
            silent = response.status_code in (405, 501)
            return 0 if silent else int(_checked(response, address).headers.get("Content-Length", 0))

        return self._retrying(address, attempt)

    def _fetch_verified(self, address: str, partial: Path, digest: str, size: int) -> None:
        for _ in range(2):  # What an earlier download left may have been wrong.
            self._retrying(address, lambda: self._continue(address, partial, size))
            if checksums.has_digest(partial, digest):
                return
            self._received -= _length(partial)
            partial.unlink()
        raise BadInput(
            f"the mirror's {address} does not match its checksum: try again later, or another mirror"
        )

    def _continue(self, address: str, partial: Path, size: int) -> None:
        """`size` is what the mirror promised, or 0."""
        held = _length(partial)
        with self._http.stream(
            "GET", address, headers={"Range": f"bytes={held}-"} if held else {}
        ) as response:
            if held and response.status_code == 416:  # There is no more.
                return
            if _checked(response, address).status_code != 206:
                # This answer replaces what is held, so it must be the whole file.
                if int(response.headers.get("Content-Length", size or 1)) < (size or 1):
                    raise _Retry(_INCOMPLETE)
                self._received -= held
            with partial.open("ab" if response.status_code == 206 else "wb") as file:
                for chunk in response.iter_raw():
                    self._received += file.write(chunk)
                    self._listener.progress(
                        "Downloading", self._received, max(self._total, self._received), "bytes"
                    )
                    self._listener.check()
        if _length(partial) < (size or 1):
            raise _Retry(_INCOMPLETE)

    def _retrying(self, address: str, attempt: Callable[[], T]) -> T:
        failures, most = 0, self._received
        while True:
            try:
                return attempt()
            except (_Retry, httpx.RequestError) as error:
                retry = error if isinstance(error, _Retry) else _Retry(str(error) or type(error).__name__)
            failures, most = 0 if self._received > most else failures, max(most, self._received)
            if failures == len(RETRY_PAUSES) or retry.pause > MAX_PAUSE:
                raise ServerError(
                    f"cannot get {address} from the mirror: {retry.cause}. Check the setting mirror, or try "
                    "again later; what was downloaded is kept"
                )
            deadline = time.monotonic() + max(retry.pause, RETRY_PAUSES[failures])
            failures += 1
            while time.monotonic() < deadline:
                self._listener.check()
                time.sleep(_POLL_SECONDS)


def _checked(response: httpx.Response, address: str) -> httpx.Response:
    status = f"it answers {response.status_code} {response.reason_phrase}"
    if response.status_code == 429 or response.is_server_error:
        asked = response.headers.get("Retry-After", "")
        pause = THROTTLED_PAUSE if response.status_code == 429 else 0
        if until := email.utils.parsedate_tz(asked):
            asked = str(max(round(email.utils.mktime_tz(until) - time.time()) + 1, 0))
        raise _Retry(status, int(asked) if asked.isdigit() else pause)
    if not response.is_success:
        advice = ": Wikimedia wants an address in the setting contact" * (response.status_code == 403)
        raise PregelError(f"cannot get {address} from the mirror: {status}{advice}")
    return response


def _partial(path: Path) -> Path:
    return path.with_name(f".{path.name}.part")


def _length(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
