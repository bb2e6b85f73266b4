"""Lets a browser download one file by a plain link, which cannot carry the token."""

import hmac
import secrets
import time
from collections.abc import Iterable
from urllib.parse import urlencode

VALID_SECONDS = 60

_SECRET = secrets.token_bytes(32)
_UNSIGNED = ("ticket", "raw")  # Any other part of a query may choose the rows, so the ticket covers it.

Query = Iterable[tuple[str, str]]


def issue(path: str, query: Query = ()) -> str:
    return _signed(path, query, str(int(time.time()) + VALID_SECONDS))


def admits(ticket: str, path: str, query: Query = ()) -> bool:
    until = ticket.partition("-")[0]
    return hmac.compare_digest(
        ticket.encode(errors="replace"), _signed(path, query, until).encode(errors="replace")
    ) and time.time() < int(until)


def _signed(path: str, query: Query, until: str) -> str:
    options = urlencode([pair for pair in query if pair[0] not in _UNSIGNED], errors="replace")
    content = f"{until} {options} {path}".encode(errors="replace")
    return f"{until}-{hmac.new(_SECRET, content, 'sha256').hexdigest()}"
