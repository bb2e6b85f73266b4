"""Who is let in, and how much they may send."""

import bz2
import gzip
import http.client
import json
import threading

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pregel
from pregel import PregelClient
from pregel.errors import TooLarge
from pregel.ingest import pipeline
from pregel.jobs import graph_work
from tests.interfaces import serving, until

JSON = {"Content-Type": "application/json"}
FORM = {"Content-Type": "multipart/form-data; boundary=b"}
FILE = b'--b\r\nContent-Disposition: form-data; name="file"; filename="edges.csv"\r\n\r\n'
END = b"\r\n--b--\r\n"


def status_before_the_body(url, path, headers):
    """Announces a terabyte, and sends none of it."""
    connection = http.client.HTTPConnection(str(url).removeprefix("http://"), timeout=60)
    connection.request("POST", path, headers={"Content-Length": str(10**12), **headers})
    try:
        return connection.getresponse().status
    finally:
        connection.close()


def ended(server, accepted):
    assert accepted.status_code == 202, accepted.text
    return server.get(accepted.headers["Location"], params={"wait": 100}).json()


def uploads(site):
    return list((site / "home").rglob("*.csv"))


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9000"}, 200),
        ({"Host": "[::1]:9000"}, 200),
        ({"Host": "localhost:9", "Origin": "http://localhost:9", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Host": "rebound.example:8000", "Origin": "http://rebound.example:8000"}, 403),
        ({"Host": "127.0.0.1.example"}, 403),
        ({"Host": "0.0.0.0:8000"}, 403),
        ({"Origin": "https://foreign.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:9", "Origin": "http://localhost:3000"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ],
)
def test_without_a_token_only_the_servers_own_pages_get_in(server, headers, status):
    assert server.get("/graphs", headers=headers).status_code == status
    assert server.post("/jobs/none/cancel", headers=headers).status_code == (404 if status == 200 else 403)


def test_another_site_may_link_to_the_page(server):
    assert server.get("/", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 200


def test_a_token_is_asked_for_before_the_body_and_allows_any_host_name():
    with serving(token="secret") as url:
        assert status_before_the_body(url, "/graphs", FORM) == 401
        assert status_before_the_body(url, "/jobs", JSON) == 401
        admitted = {"Authorization": "Bearer secret", "Host": "pregel.example", **JSON}
        assert status_before_the_body(url, "/jobs", admitted) == 413


def test_a_large_body_is_refused_whether_or_not_it_declares_its_length(server, site):
    for path, headers in [("/jobs", JSON), ("/jobs", FORM), ("/graphs", JSON), ("/graphs", FORM)]:
        assert status_before_the_body(server.base_url, path, headers) == 413
    assert server.post("/jobs", content=iter([b" " * 2**20, b"{}"]), headers=JSON).status_code == 413
    refused = server.post("/graphs", content=iter([FILE, b"1,2\n" * 2**20, END]), headers=FORM)
    assert (refused.status_code, "max_upload" in refused.json()["detail"]) == (413, True)
    assert uploads(site) == []


def test_the_client_stops_sending_what_the_server_has_refused(server, tmp_path):
    with (tmp_path / "sparse.csv").open("wb") as file:
        file.truncate(1 << 40)
    with PregelClient(str(server.base_url)) as client, pytest.raises(pregel.BadInput, match="max_upload"):
        client.ingest(file.name)


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (FILE + b"1,2\n", 422, "send it again"),
        (b"--b\r\nno header\r\n", 422, "multipart"),
        (FILE.replace(b'; filename="edges.csv"', b"") + b"1,2\n" + END, 422, "filename"),
        (
            b"\r\n".join([b'--b\r\nContent-Disposition: form-data; name="name"\r\n\r\n'] * 1001) + END,
            413,
            "1,000 parts",
        ),
        (b'--b\r\nContent-Disposition: form-data; name="name"\r\n\r\n' + b"x" * 2**21 + END, 413, "1 MiB"),
    ],
    ids=["cut short", "bad header", "no filename", "many parts", "long option"],
)
def test_a_faulty_upload_leaves_nothing(server, site, body, status, cause):
    refused = server.post("/graphs", content=body, headers=FORM)
    assert (refused.status_code, cause in refused.json()["detail"]) == (status, True)
    assert uploads(site) == []


def test_an_upload_is_on_the_homes_disk_while_it_arrives_and_goes_if_it_breaks_off(server, site):
    connection = http.client.HTTPConnection(server.base_url.host, server.base_url.port)
    connection.request("POST", "/graphs", FILE + b"1,2\n" * 2**16, {"Content-Length": str(2**20), **FORM})
    until(lambda: [path for path in uploads(site) if path.stat().st_size > 2**17])
    connection.close()
    until(lambda: not list((site / "home" / "owners").glob("*/*/")))
    assert uploads(site) == []


def test_an_idempotency_key_tells_uploads_apart_by_their_content(server):
    def post(edges):
        return server.post("/graphs", files={"file": ("once.txt", edges)}, headers={"Idempotency-Key": "k"})

    assert ended(server, post(b"1 2\n")) == ended(server, post(b"1 2\n"))
    assert post(b"1 3\n").status_code == 422


def test_json_pages_waits_and_workers_are_bounded(server):
    def nested(depth):
        body = '{"algorithm": "pagerank", "params": {"source": %s}}' % ("[" * (depth - 2) + "]" * (depth - 2))
        return server.post("/jobs", content=body, headers=JSON)

    assert "nested" not in nested(16).json()["detail"]
    half = json.dumps({"algorithm": "bfs", "params": {"source": "\ud800"}})
    for refused, cause in [
        (nested(17), "nested"),
        (nested(100_000), "nested"),
        (server.post("/jobs", content=half, headers=JSON), "surrogate"),
        (server.get("/jobs?limit=10001"), "10000"),
        (server.get("/jobs/none?wait=3601"), "3600"),
        (server.post("/jobs", json={"algorithm": "pagerank", "workers": 3}), "2 partitions"),
        (server.post("/jobs", json={"algorithm": "pagerank", "wrokers": 1}), "did you mean workers"),
    ]:
        assert (refused.status_code, cause in refused.json()["detail"]) == (422, True), refused.text


def parquet(sources, targets, **options):
    sink = pa.BufferOutputStream()
    table = pa.table({"source": sources, "target": targets})
    pq.write_table(table, sink, compression="zstd", store_schema=False, **options)
    return sink.getvalue().to_pybytes()


def long_keys():
    keys = pa.DictionaryArray.from_arrays(np.zeros(10_000, np.int32), ["k" * 100_000])
    return parquet(keys, keys)


ROWS = b"a" * 499 + b" " + b"b" * 499 + b"\n"
BOMBS = {
    "gzip": lambda: gzip.compress(ROWS * 1000) * 1000,
    "zstd": lambda: pa.compress(ROWS * 1000, "zstd", asbytes=True) * 10,
    "bzip2": lambda: bz2.compress(b"1 2\n" * 100 + b"# " + b"x" * 500_000 + b"\n") * 1000,
    "dump": lambda: gzip.compress(b"<mediawiki><page><title>A</title>") + gzip.compress(b" " * 2**20) * 1000,
    "many rows": lambda: parquet(np.zeros(500_000, np.int8), np.ones(500_000, np.int8)),
    "long keys": long_keys,
}


@pytest.mark.parametrize("kind", BOMBS)
def test_a_file_that_unpacks_too_far_is_refused(server, tmp_path, monkeypatch, kind):
    monkeypatch.setattr("pregel.mapreduce.input_files.ALWAYS_UNPACKED_BYTES", 2 << 20)
    (bomb := tmp_path / "bomb").write_bytes(BOMBS[kind]())
    with PregelClient(str(server.base_url)) as client, pytest.raises(TooLarge, match=r"^bomb unpacks"):
        client.ingest(bomb)
    assert server.get("/graphs/bomb").status_code == 404


def test_imports_are_bounded_too_and_ordinary_files_pass(server, site):
    (site / "imports" / "bomb").write_bytes(long_keys())
    mixed = {"use_dictionary": ["source"], "column_encoding": {"target": "DELTA_BYTE_ARRAY"}}
    (site / "imports" / "fine").write_bytes(parquet(["a", "b", "a"], ["b", "c", "c"], **mixed))
    assert ended(server, server.post("/graphs", json={"paths": ["bomb"]}))["error_type"] == "TooLarge"
    assert ended(server, server.post("/graphs", json={"paths": ["fine"]}))["summary"]["edges"] == 3


@pytest.mark.parametrize("step", ["refuse_taken_name", "ingest"], ids=["queued", "running"])
def test_a_link_swapped_in_after_submission_is_not_followed(server, site, tmp_path, monkeypatch, step):
    (outside := tmp_path / "private.txt").write_text("hidden words\n")
    (inside := site / "imports" / f"{step}.txt").write_text("a b\n")
    module = pipeline if step == "ingest" else graph_work
    original = getattr(module, step)

    def swapping(*arguments):
        if threading.current_thread().name == "pregel-job":
            inside.unlink()
            inside.symlink_to(outside)
        return original(*arguments)

    monkeypatch.setattr(module, step, swapping)
    job = ended(server, server.post("/graphs", json={"paths": [inside.name]}))
    assert (job["status"], job["error_type"]) == ("failed", "Forbidden")
    assert server.get(f"/graphs/{step}").status_code == 404


def test_no_name_of_an_algorithm_loads_code(server, site, monkeypatch):
    (program := site / "imports" / "planted.py").write_text(f"open({str(site / 'ran')!r}, 'w').close()")
    monkeypatch.syspath_prepend(program.parent)
    for name in (str(program), f"{program}:Planted", "planted", "planted:Planted", "../imports/planted"):
        assert server.post("/jobs", json={"algorithm": name}).json()["type"] == "urn:pregel:UnknownAlgorithm"
    assert not (site / "ran").exists()


def test_a_files_name_cannot_lead_out_of_its_folder(server, site):
    for number, filename in enumerate(["..", "../../../../out.txt", "..\\..\\out.txt", "x" * 300]):
        sent = server.post("/graphs", files={"file": (filename, b"1 2\n")}, data={"name": f"g{number}"})
        assert ended(server, sent)["status"] == "succeeded"
    until(lambda: not any((site / "home" / "jobs").iterdir()))
    assert list(site.rglob("out.txt")) == []
