import contextlib
import io

import httpx
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.interfaces import ENDLESS, INBOUND, PROGRAMS, serving, until, write_dump

pytestmark = pytest.mark.lowest

ROWS = [{"vertex": key, "inbound_count": count} for key, count in INBOUND.items()]


@pytest.fixture
def http(tmp_path):
    (imports := tmp_path / "imports").mkdir()
    write_dump(imports / "wiki.xml")
    with connected(import_dir=imports, program_dir=PROGRAMS, max_queued=1, max_running=1) as http:
        finished(http, http.post("/graphs", json={"paths": ["wiki.xml"]}))
        yield http


@contextlib.contextmanager
def connected(**settings):
    with serving(engine="inline", **settings) as url, httpx.Client(base_url=url, timeout=120) as http:
        yield http


def finished(http, accepted):
    assert accepted.status_code == 202, accepted.text
    job = http.get(accepted.headers["Location"], params={"wait": 100}).json()
    assert job["status"] == "succeeded", job
    return job


def problem(response):
    assert response.headers["Content-Type"] == "application/problem+json"
    assert response.json()["status"] == response.status_code
    return response.status_code


def test_results_come_by_page_by_vertex_and_as_files(http):
    job = finished(http, http.post("/jobs", json={"algorithm": "inbound-count"}))
    results = f"/jobs/{job['id']}/results"
    assert http.get(results).json() == {"items": ROWS, "total": 5}
    assert http.get(f"{results}?offset=1&limit=2").json() == {"items": ROWS[1:3], "total": 5}
    assert http.get(f"{results}?offset=99").json() == {"items": [], "total": 5}
    assert http.get(results, params={"vertex": "=1+1"}).json()["items"] == ROWS[4:]
    assert problem(http.get(f"{results}?vertex=Nowhere")) == 404
    assert pq.read_table(io.BytesIO(http.get(f"{results}.parquet").content)).to_pylist() == ROWS
    assert pa.ipc.open_stream(http.get(f"{results}.arrow").content).read_all().to_pylist() == ROWS
    safe, raw = http.get(f"{results}.csv"), http.get(f"{results}.csv?raw=true")
    assert raw.text == 'vertex,inbound_count\nC,3\nA,1\nB,1\n"Ž, ""x""",1\n=1+1,0\n'
    assert safe.text == raw.text.replace("=", "'=")
    assert "raw" in safe.headers["Pregel-Warning"]


def test_infinity_is_null_in_json(http):
    job = finished(http, http.post("/jobs", json={"algorithm": "tally"}))
    [row] = http.get(f"/jobs/{job['id']}/results", params={"vertex": 'Ž, "x"'}).json()["items"]
    assert (row["heard"], row["ratio"]) == (3, None)


def test_wrong_requests_get_problem_documents(http):
    for body, status in [
        ({"algorithm": "nothing"}, 422),
        ({"algorithm": str(PROGRAMS / "tally.py")}, 422),
        ({"algorithm": "pagerank", "params": {"dumping": 1}}, 422),
        ({"algorithm": "pagerank", "damping": 0.5}, 422),
        ({"algorithm": "pagerank", "graph": "nothing"}, 404),
        ([], 422),
    ]:
        assert problem(http.post("/jobs", json=body)) == status
    assert problem(http.post("/jobs", content="{", headers={"Content-Type": "application/json"})) == 422
    assert problem(http.post("/graphs", content="wiki.xml")) == 422
    assert problem(http.get("/jobs?limit=-1")) == 422
    assert problem(http.get("/jobs/nothing")) == problem(http.get("/nothing")) == 404
    assert [job["algorithm"] for job in http.get("/jobs").json()["items"]] == ["ingest"]


def test_an_idempotency_key_gives_one_job(http):
    def post(algorithm):
        return http.post("/jobs", json={"algorithm": algorithm}, headers={"Idempotency-Key": "k"})

    assert finished(http, post("inbound-count")) == finished(http, post("inbound-count"))
    assert problem(post("tally")) == 422
    assert http.get("/jobs").json()["total"] == 2


def test_a_busy_server_says_so(http):
    body = {"algorithm": "tally", "params": ENDLESS}
    answers = [http.post("/jobs", json=body) for _ in range(3)]
    assert (problem(answers[2]), answers[2].headers["Retry-After"]) == (429, "5")
    assert problem(http.post("/graphs", files={"file": ("edges.txt", b"1 2")})) == 429
    job = answers[0].headers["Location"]
    assert http.get(f"{job}?wait=0.05").json()["status"] == "running"
    assert problem(http.get(f"{job}/results")) == problem(http.delete("/graphs/wiki")) == 409


def test_an_upload_becomes_a_graph_and_is_not_kept(http, home, tmp_path):
    content = write_dump(tmp_path / "other.xml", {"A": ["Red"]}).read_bytes()
    files = {"file": ("../../sent.xml", content)}
    job = finished(http, http.post("/graphs", files=files, data={"keep_red_links": "true"}))
    assert job["algorithm"] == "ingest"
    assert job["summary"] == http.get("/graphs/sent").json()
    assert http.get("/graphs/sent/neighbors?vertex=Red&direction=in").json()["items"][0]["vertex"] == "A"
    refused = http.post("/graphs", files={"file": ("page.xml", b"<html>Not found</html>")})
    assert problem(refused) == 422
    assert str(home) not in refused.json()["detail"]
    until(lambda: not any((home / "jobs").iterdir()))
    assert list(home.parent.rglob("*.xml")) == []


def test_only_files_inside_the_import_dir_are_read(http, tmp_path):
    outside = write_dump(tmp_path / "outside.xml")
    (tmp_path / "imports" / "link.xml").symlink_to(outside)
    for path in (str(outside), "../outside.xml", "../absent.xml", "link.xml", "."):
        assert problem(http.post("/graphs", json={"paths": [path]})) == 403
    assert problem(http.post("/graphs", json={"paths": ["absent.xml"]})) == 422


def test_with_a_token_every_route_but_health_needs_it():
    with connected(token="secret") as http:
        paths = http.get("/openapi.json").json()["paths"]
        assert http.get("/health").status_code == 200
        del paths["/health"]
        assert len(paths) > 10
        for path, methods in paths.items():
            for method in methods:
                assert problem(http.request(method, path)) == 401
        assert problem(http.get("/jobs", headers={"Authorization": "Bearer wrong"})) == 401
        assert http.get("/jobs", headers={"Authorization": "Bearer secret"}).json() == {
            "items": [],
            "total": 0,
        }


def test_head_is_answered_and_a_405_names_every_method(http):
    head = http.head("/health")
    assert (head.status_code, head.content) == (200, b"")
    assert head.headers["Content-Length"] == http.get("/health").headers["Content-Length"]
    for path, allowed in {
        "/jobs": "GET, HEAD, POST",
        "/graphs/x": "GET, HEAD, DELETE",
        "/prune": "POST",
    }.items():
        assert http.put(path).headers["Allow"] == allowed


@pytest.mark.parametrize("path", ["/", "/static/app.js", "/health"])
@pytest.mark.parametrize("wanted", ["bytes=9-1", "bytes=99999999-", "nonsense"])
def test_a_range_is_ignored_and_so_never_fails(http, path, wanted):
    answer = http.get(path, headers={"Range": wanted})
    assert (answer.status_code, answer.content) == (200, http.get(path).content)
