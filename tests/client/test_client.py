"""One suite for the embedded client and the remote one."""

import contextlib
import csv
import json
import math
import pickle
import socket
import subprocess
import sys
from xml.etree import ElementTree

import httpx
import pyarrow.parquet as pq
import pytest

import pregel
from pregel import PregelClient
from tests.interfaces import (
    ENDLESS,
    INBOUND,
    LINKS,
    PROGRAMS,
    serving,
    stored_files,
    under_way,
    until,
    write_dump,
)
from tests.programs.tally import Tally


@pytest.fixture(params=["embedded", "remote"])
def empty(request):
    settings = {"engine": "inline", "program_dir": PROGRAMS, "max_queued": 2, "max_running": 1}
    with contextlib.ExitStack() as stack:
        if request.param == "remote":
            settings = {"url": stack.enter_context(serving(**settings, token="secret")), "token": "secret"}
        yield stack.enter_context(PregelClient(**settings))


@pytest.fixture
def dump(tmp_path):
    return write_dump(tmp_path / "wiki.pages.xml")


@pytest.fixture
def client(empty, dump):
    empty.ingest(dump)
    return empty


def test_an_empty_home_lists_nothing_and_refuses_clearly(empty):
    assert empty.graphs() == empty.jobs() == []
    with pytest.raises(pregel.UnknownGraph, match=r"client\.ingest"):
        empty.run("pagerank")
    for id in ("0123456789ab", "../graphs", "", "a b"):
        with pytest.raises(pregel.UnknownJob):
            empty.job(id)
    for name in ("wiki", "..", "a/b", "a?b#c"):
        with pytest.raises(pregel.UnknownGraph):
            empty.graph(name)


def test_ingest_leaves_a_graph_named_after_its_file(client, dump):
    graph = client.graph()
    assert (graph.name, graph.vertices, graph.edges, graph.directed) == ("wiki", 5, 6, True)
    assert client.graphs() == [graph]
    assert client.jobs() == []
    odd = client.ingest([dump], name="50% ž?#")
    assert client.graph("50% ž?#") == client.graph() == odd
    edges = [(edge.vertex, edge.direction) for edge in client.neighbors("wiki", "C", "both")]
    assert edges == [("A", "out"), ("=1+1", "in"), ("A", "in"), ("B", "in")]


def test_a_refused_request_changes_nothing(client, dump, home, tmp_path):
    before = client.graphs(), stored_files(home)
    cut = tmp_path / "cut.xml"
    cut.write_bytes(dump.read_bytes()[:-60])
    for error, message, attempt in [
        (pregel.Conflict, "replace=True", lambda: client.ingest(dump)),
        (pregel.BadInput, r"cut\.xml", lambda: client.ingest(cut, "wiki", replace=True)),
        (pregel.BadInput, r"absent\.xml", lambda: client.ingest(tmp_path / "absent.xml")),
        (pregel.BadParameter, "slash", lambda: client.ingest(dump, "../up")),
        (pregel.BadParameter, "did you mean replace", lambda: client.ingest(dump, replase=True)),
        (pregel.UnknownAlgorithm, "did you mean pagerank", lambda: client.run("pagernak")),
        (pregel.UnknownGraph, "did you mean 'wiki'", lambda: client.run("pagerank", "wikki")),
        (pregel.BadParameter, "damping", lambda: client.run("pagerank", damping="high")),
        (pregel.BadParameter, "did you mean damping", lambda: client.run("pagerank", dampnig=0.5)),
        (pregel.BadParameter, "workers", lambda: client.run("pagerank", workers=0)),
        (pregel.PregelError, "partitions", lambda: client.run("pagerank", workers=10_000)),
    ]:
        with pytest.raises(error, match=message):
            attempt()
    assert (client.graphs(), stored_files(home)) == before
    assert client.jobs() == []


