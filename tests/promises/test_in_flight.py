"""in_flight/home was written by release 0.1.0 on two workers, and is never changed.

Its interrupted jobs stopped at barriers where, between them, everything is in flight: single messages with
and without a combiner, broadcasts in both directions, pending and applied removals, aggregates, shared
values and a call to wake all. Users' programs were submitted from files with relative paths, or as classes.
"""

import base64
import json
import shutil
import sys
import warnings

import networkx as nx
import pytest

from pregel import Conflict, DamagedData, PregelClient, PregelWarning
from tests.interfaces import serving
from tests.promises.answers import IN_FLIGHT, ROWS, census, read_graph, with_smallest_parents

pytestmark = pytest.mark.slow

REWRITTEN = {
    "bfs",
    "connected-components",
    "k-core",
    "pagerank",
    "sssp",
    "strongly-connected-components",
    "triangle-count",
}
"""The built-ins whose code has changed since 0.1.0, so that their jobs start again."""

# The jobs in the order of their submission, named after the program and what it has in flight.
FINISHED = ["bfs on text keys", "bfs on integers", "components", "census"]
INTERRUPTED = [
    "k-core-broadcasts-and-removals",
    "k-core-wakes-all",
    "k-core-undirected-messages",
    "sssp-combined-messages",
    "bfs-pushed",
    "bfs-broadcast",
    "components-both-directions",
    "scc-trim",
    "scc-forward",
    "scc-pushed",
    "scc-backward",
    "triangles-broadcast-by-all",
    "triangles-single-messages",
    "pagerank",
    "census-file-removals",
    "census-file-everything",
    "census-class-everything",
    "copied-bfs-class",
    "copied-components-class-both-directions",
    "copied-components-class-shortcuts",
    "subclass-file",
    "subclass-class",
]
USERS = {
    "Census": "census",
    "BFS": "bfs",
    "ConnectedComponents": "connected-components",
    "FarthestFirst": "bfs",
}

same_python = pytest.mark.skipif(
    sys.version_info[:2] != (3, 11), reason="needs the Python that began the job"
)


@pytest.fixture
def client(home, tmp_path, monkeypatch):
    shutil.copytree(IN_FLIGHT / "home", home)
    for program in IN_FLIGHT.glob("*.py"):
        shutil.copy(program, tmp_path)
    monkeypatch.chdir(tmp_path)
    with PregelClient(engine="inline") as client:
        yield client


def job_called(client, name):
    return dict(zip(FINISHED + INTERRUPTED, reversed(client.jobs()), strict=True))[name]


def assert_right(result):
    job = result.job
    program, graph = USERS.get(job.algorithm, job.algorithm), read_graph(job.graph)
    expected = ROWS[program](graph, **job.params)
    rows = with_smallest_parents(graph, result.to_dict()) if program == "bfs" else result.to_dict()
    assert rows == (pytest.approx(expected, rel=1e-9) if program == "pagerank" else expected)
    if program == "census":
        assert job.summary == census(graph, **job.params)[1]


@pytest.mark.parametrize("name", FINISHED[1:])
def test_a_finished_result_opens_whole(client, name):
    result = client.result(job_called(client, name))
    assert_right(result)
    assert all(result[key] == row for key, row in list(result.to_dict().items())[::9])


def test_a_finished_search_keeps_its_nulls_its_order_and_its_path(client):
    result = client.result(job_called(client, FINISHED[0]))
    source, target = result.job.params["source"], result.job.params["target"]
    expected = ROWS["bfs"](read_graph("towns"), source)
    near = {key: row for key, row in expected.items() if row[0] is not None and row[0] <= expected[target][0]}
    order = sorted(near, key=lambda key: (near[key][0], key)) + sorted(expected.keys() - near.keys())
    assert result.top(len(result)) == [(key, near.get(key, (None, None))) for key in order]
    path = result.job.summary["path"]
    assert [expected[key][1] for key in path] == [None, *path[:-1]]
    assert path[-1] == target


