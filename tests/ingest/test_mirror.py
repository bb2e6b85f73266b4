"""Downloads, from a server on loopback that stands in for Wikimedia's."""

import http.server
import json
import threading
import time

import httpx
import pytest

from pregel import BadInput, PregelClient, ServerError
from pregel.ingest.mirror import fetching
from tests.ingest.files import rows
from tests.ingest.test_folders import export, older_dump
from tests.interfaces import serving

pytestmark = pytest.mark.slow

EXPORTS = "/other/mediawiki_content_current/xxwiki"
PART = f"{EXPORTS}/2026-01-01/xml/bzip2/xxwiki-2026-01-01-p1p5.xml.bz2"


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        files, faults = self.server.files, self.server.faults.get(self.path, [])
        fault = faults.pop(0) if faults and self.command == "GET" else None
        self.server.seen.append((self.command, self.path, self.headers, time.monotonic()))
        below = {path.removeprefix(self.path).split("/")[0] for path in files if path.startswith(self.path)}
        content = files.get(self.path, "".join(f'<a href="{name}/">' for name in below).encode())
        if isinstance(fault, bytes):  # It answers 200 with these bytes.
            content, fault = fault, "no ranges"
        first = 0 if fault == "no ranges" else int(self.headers.get("Range", "bytes=0-")[6:-1])
        self.send_response(fault if isinstance(fault, int) else 404 if not below else 206 if first else 200)
        self.send_header("Retry-After", "1" if fault == 429 else "0")
        self.send_header("Content-Length", str(len(content) - first))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(
                {"cut": content[first : first + 50], "wrong": content[::-1]}.get(fault, content[first:])
            )

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def wikimedia(monkeypatch):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.faults = [], {}
        server.files = {f"{EXPORTS}/2026-01-01/xml/bzip2/{name}": own for name, own in export().items()}
        server.files[f"{EXPORTS}/2026-02-01/xml/bzip2/xxwiki-2026-02-01-p1p5.xml.bz2"] = b"unfinished"
        for date, status in (("20251220", "done"), ("20260120", "in-progress")):
            server.files |= {f"/xxwiki/{date}/{name}": own for name, own in older_dump(date, status).items()}
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("PREGEL_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("PREGEL_ENGINE", "inline")
        monkeypatch.setattr(fetching, "RETRY_PAUSES", (0, 0))
        yield server
        server.shutdown()


def fetched(server, path=None):
    return [seen for seen in server.seen if seen[0] == "GET" and seen[1].endswith(path or ("bz2", "gz"))]


def test_the_newest_complete_dump_is_downloaded_once(wikimedia, cli, monkeypatch):
    monkeypatch.setenv("PREGEL_CONTACT", "ops@example.org")
    for _ in range(2):
        outcome = cli("ingest", "--wiki", "xxwiki", "--replace", "--json")
        assert (outcome.stderr, json.loads(outcome.stdout)["name"]) == ("", "xxwiki")
    assert [path.split("/")[4] for _, path, *_ in fetched(wikimedia)] == ["2026-01-01"] * 2
    assert all(
        seen[2]["User-Agent"].startswith("pregel/") and "ops@" in seen[2]["User-Agent"]
        for seen in wikimedia.seen
    )


def test_tables_and_dates_come_from_the_older_dumps(wikimedia):
    with PregelClient() as client:
        graph = client.ingest(wiki="xxwiki", links="tables")
        assert (graph.report["date"], rows(client, graph), len(fetched(wikimedia))) == (
            "20251220",
            [["A", "B"], ["B", "A"]],
            4,
        )
        assert client.ingest(wiki="xxwiki", date="2025-12-20", replace=True).report["files"] == 2
        with pytest.raises(BadInput, match=r"no complete dump .* from 20260120"):
            client.ingest(wiki="xxwiki", date="20260120", replace=True)
        with pytest.raises(BadInput, match="no dump of 'yywiki'"):
            client.ingest(wiki="yywiki")


def test_a_download_waits_when_told_and_goes_on_where_it_broke_off(wikimedia):
    wikimedia.faults[PART] = [429, "cut", 503, "cut"]
    with PregelClient() as client:
        assert client.ingest(wiki="xxwiki").edges == 1
    requests = fetched(wikimedia, PART)
    assert [seen[2]["Range"] for seen in requests] == [None, None, "bytes=50-", "bytes=50-", "bytes=100-"]
    assert requests[1][3] >= requests[0][3] + 1


@pytest.mark.parametrize("fault", [None, "no ranges"])
def test_a_later_ingest_continues_a_download_that_failed(wikimedia, fault):
    wikimedia.faults[PART] = ["cut", 503, 503, fault]
    with PregelClient() as client:
        with pytest.raises(ServerError, match="503"):
            client.ingest(wiki="xxwiki")
        assert client.ingest(wiki="xxwiki").edges == 1
    assert fetched(wikimedia, PART)[-1][2]["Range"] == "bytes=50-"


def test_a_file_that_fails_its_checksum_is_fetched_once_more(wikimedia):
    wikimedia.faults[PART] = ["wrong"] * 3
    with PregelClient() as client:
        with pytest.raises(BadInput, match="does not match its checksum"):
            client.ingest(wiki="xxwiki")
        assert client.ingest(wiki="xxwiki").edges == 1


def offer(server, date):
    server.files |= {f"/xxwiki/{date}/{name}": own for name, own in older_dump(date).items()}


def drop(server, date):
    server.files = {path: own for path, own in server.files.items() if date not in path}


def test_a_date_that_the_site_has_dropped_is_read_from_the_disk_and_kept(wikimedia):
    with PregelClient() as client:
        client.ingest(wiki="xxwiki", date="20251220")
        drop(wikimedia, "20251220")
        client.ingest(wiki="xxwiki", replace=True)
        wikimedia.seen.clear()
        assert client.ingest(wiki="xxwiki", date="20251220", replace=True).edges == 1
        assert wikimedia.seen == []


def test_the_newest_dump_replaces_one_that_was_only_the_newest(wikimedia, home):
    with PregelClient() as client:
        client.ingest(wiki="xxwiki")
        offer(wikimedia, "20260301")
        client.ingest(wiki="xxwiki", replace=True)
    assert [folder.name for folder in home.glob("downloads/xxwiki/text-*")] == ["text-20260301"]


@pytest.mark.parametrize("is_cached", [False, True])
def test_of_one_date_the_cached_dump_comes_first_and_then_pages_articles(wikimedia, is_cached):
    with PregelClient() as client:
        if is_cached:
            client.ingest(wiki="xxwiki")
            wikimedia.seen.clear()
        offer(wikimedia, "20260101")
        assert client.ingest(wiki="xxwiki", replace=True).edges == 1
    assert ["pages-articles" in path for _, path, *_ in fetched(wikimedia)] == [True] * 2 * (not is_cached)


def test_an_empty_or_short_answer_is_not_believed(wikimedia):
    sums = f"{EXPORTS}/2026-01-01/xml/bzip2/SHA256SUMS"
    first_line = wikimedia.files[sums].splitlines(keepends=True)[0]
    wikimedia.faults |= {f"{EXPORTS}/": [b""], sums: [b"", first_line[:70], first_line], PART: ["cut", b""]}
    with PregelClient() as client:
        with pytest.raises(ServerError, match="SHA256SUMS lacks xxwiki-2026-01-01-p9p12"):
            client.ingest(wiki="xxwiki")
        assert client.ingest(wiki="xxwiki").edges == 1
    assert [seen[2]["Range"] for seen in fetched(wikimedia, PART)] == [None, "bytes=50-", "bytes=50-"]


def test_a_listed_name_cannot_leave_the_folder(wikimedia):
    wikimedia.files[f"{EXPORTS}/2026-01-01/xml/bzip2/SHA256SUMS"] = b"0" * 64 + b"  ../../a.xml.bz2\n"
    with PregelClient() as client, pytest.raises(BadInput, match="which no dump has"):
        client.ingest(wiki="xxwiki")


def test_a_server_downloads_from_its_own_mirror_alone(wikimedia, cli):
    with serving() as url:
        refusal = httpx.post(f"{url}/graphs", json={"wiki": "xxwiki", "mirror": "http://127.0.0.1:9"})
        assert (refusal.status_code, wikimedia.seen) == (422, [])
        assert httpx.post(f"{url}/graphs", json={"wiki": "../xxwiki"}).status_code == 422
        assert (
            cli("ingest", "--wiki", "xxwiki", "--url", url, "--mirror", "http://127.0.0.1:9").exit_code == 2
        )
        with PregelClient(url) as client:
            assert client.ingest(wiki="xxwiki").edges == 1