def test_a_result_reads_the_same_every_way(client, tmp_path):
    result = client.run("Inbound_Count")
    rows = [{"vertex": key, "inbound_count": count} for key, count in INBOUND.items()]
    assert (result.job.status, result.job.converged, result.job.compiled) == ("succeeded", True, True)
    assert result.top(2) == [("C", 3), ("A", 1)]
    assert (result.top(0), len(result.top(99)), len(result), list(result)) == ([], 5, 5, list(INBOUND))
    assert (result["C"], "B" in result, "Nowhere" in result) == (3, True, False)
    assert result.to_dict() == INBOUND
    assert result.to_arrow().to_pylist() == result.to_pandas().to_dict("records") == rows

    result.save(tmp_path / "r.parquet")
    assert pq.read_table(tmp_path / "r.parquet").to_pylist() == rows
    result.save(tmp_path / "r.jsonl")
    assert [json.loads(line) for line in (tmp_path / "r.jsonl").read_bytes().splitlines()] == rows
    with pytest.warns(pregel.PregelWarning, match="raw=True"):
        result.save(tmp_path / "r.csv")
    with (tmp_path / "r.csv").open(encoding="utf-8") as file:
        assert [row["vertex"] for row in csv.DictReader(file)] == [*list(INBOUND)[:4], "'=1+1"]


@pytest.mark.slow
def test_several_columns_make_named_tuples_and_infinity_survives(client):
    result = client.run("tally", rounds=4)
    assert (result["C"].heard, result["C"].ratio) == (12, 3.0)
    assert result['Ž, "x"'] == (4, math.inf)
    assert result.job.params == {"rounds": 4, "pause": 0.0, "fail_at": -1}
    assert [step.messages for step in client.supersteps(result.job)] == [6, 6, 6, 6, 0]


def test_a_capped_job_succeeds_with_a_warning(client):
    with pytest.warns(pregel.PregelWarning, match="did not converge"):
        job = client.run("tally", rounds=9, max_supersteps=3).job
    assert (job.status, job.converged, job.supersteps) == ("succeeded", False, 3)


def test_a_failed_job_keeps_its_error_and_no_files(client, home):
    with pytest.raises(pregel.JobFailed, match="asked to fail") as raised:
        client.run("tally", fail_at=2, checkpoint_every=1)
    [job] = client.jobs()
    assert (job.status, job.error) == ("failed", str(raised.value))
    until(lambda: not any((home / "jobs").iterdir()))


def test_the_queue_is_bounded_and_cancelling_empties_it(client, home):
    running = client.submit("tally", **ENDLESS, checkpoint_every=1)
    assert under_way(client).workers
    second, third = client.submit("inbound-count"), client.submit("inbound-count")
    with pytest.raises(pregel.QueueFull):
        client.submit("inbound-count")
    assert client.job(second.id, wait=0.05).status == "queued"
    for refused in (client.resume, client.delete_job, lambda job: client.delete_graph(job.graph)):
        with pytest.raises(pregel.Conflict):
            refused(running)
    assert client.cancel(second).status == "cancelled"
    client.cancel(running)
    with pytest.raises(pregel.JobFailed, match="cancelled"):
        client.result(running.id)
    assert client.result(third.id).to_dict() == INBOUND
    assert [job.status for job in client.jobs()] == ["succeeded", "cancelled", "cancelled"]
    assert [folder.name for folder in (home / "jobs").iterdir()] == [third.id]


def test_a_job_keeps_the_graph_it_was_given_and_deleting_frees_the_disk(client, home, tmp_path):
    blocker = client.submit("tally", **ENDLESS)
    waiting = client.submit("inbound-count")
    client.ingest(write_dump(tmp_path / "new.xml", {"X": ["Y"], "Y": []}), "wiki", replace=True)
    client.cancel(blocker)
    assert client.result(waiting).to_dict() == INBOUND
    assert client.run("inbound-count").to_dict() == {"Y": 1, "X": 0}
    client.delete_graph("wiki")
    assert client.result(waiting)["C"] == 3
    for job in client.jobs():
        client.delete_job(job)
    assert stored_files(home) == []


@pytest.mark.slow
def test_the_callers_code_runs_embedded_and_never_goes_to_a_server(client):
    for program, params in ((Tally(rounds=2), {}), (f"{PROGRAMS}/tally.py:Tally", {"rounds": 2})):
        if client.settings.url:
            with pytest.raises(pregel.BadParameter, match="program_dir"):
                client.run(program, **params)
        else:
            assert client.run(program, **params)["C"].heard == 6


