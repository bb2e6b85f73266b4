"""Each operation publishes a whole new version or nothing, and shares what did not change."""

import json
import shutil
import signal
import subprocess
import sys

import pandas as pd
import pytest

from pregel import BadInput, BadParameter, Conflict, DamagedData, PregelClient, PregelWarning, storage
from pregel.graph import stored
from pregel.jobs import versions
from pregel.jobs.attempt import Attempt
from pregel.jobs.inputs import Inputs
from pregel.operations.models import Subgraph
from tests.interfaces import ROOT, stored_files, write_dump

pytestmark = pytest.mark.slow

EDGES = [(1, 2), (2, 3), (3, 1), (3, 4)]


@pytest.fixture
def client(client):
    client.ingest(EDGES, "g", vertices=pd.DataFrame({"id": [1, 2], "own": ["a", "b"]}))
    return client


def inodes(home, graph):
    return {
        file.stat().st_ino for file in (home / "graphs" / graph.id).iterdir() if file.name != "manifest.json"
    }


def test_a_stored_column_costs_one_file_and_replaces_only_results(client, home):
    before = inodes(home, client.graph("g"))
    for _ in range(2):
        client.run("inbound-count", store="links")
        after = inodes(home, client.graph("g"))
        assert (len(after - before), before - after) == (1, set())
    assert client.graph("g").vertex_columns == {"own": "text", "links": "integer"}
    with pytest.raises(Conflict, match="store="):
        client.run("inbound-count", store="own")
    with pytest.raises(Conflict, match="replace=True"):
        client.join("g", pd.DataFrame({"id": [1], "own": ["c"]}))
    assert len(list((home / "graphs").iterdir())) == 1


def meanwhile(monkeypatch, action):
    """Has another client act after the next job has bound its version, and before it publishes."""
    begin = versions.NewVersion.begin

    def interleaved(version):
        monkeypatch.setattr(versions.NewVersion, "begin", begin)
        with PregelClient(engine="inline") as other:
            action(other)
        begin(version)

    monkeypatch.setattr(versions.NewVersion, "begin", interleaved)


def test_two_jobs_that_store_at_once_both_keep_their_columns(client, monkeypatch):
    meanwhile(monkeypatch, lambda other: other.run("inbound-count", store="theirs"))
    client.run("inbound-count", store="ours")
    assert client.vertices("g").select(["theirs", "ours"]).to_pydict() == {"theirs": [1] * 4, "ours": [1] * 4}


def test_a_result_that_is_stored_after_an_append_is_null_for_new_vertices_and_stale(client, monkeypatch):
    meanwhile(monkeypatch, lambda other: other.append("g", [(0, 1)]))
    with pytest.warns(PregelWarning, match="'links' are stale"):
        client.run("inbound-count", store="links")
    assert client.vertices("g")["links_stale"].to_pylist() == [None, 1, 1, 1, 1]
    assert list(client.append("g", [(9, 1)]).vertex_columns) == ["own", "links_stale"]


def test_a_result_cannot_be_read_by_its_name_after_an_append(client):
    for edge, before in ((1, 4), [1, 1, 1, 1]), ((2, 4), [1, 1, 1, 2]):
        job = client.run("inbound-count", store="links").job
        assert "links" in client.append("g", EDGES[:1]).vertex_columns  # The graph has that edge already.
        with pytest.warns(
            PregelWarning, match="'links' are stale since the append, and are now 'links_stale'"
        ):
            assert list(client.append("g", [edge]).vertex_columns) == ["own", "links_stale"]
        assert client.vertices("g")["links_stale"].to_pylist() == before
        with pytest.raises(BadParameter, match="no vertex column 'links'"):
            client.vertices("g", "links > 1")
        with pytest.raises(Conflict, match="run it again"):
            client.store(job, "links")


def test_only_the_same_algorithm_replaces_a_column_unasked(either):
    either.ingest(EDGES, "h", vertices=pd.DataFrame({"id": [1], "own": ["a"]}))
    counts = either.run("inbound-count", "h", store="score").job
    with pytest.raises(Conflict, match=r"holds a result of inbound-count.*replace=True"):
        either.run("connected-components", "h", store="score")
    either.run("connected-components", "h", store="score", replace=True)
    for column in "score", "own":
        with pytest.raises(Conflict, match="replace=True"):
            either.store(counts, column)
        assert either.store(counts, column, replace=True).vertex_columns[column] == "integer"
    for built_in in "in_degree", "out_degree", "vertex":
        with pytest.raises(BadParameter, match="cannot be named"):
            either.run("inbound-count", "h", store=built_in, replace=True)


def test_a_column_that_another_algorithm_stored_meanwhile_is_kept(client, monkeypatch):
    meanwhile(monkeypatch, lambda other: other.run("inbound-count", store="score"))
    with pytest.warns(PregelWarning, match="not stored"):
        client.run("connected-components", store="score")
    client.run("inbound-count", store="score")


def test_a_dropped_column_does_not_come_back_with_a_job_that_was_running(client, monkeypatch):
    meanwhile(monkeypatch, lambda other: other.drop_column("g", "own"))
    client.run("inbound-count", store="links")
    assert list(client.graph("g").vertex_columns) == ["links"]
    meanwhile(monkeypatch, lambda other: other.run("inbound-count", store="more"))
    assert list(client.drop_column("g", "links").vertex_columns) == ["more"]


def test_a_result_is_not_stored_on_another_graph_of_the_same_name(client, monkeypatch):
    meanwhile(monkeypatch, lambda other: other.ingest(EDGES, "g", replace=True))
    with pytest.warns(PregelWarning, match="not stored"):
        assert len(client.run("inbound-count", store="links")) == 4
    assert client.graph("g").vertex_columns == {}


