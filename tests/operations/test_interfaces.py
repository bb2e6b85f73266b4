"""The same chain through the command line and through REST, and each one's names for the options."""

import json

import httpx
import pytest

from pregel import Conflict, PregelClient
from tests.interfaces import serving

pytestmark = pytest.mark.slow

GROUPS = [
    {"land": "LV", "size": 2, "internal_edges": 2, "external_edges": 1, "top": ["b", "a"], "links": 2},
    {"land": "EE", "size": 1, "internal_edges": 0, "external_edges": 1, "top": ["c"], "links": 1},
]
CONTRACTED = [
    {"source": "LV", "target": "EE", "weight": 1, "amount": 70},
    {"source": "LV", "target": "LV", "weight": 2, "amount": 110},
]


@pytest.fixture
def files(tmp_path, monkeypatch):
    (tmp_path / "pay.csv").write_text(
        "p,q,amount,day\na,b,50,2025-01-01\na,b,60,2025-01-02\nc,a,1,2025-01-03\n"
    )
    (tmp_path / "more.csv").write_text("amount,q,p,day\n70,c,b,2025-02-01\n")
    (tmp_path / "who.csv").write_text("land,account\nLV,a\nLV,b\nEE,c\n")
    (tmp_path / "age.csv").write_text("id,age\na,30\n")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("engine", ["inline", "ray"])
def test_the_chain_on_the_command_line(cli, files, engine, request):
    if engine == "ray":
        request.getfixturevalue("ray_session")

    def pregel(*arguments):
        done = cli("--engine", engine, "--json", *arguments)
        assert done.exit_code == 0, done.stderr
        return json.loads(done.stdout)

    reading = "--columns", "p,q", "--edge-columns", "amount,day", "--repeats", "keep"
    pregel("ingest", "pay.csv", *reading, "--vertices", "who.csv", "--key", "account")
    pregel("append", "pay", "more.csv")
    assert pregel("join", "pay", "age.csv")["vertex_columns"] == {"land": "text", "age": "integer"}
    assert (
        pregel("subgraph", "pay", "big", "--edges", "amount >= 50", "--around", "a", "--hops", 2)["edges"]
        == 3
    )
    pregel("run", "inbound-count", "--store", "links")
    assert pregel("groups", "big", "--by", "land", "--aggregate", "links=sum") == GROUPS
    pregel("contract", "big", "lands", "--by", "land", "--aggregate", "amount=sum")
    pregel("export", "lands", "-o", "lands.jsonl")
    assert sorted(map(json.loads, (files / "lands.jsonl").read_text().splitlines()), key=str) == CONTRACTED
    pregel("export", "lands", "--vertices", "-o", "lands.csv")
    assert (files / "lands.csv").read_text() == "vertex,size\nEE,1\nLV,2\n"
    assert pregel("rename-column", "pay", "amount", "euros")["edge_columns"] == {
        "euros": "integer",
        "day": "date",
    }
    assert pregel("drop-column", "pay", "age", "--of", "vertices")["vertex_columns"] == {"land": "text"}
    assert "--replace" in cli("subgraph", "pay", "big").stderr


def test_the_chain_over_rest(files):
    with serving(engine="inline", import_dir=files) as url, httpx.Client(base_url=url, timeout=100) as http:

        def done(path, **request):
            answer = http.post(path, **request)
            assert answer.status_code == 202, answer.text
            job = http.get(answer.headers["Location"], params={"wait": 90}).json()
            assert job["status"] == "succeeded", job
            return job

        reading = {"columns": "p,q", "edge_columns": ["amount", "day"], "repeats": "keep", "key": "account"}
        done("/graphs", json={"paths": ["pay.csv"], "vertices": "who.csv", **reading})
        once = {"json": {"paths": ["more.csv"]}, "headers": {"Idempotency-Key": "k"}}
        assert done("/graphs/pay/append", **once)["id"] == done("/graphs/pay/append", **once)["id"]
        done("/graphs/pay/join", files={"file": ("age.csv", (files / "age.csv").read_bytes())})
        job = done("/graphs/pay/subgraph", json={"name": "big", "edges": "amount >= 50"})
        assert (job["algorithm"], job["summary"]["name"], job["summary"]["edges"]) == ("subgraph", "big", 3)
        done("/jobs", json={"algorithm": "inbound-count", "store": "links"})
        groups = http.get("/graphs/big/groups", params={"by": "land", "aggregate": "links=sum", "offset": 1})
        assert groups.json() == {"items": GROUPS[1:], "total": 2}
        done("/graphs/big/contract", json={"name": "lands", "by": "land", "aggregate": {"amount": "sum"}})
        assert sorted(http.get("/graphs/lands/edges").json()["items"], key=str) == CONTRACTED
        late = http.get("/graphs/pay/edges", params={"where": "day > '2025-01-31'"}).json()
        assert late == {
            "items": [{"source": "b", "target": "c", "amount": 70, "day": "2025-02-01"}],
            "total": 1,
        }
        page = http.get(
            "/graphs/pay/vertices", params={"where": "age IS NULL", "limit": 1, "offset": 1}
        ).json()
        assert page == {"items": [{"vertex": "c", "land": "EE", "age": None}], "total": 2}

        taken = http.post("/graphs/pay/subgraph", json={"name": "big"})
        assert (taken.status_code, '"replace": true' in taken.json()["detail"]) == (409, True)
        assert http.post("/graphs/pay/subgraph", json={"name": "x", "edges": "1; DROP"}).status_code == 422
        assert http.post("/graphs/pay/join", json={"paths": ["../x.csv"]}).status_code == 403
        assert http.post("/graphs", json={"paths": ["pay.csv"], "vertices": "/etc/passwd"}).status_code == 403
        with (
            PregelClient(url) as remote,
            pytest.raises(Conflict, match="'big': choose another name=, or use replace=True"),
        ):
            remote.subgraph("pay", "big")


def test_a_users_text_that_looks_like_a_flag_stays(client):
    client.ingest([(1, 2)], "a --replace b")
    with pytest.raises(Conflict, match=r"named 'a --replace b'.*replace=True"):
        client.ingest([(1, 2)], "a --replace b")