@same_python
@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("name", INTERRUPTED)
def test_an_interrupted_job_ends_with_the_right_answer(client, name, workers):
    job = job_called(client, name)
    assert (job.status, len(job.workers)) == ("interrupted", 2)
    with warnings.catch_warnings(action="ignore", category=PregelWarning):
        result = client.result(client.resume(job, workers=workers))
    assert_right(result)
    assert result.job.compiled
    if {"FarthestFirst": "bfs"}.get(job.algorithm, job.algorithm) in REWRITTEN:
        assert (result.job.resumed_from, "started again" in result.job.warnings[0]) == (None, True)
    else:
        assert (result.job.resumed_from, result.job.warnings) == (job.supersteps, [])


@same_python
def test_a_file_that_its_user_has_edited_is_still_refused(client, tmp_path):
    (tmp_path / "census.py").write_text((IN_FLIGHT / "census.py").read_text().replace("0.25", "0.75"))
    with pytest.raises(Conflict, match="has changed"):
        client.resume(job_called(client, "census-file-everything"))


def as_if_rewritten(home, job):
    """Gives a stored job the fingerprint of other code, and has it name a type that the built-in lacks."""
    file = home / "jobs" / job.id / "code"
    record = json.loads(file.read_text())
    pickled = base64.b64decode(record["pickled"]).replace(b"Visit", b"Ghost")
    file.write_text(
        json.dumps(record | {"revision": "0" * 32, "pickled": base64.b64encode(pickled).decode()})
    )


@pytest.mark.parametrize("interface", ["python", "command", "server"])
def test_a_job_whose_built_in_was_rewritten_starts_again_and_says_so(client, home, cli, interface):
    job = job_called(client, "sssp-combined-messages")
    as_if_rewritten(home, job)
    said = "sssp started again from superstep 0"
    if interface == "python":
        assert said in client.resume(job).warnings[0]
    elif interface == "command":
        assert cli("resume", job.id, "--engine", "inline").stderr.count(f"warning: {said}") == 1
    else:
        for other in client.jobs():
            if other.id != job.id:
                client.delete_job(other)
        with serving(engine="inline") as url, PregelClient(url) as remote:
            assert said in remote.wait(job).warnings[0]
    with pytest.warns(PregelWarning, match=said):
        result = client.result(job)
    assert_right(result)
    assert result.job.resumed_from is None
    assert [step.superstep for step in client.supersteps(job)] == list(range(result.job.supersteps))


@same_python
@pytest.mark.parametrize("name", ["subclass-file", "subclass-class"])
def test_so_does_a_users_subclass_of_it(client, home, name):
    as_if_rewritten(home, job := job_called(client, name))
    with pytest.warns(PregelWarning, match="FarthestFirst started again"):
        assert_right(client.result(client.resume(job)))


def test_a_newer_program_is_refused_and_keeps_its_checkpoint(client, home):
    job = job_called(client, "pagerank")
    (home / "jobs" / job.id / "code").write_text('{"format": 999}')
    with pytest.raises(DamagedData, match=r"format 999.*upgrade pregel"):
        client.resume(job)
    assert list((home / "jobs" / job.id).glob("checkpoints/*/manifest.json"))


@pytest.mark.parametrize("last_key", [10**12, "a word"])
def test_a_graph_whose_integers_were_hashed_as_text_takes_more_edges(client, tmp_path, last_key):
    name = job_called(client, "bfs on integers").graph
    old = read_graph(name)
    added = [(vertex, 3 * vertex + 1) for vertex in old] + [(min(old), last_key)]
    (tmp_path / "more.csv").write_text("source,target\n" + "".join(f"{a},{b}\n" for a, b in added))
    client.append(name, tmp_path / "more.csv")
    key = type(last_key)
    expected = {(key(a), key(b)) for a, b in [*old.edges, *added]}
    if not old.is_directed():
        expected |= {(b, a) for a, b in expected}
    assert set(client.to_networkx(name).to_directed().edges) == expected
    assert client.run("inbound-count", name).to_dict() == dict(nx.DiGraph(expected).in_degree)
