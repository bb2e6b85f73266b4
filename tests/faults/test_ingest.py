"""Ingests that lose a task or their process, or are told to stop."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from benchmarks import dumps
from pregel import JobFailed, PregelClient
from pregel.cluster import tasks
from tests.doors import INBOUND, started, stored_files, until, write_dump


@pytest.fixture(scope="module")
def dump(tmp_path_factory):
    path = tmp_path_factory.mktemp("dump") / "large.xml"
    dumps.write_dump(path, 12)
    return path


def files_of(home, graph):
    return {file.name: file.read_bytes() for file in (home / "graphs" / graph.id).iterdir()}


def spilled(home):
    return list(home.glob("owners/*/*/scratch/*.edges"))


def test_a_killed_mapper_and_a_killed_reducer_leave_no_mark_on_the_graph(
    ray_session, dump, home, tmp_path, monkeypatch
):
    stages, attempt = {"_map", "store_partition"}, tasks._attempt

    def dying_once(function, task):
        """With one of its files published, and the next one written but not yet renamed."""

        def last_rename(draft, path):
            Path.replace = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
            return draft.rename(path)

        if function.__name__ in stages and not (tmp_path / function.__name__).exists():
            (tmp_path / function.__name__).touch()
            Path.replace = last_rename
            attempt(function, task)
            raise AssertionError("the task outlived its kill")
        return attempt(function, task)

    with PregelClient(engine="ray", ingest_memory="4MB") as client:
        calm = client.ingest(dump, "calm")
        monkeypatch.setattr(tasks, "_attempt", dying_once)
        shaken = client.ingest(dump, "shaken")
    assert {file.name for file in tmp_path.iterdir()} == stages
    assert shaken.vertices == dumps.articles_among(dump.read_bytes().count(b"<page>"))
    assert files_of(home, shaken) == files_of(home, calm)


def test_a_cancelled_ingest_on_ray_leaves_nothing(ray_session, dump, home):
    with PregelClient(engine="ray", ingest_memory="1MB") as client, ThreadPoolExecutor(1) as thread:
        ingest = thread.submit(client.ingest, dump)
        until(lambda: spilled(home))
        client.cancel(client.jobs()[0])
        with pytest.raises(JobFailed, match="cancelled"):
            ingest.result()
        assert client.graphs() == []
        assert [path.name for path in home.glob("owners/*/*")] == ["lock"]
    assert stored_files(home) == []


@pytest.mark.parametrize("sent", [signal.SIGKILL, signal.SIGINT], ids=["killed", "ctrl-c"])
def test_a_stopped_command_leaves_the_old_graph_and_no_leftovers(
    sent, dump, home, tmp_path, cli, monkeypatch
):
    monkeypatch.setenv("PREGEL_ENGINE", "inline")
    with PregelClient() as client:
        old = client.ingest(write_dump(tmp_path / "wiki.xml"))
    before = stored_files(home)
    monkeypatch.setenv("PREGEL_INGEST_MEMORY", "1MB")
    with started("ingest", dump, "--name", "wiki", "--replace") as process:
        until(lambda: spilled(home))
        process.send_signal(sent)
        complaint = process.communicate()[1]
    if sent == signal.SIGINT:
        assert (process.returncode, complaint.splitlines()[-1]) == (130, "stopped by Ctrl-C")
        assert "Traceback" not in complaint
    assert bool(spilled(home)) == (sent == signal.SIGKILL)

    assert [graph["id"] for graph in json.loads(cli("graphs", "--json").stdout)] == [old.id]
    assert list(home.glob("owners/*")) == []
    assert stored_files(home) == before
    with PregelClient() as client:
        assert client.run("inbound-count").to_dict() == INBOUND


@pytest.mark.parametrize("weighted", [False, True])
def test_repeats_that_overfill_memory_add_up_as_they_would_at_once(weighted, tmp_path):
    rows = [(0, number % 3, 1 / number if weighted else 1) for number in range(1, 60_000)]
    file = tmp_path / "hub.csv"
    file.write_text("".join(",".join(map(str, row[: 2 + weighted])) + "\n" for row in rows))
    sums = dict.fromkeys(range(3), 0.0)
    for _, target, weight in rows:
        sums[target] += weight
    with PregelClient(engine="inline", ingest_memory="100KB") as client:
        graph = client.ingest(file, repeats="sum")
        assert {edge.vertex: edge.weight for edge in client.neighbors(graph, 0)} == sums
