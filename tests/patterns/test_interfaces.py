"""`match` through the clients, the command line and REST, and as a job among others."""

import csv
import io
import itertools
import json
import math
import signal
import uuid

import duckdb
import httpx
import networkx as nx
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pregel import BadParameter, Conflict, JobFailed, Matches, PregelClient, Result, VertexProgram
from pregel.jobs.job_queue import JobQueue
from tests.interfaces import serving, started, until

GRAPH = nx.gnm_random_graph(12, 60, seed=1, directed=True)
AMOUNTS = {(f"v{source}", f"v{target}"): 100 * source + target for source, target in GRAPH.edges}
PAYMENTS = pa.Table.from_pylist([{"p": p, "q": q, "amount": amount} for (p, q), amount in AMOUNTS.items()])

BACK = "(a)-[x]->(b)->(a)"
COLUMNS = ["a", "b", "x.amount"]
EXPECTED = sorted((a, b, amount) for (a, b), amount in AMOUNTS.items() if a < b and (b, a) in AMOUNTS)
ENDLESS = "()-" * 7 + "()"  # It has about 10^16 matches in the complete graph of 100 vertices.


def ingest_payments(client):
    client.ingest(PAYMENTS, "pay", columns=["p", "q"], edge_columns=["amount"])


def rows(table):
    return sorted(tuple(row.values()) for row in table.to_pylist())


def rows_of_csv(text):
    header, *lines = csv.reader(text.splitlines())
    assert header == COLUMNS
    return sorted((a, b, int(amount)) for a, b, amount in lines)


@pytest.fixture
def client(monkeypatch):
    monkeypatch.setenv("PREGEL_ENGINE", "inline")
    with PregelClient() as client:
        ingest_payments(client)
        yield client


def test_a_client_reads_and_saves_the_rows(either, tmp_path):
    ingest_payments(either)
    found = either.match("pay", BACK, where="a < b", select=COLUMNS)
    table = found.to_arrow()
    assert (table.column_names, rows(table), len(found)) == (COLUMNS, EXPECTED, len(EXPECTED))
    assert found.head(3) == table[:3]
    assert sorted(found.to_pandas().itertuples(index=False, name=None)) == EXPECTED
    assert duckdb.sql('SELECT sum("x.amount") FROM found').fetchall() == [(sum(row[2] for row in EXPECTED),)]
    assert repr(found).startswith(f"<{len(EXPECTED)} matches of {BACK} in 'pay', job {found.job.id}>\na ")
    assert "x.amount" in found._repr_html_()
    for name in ("back.parquet", "parts/"):
        found.save(f"{tmp_path}/{name}")
        assert pq.read_table(tmp_path / name) == table
    found.save(tmp_path / "back.csv")
    assert rows_of_csv((tmp_path / "back.csv").read_text()) == EXPECTED

    job = either.submit_match("pay", BACK, "a < b", "a, b,x.amount", limit=2)
    assert isinstance(first := either.matches(job), Matches)
    with pytest.raises(Conflict, match=r"is a match: client\.matches"):
        either.result(job)
    with pytest.raises(Conflict, match=r"is not a match: client\.result"):
        either.matches(either.run("degree", "pay").job)
    assert first.to_arrow() == table[:2]
    assert (first.job.pattern, first.job.summary) == (BACK, {"matches": 2})

    nothing = either.match("pay", BACK, where="x.amount < 0")
    nothing.save(f"{tmp_path}/none/")
    assert (len(nothing), pq.read_table(tmp_path / "none").to_pydict()) == (0, {"a": [], "b": []})


def test_a_count_has_a_length_and_no_rows(either, tmp_path):
    ingest_payments(either)
    counted = either.match("pay", BACK, count=True)
    assert (len(counted), len(counted.to_arrow())) == (2 * len(EXPECTED), 0)
    with pytest.raises(Conflict, match="without count=True"):
        counted.save(tmp_path / "none.csv")


def test_a_mistake_names_its_option_and_leaves_no_job(either):
    ingest_payments(either)
    mistakes = {"pattern": "(a:Person)", "where": "c < a", "select": ["x.amont"], "limit": 0, "workers": 0}
    for name, value in mistakes.items():
        with pytest.raises(BadParameter) as caught:
            either.match("pay", **{"pattern": BACK, name: value})
        assert caught.value.field == name
    assert either.jobs() == []


def test_wide_keys_are_saved_with_their_type_or_their_spelling(client, tmp_path):
    keys = [(uuid.UUID(int=number), number) for number in (1, 2)]
    client.ingest(list(itertools.permutations(keys)), "wide")
    found = client.match("wide", "(a)->(b)", where="a < b", select=["a", "a.part2", "b"])
    assert found.to_pandas().values.tolist() == [[keys[0], 1, keys[1]]]
    found.save(f"{tmp_path}/parts/")
    assert pq.read_table(tmp_path / "parts") == found.to_arrow()
    found.save(tmp_path / "wide.jsonl")
    assert str(keys[1][0]) in json.loads((tmp_path / "wide.jsonl").read_text())["b"]


def test_a_program_may_be_named_match_and_a_match_is_no_column(client):
    class match(VertexProgram[int, int]):
        def compute(self, vertex, messages):
            vertex.value = 7
            vertex.vote_to_halt()

    result = client.result(client.run(match, compiled=False).job)
    assert isinstance(result, Result)
    assert (result.job.algorithm, result.job.pattern, result["v1"]) == ("match", None, 7)
    found = client.match("pay", BACK)
    with pytest.raises(Conflict, match="is a match"):
        client.store(found.job, "column")
    with pytest.raises(Conflict, match="is a match"):
        client.run("leiden", start=found)


