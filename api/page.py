"""The web page's files. They hold no data, so they need no token."""

from pathlib import Path

from fastapi import APIRouter, HTTPException, Response

_STATIC = Path(__file__).with_name("static")
# The answers of `mimetypes` depend on the machine, and a browser refuses a script of the wrong type.
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_FILES = {file.name: file for file in _STATIC.iterdir() if file.suffix in _MEDIA_TYPES}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}

router = APIRouter(include_in_schema=False)


@router.get("/")
def get_page() -> Response:
    return get_file("index.html")


@router.get("/static/{name}")
def get_file(name: str) -> Response:
    if name not in _FILES:
        raise HTTPException(404)
    file = _FILES[name]
    return Response(file.read_bytes(), headers=_HEADERS, media_type=_MEDIA_TYPES[file.suffix])