def test_a_notebook_gets_tables_in_which_markup_is_text(empty, tmp_path):
    def cells(shown):
        table = ElementTree.fromstring(shown._repr_html_())
        return table.findtext("caption"), [[cell.text for cell in row] for row in table.iter("tr")]

    (edges := tmp_path / "edges.csv").write_text("source,target\na&b,<script>\n")
    caption, rows = cells(empty.ingest(edges, "<b>"))
    assert (caption, rows[1:3]) == ("Graph <b>", [["vertices", "2"], ["edges", "1"]])
    caption, rows = cells(empty.run("inbound-count"))
    assert caption == "inbound-count on <b>: 2 of 2 rows"
    assert rows == [["vertex", "inbound_count"], ["<script>", "1"], ["a&b", "0"]]


def test_a_submission_whose_answer_is_lost_is_sent_again_and_runs_once(dump, monkeypatch):
    send, posts = httpx.HTTPTransport.handle_request, []

    def lossy(transport, request):
        assert None not in request.extensions["timeout"].values()
        response = send(transport, request)
        if request.method == "POST":
            posts.append(request.url.path)
            if len(posts) % 2:
                response.close()
                raise httpx.ReadError("the connection broke")
        return response

    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", lossy)
    with serving(engine="inline") as url, PregelClient(url) as client:
        client.ingest(dump)
        assert client.run("inbound-count").to_dict() == INBOUND
        assert posts == ["/graphs", "/graphs", "/jobs", "/jobs"]
        assert len(client.jobs()) == 1


@pytest.mark.slow
def test_a_server_that_never_answers_is_given_up(monkeypatch):
    monkeypatch.setattr("pregel.client.http.TIMEOUT", httpx.Timeout(0.05))
    with (
        socket.create_server(("127.0.0.1", 0)) as silent,
        PregelClient(f"127.0.0.1:{silent.getsockname()[1]}") as client,
        pytest.raises(pregel.ServerError, match="timed out"),
    ):
        client.jobs()


def test_algorithms_carry_their_parameters(empty):
    found = {algorithm.name: algorithm for algorithm in empty.algorithms()}
    assert found["pagerank"].parameters["properties"]["damping"]["default"] == 0.85
    assert found["tally"].columns[-2:] == ["heard", "ratio"]


@pytest.mark.slow
def test_the_remote_client_loads_neither_ray_nor_numba(dump):
    script = """if True:
        import sys, pregel
        client = pregel.PregelClient(sys.argv[1])
        client.ingest(sys.argv[2])
        print(len(client.run("inbound-count").to_dict()), {"ray", "numba"} & set(sys.modules))"""
    with serving(engine="inline") as url:
        printed = subprocess.check_output([sys.executable, "-c", script, url, dump], text=True)
    assert printed == f"{len(LINKS)} set()\n"


def test_a_server_that_has_stopped_is_named():
    with serving(engine="inline") as url:
        pass
    with PregelClient(url) as client, pytest.raises(pregel.ServerError, match=url):
        client.jobs()


@pytest.mark.parametrize(
    ("scheme", "error"), [("socks5", pregel.ServerError), ("socks", pregel.BadParameter)]
)
def test_a_socks_proxy_is_tried_or_named(monkeypatch, scheme, error):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        for name in ("all_proxy", "http_proxy", "HTTP_PROXY", "no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("ALL_PROXY", f"{scheme}://{address}")
        with pytest.raises(error, match=r"no answer|ALL_PROXY"):
            PregelClient(address).graphs()


@pytest.mark.slow
def test_rows_of_several_columns_can_be_pickled_for_another_process():
    with PregelClient(engine="inline", program_dir=PROGRAMS) as client:
        client.ingest([(1, 2), (2, 1)])
        pickled = pickle.dumps(client.run("tally", rounds=3).to_dict())
    script = "import pickle, sys; rows = pickle.load(sys.stdin.buffer); print(rows[1], rows[2].heard)"
    done = subprocess.run([sys.executable, "-c", script], input=pickled, capture_output=True, check=True)
    assert done.stdout == b"Row(heard=3, ratio=1.0) 3\n"