def test_the_command_prints_counts_and_saves(client, cli, tmp_path):
    back = "match", "pay", BACK, "--where", "a < b"
    done = cli(*back, "--select", "a,b", "--select", "x.amount", "--top", 2, "-o", tmp_path / "back.csv")
    assert f"matches: {len(EXPECTED)}\n" in done.stdout
    assert done.stdout.splitlines()[-3].split() == COLUMNS
    assert rows_of_csv((tmp_path / "back.csv").read_text()) == EXPECTED

    results = "results", client.jobs()[0].id
    assert sorted(tuple(row.values()) for row in json.loads(cli(*results, "--json").stdout)) == EXPECTED
    assert "is a match" in cli(*results, "--vertex", "v1").stderr
    assert "is a match" in cli(*results, "--table", "rows").stderr
    assert f"match {BACK}" in cli("jobs").stdout

    record = json.loads(cli(*back, "--count", "--json").stdout)
    assert record["summary"] == {"matches": len(EXPECTED)}
    assert cli("results", record["id"]).stdout == f"{len(EXPECTED)}\n"
    assert "may be more" in cli(*back, "--limit", 1).stdout
    assert cli(*back, "--count", "-o", tmp_path / "none.csv").exit_code == 2
    refused = cli("match", "pay", "(a)->b")
    assert (refused.exit_code, refused.stderr.splitlines()[1:]) == (2, ["  (a)->b", "       ^"])


def test_rest_queues_a_match_once_and_serves_its_rows(client):
    with serving(engine="inline") as url, httpx.Client(base_url=url, timeout=120) as http:
        body = {"pattern": BACK, "where": "a < b", "select": COLUMNS}
        first, again, other = (
            http.post("/graphs/pay/match", json=sent, headers={"Idempotency-Key": "once"})
            for sent in (body, body, body | {"limit": 1})
        )
        assert (first.status_code, again.json()["id"], other.status_code) == (202, first.json()["id"], 422)
        job = first.headers["Location"]
        assert http.get(f"{job}?wait=60").json()["summary"] == {"matches": len(EXPECTED)}

        table = pq.read_table(io.BytesIO(http.get(f"{job}/results.parquet").content))
        assert rows(table) == rows_of_csv(http.get(f"{job}/results.csv").text) == EXPECTED
        assert pa.ipc.open_stream(http.get(f"{job}/results.arrow").content).read_all() == table
        page = http.get(f"{job}/results?offset=1&limit=2").json()
        assert page == {"items": table[1:3].to_pylist(), "total": len(EXPECTED)}

        for path in (
            "results?vertex=v1",
            "results.arrow?vertex=v1",
            "place?vertex=v1",
            "keys?text=v",
            "map?by=a",
        ):
            assert http.get(f"{job}/{path}").status_code == 409
        assert http.get(f"{job}/tables/rows").status_code == 404
        problem = http.post("/graphs/pay/match", json={"pattern": "(a)<->(b)"})
        assert (problem.status_code, problem.json()["field"]) == (422, "pattern")
        assert http.get("/operations").json()["match"]["required"] == ["pattern"]


def test_only_a_search_that_is_sure_to_be_short_shares_the_cores(client, monkeypatch):
    client.ingest(nx.star_graph(1000), "hub")
    demands = []
    monkeypatch.setattr(JobQueue, "add", lambda _, job, work, demand: demands.append(demand))
    client.submit_match("hub", "(a)-(b)-(c)")  # about 10^6 matches
    client.submit_match("hub", "(a)-(b), (a)-(c), (a)-(d), (a)-(e)")  # about 10^12
    assert [demand.is_small for demand in demands] == [True, False]


def test_a_match_is_cancelled_resumed_taken_over_and_pruned(client, home):
    client.ingest(nx.complete_graph(100), "dense")
    with PregelClient(max_running=1) as closing:
        endless = closing.submit_match("dense", ENDLESS, count=True)
        resumed, left = (closing.submit_match("pay", BACK, "a < b", COLUMNS) for _ in range(2))
        until(lambda: closing.job(endless).workers)
        with pytest.raises(Conflict, match="cancel it first"):
            client.delete_graph("dense")
    assert [job.status for job in client.jobs()] == ["interrupted"] * 3

    result = client.matches(client.resume(resumed, threads=1))
    assert (rows(result.to_arrow()), result.job.workers[0].threads) == (EXPECTED, 1)
    with serving(engine="inline") as url, PregelClient(url) as remote:
        until(lambda: remote.job(endless).workers)
        remote.cancel(endless)
        with pytest.raises(JobFailed, match="cancelled"):
            remote.matches(endless)
        assert rows(remote.matches(left).to_arrow()) == EXPECTED
    assert len(client.prune("0s").jobs) == 3
    assert list((home / "jobs").iterdir()) == []


@pytest.mark.slow
def test_ctrl_c_cancels_the_commands_match(client):
    client.ingest(nx.complete_graph(100), "dense")
    with started("match", "dense", ENDLESS, "--count") as process:
        until(lambda: any(job.workers for job in client.jobs()))
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    assert client.jobs()[0].status == "cancelled"


def test_asking_for_workers_means_ray(ray_session):
    with PregelClient() as client:
        client.ingest(nx.complete_graph(9), "dense")
        found = client.match("dense", "(a)-(b)-(c)-(a)", where="a < b AND b < c", workers=2)
        assert (found.job.engine, len(found.job.workers), len(found)) == ("ray", 2, math.comb(9, 3))
        assert rows(found.to_arrow()) == list(itertools.combinations(range(9), 3))
