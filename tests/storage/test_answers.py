"""A store that answers 200 with less than it promised, as a failing proxy does."""

import http.server
import io
import threading
from urllib.parse import parse_qsl, urlsplit

import pytest

from pregel.errors import StorageError
from pregel.settings import Settings
from pregel.storage import locate

pytestmark = pytest.mark.slow

FILES = {"g/a": bytes(range(256)) * 4, "g/b": b"ends in a sentinel \xf5", "g/c": b""}


def unchunked(stream):
    body = b""
    while size := int(stream.readline().partition(b";")[0], 16):
        body += stream.read(size + 2)[:-2]
    stream.readline()
    return body


class Handler(http.server.BaseHTTPRequestHandler):
    """As much of S3 as reading takes, with one key to a page."""

    def answer(self):
        url, files = urlsplit(self.path), self.server.files
        key, query = url.path.removeprefix("/bucket/"), dict(parse_qsl(url.query))
        kind = "LIST" if "list-type" in query else self.command
        kind = "NEXT" if "continuation-token" in query else kind
        status, body, headers = 200, b"", {}
        if kind in ("LIST", "NEXT"):
            body = self.page(query)
        elif kind == "PUT":
            sent = self.sent()
            files |= {} if self.server.faults.get(kind) else {key: sent}
        elif key not in files:
            status = 404
        elif kind == "HEAD":
            body, headers = files[key], {"ETag": '"1"', "Last-Modified": "Thu, 01 Jan 2026 00:00:00 GMT"}
        else:
            first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
            status, body = 206, files[key][first : last + 1]
        if kept := self.server.faults.get(kind):
            status, body, headers = 200, body[: kept.pop()], {}
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(b"" if kind == "HEAD" else body)

    do_GET = do_HEAD = do_PUT = answer

    def sent(self):
        """The body may be in HTTP's chunks, and inside those in Amazon's."""
        length = self.headers["Content-Length"]
        body = self.rfile.read(int(length)) if length else unchunked(self.rfile)
        return unchunked(io.BytesIO(body)) if "x-amz-decoded-content-length" in self.headers else body

    def page(self, query):
        after = query.get("continuation-token", "")
        keys = [key for key in sorted(self.server.files) if key.startswith(query["prefix"]) and key > after]
        listed = "".join(
            f"<Contents><Key>{key}</Key><Size>{len(self.server.files[key])}</Size><LastModified>"
            f"2026-01-01T00:00:00Z</LastModified></Contents><NextContinuationToken>{key}</NextContinuationToken>"
            for key in keys[:1]
        )
        more = str(len(keys) > 1).lower()
        return f"<ListBucketResult><IsTruncated>{more}</IsTruncated>{listed}</ListBucketResult>".encode()

    def log_message(self, *_):
        pass


@pytest.fixture
def store(monkeypatch):
    """Its `faults` say, for a kind of request, how many bytes of each of the next answers arrive."""
    for name in "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY":
        monkeypatch.setenv(name, "only-for-tests")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.faults = dict(FILES), {}
        server.url = (
            f"s3://bucket/g?region=us-east-1&scheme=http&endpoint_override=127.0.0.1:{server.server_port}"
        )
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def contents(folder):
    assert folder.is_dir()
    assert (folder / "a").read_bytes() == FILES["g/a"]
    return {f"g/{file.name}": file.open("rb").read() for file in folder.iterdir()}


FAULTS = [("LIST", 0), ("NEXT", 0), ("NEXT", 60), ("HEAD", 0), ("GET", 0), ("GET", 1023)]


@pytest.mark.parametrize(("kind", "kept"), FAULTS)
def test_an_incomplete_answer_is_asked_for_again(store, kind, kept):
    store.faults[kind] = [kept] * 3
    assert contents(locate(store.url, Settings())) == FILES
    assert store.faults[kind] == []


@pytest.mark.parametrize(("kind", "kept"), FAULTS)
def test_answers_that_stay_incomplete_are_an_error(store, kind, kept):
    store.faults[kind] = [kept] * 100
    with pytest.raises(StorageError, match=r"cannot list|incomplete listing|empty answer|fewer than"):
        contents(locate(store.url, Settings(storage_seconds=0.01)))


def test_a_write_that_was_accepted_and_lost_is_made_again(store, tmp_path):
    store.faults["PUT"] = [0]
    (tmp_path / "d").write_bytes(b"kept")
    (locate(store.url, Settings(storage_seconds=5)) / "d").upload(tmp_path / "d")
    assert store.files["g/d"] == b"kept"