def test_a_refused_append_changes_nothing(client, home):
    client.ingest([(1, 2, 0.5)], "w")
    before = stored_files(home)
    with pytest.raises(BadInput, match="not a finite number"):
        client.append("w", [(1, 2, 1e308), (1, 2, 1e308)], repeats="sum")
    assert stored_files(home) == before
    client.append("w", [(1, 2, 2.0)], repeats="sum")
    assert client.edges("w")["weight"].to_pylist() == [2.5]


def test_text_keys_appended_to_integers_make_all_keys_text(client):
    client.append("g", [("10", "x")])
    assert client.vertices("g").to_pydict() == {
        "vertex": ["1", "10", "2", "3", "4", "x"],
        "own": ["a", None, "b", None, None, None],
    }
    assert set(client.to_networkx("g").edges) == {("10", "x"), *((str(a), str(b)) for a, b in EDGES)}


KILLED = """
import os, signal, sys
from pregel import PregelClient, storage
calls, fsync = [], storage.files.fsync
def fatal(path):
    calls.append(path)
    if (path.name == "graphs") if sys.argv[1] == "published" else len(calls) == 3:
        os.kill(os.getpid(), signal.SIGKILL)
    fsync(path)
storage.files.fsync = fatal
PregelClient(engine="inline").append("g", sys.argv[2])
"""


@pytest.mark.parametrize("moment", ["writing", "published"])
def test_a_kill_leaves_the_old_version_whole_and_the_job_resumes(client, tmp_path, moment):
    (tmp_path / "more.csv").write_text("4,5\n")
    done = subprocess.run([sys.executable, "-c", KILLED, moment, tmp_path / "more.csv"], capture_output=True)
    assert done.returncode == -signal.SIGKILL, done.stderr
    assert sorted(client.to_networkx("g").edges) == EDGES
    (job,) = client.jobs()
    assert (job.algorithm, job.status) == ("append", "interrupted")
    assert client.wait(client.resume(job)).status == "succeeded"
    assert sorted(client.to_networkx("g").edges) == [*EDGES, (4, 5)]


def test_an_operation_shows_progress_and_can_be_cancelled(client, monkeypatch):

    stages, progress = [], Attempt.progress

    def cancelling(run, stage, *counts):
        stages.append(stage)
        progress(run, stage, *counts)
        if stage == "Choosing edges":
            run._store.ask_to_cancel(run.job.id)

    monkeypatch.setattr(Attempt, "progress", cancelling)

    job = client._service.make_graph(Subgraph(name="g", replace=True, edges="source = 1"), Inputs(), "g")
    assert client.wait(job).status == "cancelled"
    assert ("Choosing vertices" in stages, client.graph("g").edges) == (True, 4)


def test_a_wiki_keeps_its_redirects_isolated_articles_and_address(client, tmp_path):
    demo = client.ingest(ROOT / "examples/demo-wiki.xml", "demo")
    text = (ROOT / "examples/demo-wiki.xml").read_text()
    redirect, article = next(
        (page.split("<title>")[1].split("<")[0], page.split('<redirect title="')[1].split('"')[0])
        for page in text.split("<page>")
        if "<redirect " in page and "<ns>0<" in page
    )
    with pytest.warns(PregelWarning, match="1 of its 2 rows match no vertex"):
        client.join("demo", [(redirect.replace(" ", "_"), 7), ("Nowhere", 8)])
    assert client.vertices("demo", '"2" = 7')["vertex"].to_pylist() == [article]
    bare = client.subgraph("demo", "bare", edges="false", vertices="vertex <> 'Moon'")
    assert (bare.vertices, bare.edges, bare.base_url) == (demo.vertices - 1, 0, demo.base_url)
    client.append("bare", [("new page", redirect), (article, redirect)])
    assert client.edges("bare").to_pylist() == [{"source": "New page", "target": article, "weight": 1}]
    assert client.run("inbound-count", "bare")[redirect] == 1
    with pytest.raises(BadInput, match="dump cannot be appended"):
        client.append("demo", write_dump(tmp_path / "more.xml"))


def test_format_1_takes_columns_and_every_operation(home):
    shutil.copytree(ROOT / "tests/promises/homes/0.1.0", home)
    with PregelClient(engine="inline") as client:
        network = client.to_networkx("demo")
        client.run("inbound-count", "demo", store="links")
        assert dict(zip(*client.vertices("demo").to_pydict().values(), strict=True)) == dict(
            network.in_degree
        )
        client.subgraph("demo", "known", vertices="links > 1")
        known = network.subgraph(key for key, degree in network.in_degree if degree > 1)
        assert dict(client.to_networkx("known").edges) == dict(known.edges)
        source, target, weight = next(iter(network.edges(data="weight")))
        with pytest.warns(PregelWarning, match="stale"):
            client.append("demo", [(source, target)])
        assert client.to_networkx("demo")[source][target]["weight"] == weight + 1
        earlier = client.jobs()[-1]
        assert client.run("pagerank", "demo", start=client.result(earlier), iterations=0).job.compiled


def test_a_reader_of_format_1_refuses_the_new_format(client, home, monkeypatch):
    folder = home / "graphs" / client.graph("g").id
    assert json.loads((folder / "manifest.json").read_text())["format"] == 3
    monkeypatch.setattr(stored, "GRAPH_FORMAT", storage.Format("graph", 1))
    with pytest.raises(DamagedData, match="upgrade pregel"):
        client.run("inbound-count")
