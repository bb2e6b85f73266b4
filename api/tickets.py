"""Lets a browser download one file by a plain link, which cannot carry the token."""

import hmac
import secrets
import time

VALID_SECONDS = 60

_SECRET = secrets.token_bytes(32)


def issue(path: str) -> str:
    return _signed(path, str(int(time.time()) + VALID_SECONDS))


def admits(ticket: str, path: str) -> bool:
    until = ticket.partition("-")[0]
    return hmac.compare_digest(
        ticket.encode(errors="replace"), _signed(path, until).encode(errors="replace")
    ) and time.time() < int(until)


def _signed(path: str, until: str) -> str:
    return f"{until}-{hmac.new(_SECRET, f'{until} {path}'.encode(errors='replace'), 'sha256').hexdigest()}"
