"""Ingests that lose a task or their process, or are told to stop."""

import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from benchmarks import dumps
from pregel import JobFailed, PregelClient, PregelError
from pregel.cluster import tasks
from pregel.ingest.mediawiki import mapper
from tests.interfaces import INBOUND, started, stored_files, until, write_dump


@pytest.fixture(scope="module")
def dump(tmp_path_factory):
    path = tmp_path_factory.mktemp("dump") / "large.xml"
    dumps.write_dump(path, 12)
    return path


def files_of(home, graph):
    return {file.name: file.read_bytes() for file in (home / "graphs" / graph.id).iterdir()}


def spilled(home):
    return list(home.glob("jobs/*/work/scratch/*.edges"))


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


@pytest.mark.slow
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
    assert list(home.glob("owners/*/")) == []
    for job in json.loads(cli("jobs", "--json").stdout):  # A killed ingest keeps its files, to be resumed.
        assert (sent, job["status"]) == (signal.SIGKILL, "interrupted")
        cli("cancel", job["id"])
    assert stored_files(home) == before
    with PregelClient() as client:
        assert client.run("inbound-count").to_dict() == INBOUND


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sent", "stage", "then"),
    [
        (signal.SIGKILL, "edges", "resume"),
        (signal.SIGTERM, "edges", "repeat"),
        (signal.SIGKILL, "out", "repeat"),
        (signal.SIGKILL, "edges", "touch"),
        (signal.SIGKILL, "edges", "lose"),
    ],
)
def test_an_interrupted_ingest_goes_on_where_it_stopped(
    sent, stage, then, dump, home, tmp_path, cli, monkeypatch
):
    for name, value in {"ENGINE": "inline", "INGEST_MEMORY": "1MB", "TEMP_DIR": tmp_path / "temp"}.items():
        monkeypatch.setenv(f"PREGEL_{name}", str(value))
    with started("ingest", dump) as process:
        until(lambda: len(list(tmp_path.glob(f"temp/*/*.{stage}"))) > 20)
        process.send_signal(sent)
        process.wait()
    read, map_split = [], mapper.map_split
    monkeypatch.setattr(
        mapper, "map_split", lambda split, *rest: read.append(split) or map_split(split, *rest)
    )
    (job,) = json.loads(cli("jobs", "--json").stdout)
    if then == "touch":
        dump.touch()
    elif then == "lose":
        min(tmp_path.glob("temp/*/*.keys"), key=lambda file: file.stat().st_mtime).write_bytes(b"")
    assert cli(*(("resume", job["id"]) if then == "resume" else ("ingest", dump))).exit_code == 0
    read_again = len(read)
    with PregelClient() as client:
        calm = client.ingest(dump, "calm")
        resumed, expected = files_of(home, client.graph("large")), files_of(home, calm)
        assert all(job.final for job in client.jobs())
    splits = len(read) - read_again
    assert {name for name in expected if resumed[name] != expected[name]} <= {"manifest.json"}
    assert read_again >= splits if then in ("touch", "lose") else read_again < splits - 5
    assert list(tmp_path.glob("temp/*")) == list(home.glob("jobs/*")) == []


def test_too_little_disk_is_found_before_any_page_is_read(dump, monkeypatch):
    usage = shutil.disk_usage(dump)._replace(free=300_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    monkeypatch.setattr(mapper, "map_split", None)
    with PregelClient(engine="inline") as client, pytest.raises(PregelError, match=r"needs about .*temp_dir"):
        client.ingest(dump)


OUT_OF_MEMORY = """
import sys, time
from pregel import PregelClient, PregelError
from pregel.ingest.mediawiki import dump

def hoard(*_, log=sys.argv[2]):  # A task's own sys.argv is that of Ray's worker.
    with open(log, "a") as attempts:
        print("attempt", file=attempts)
    held = [time.sleep(0.3) or b"x" * (1 << 29) for _ in range(12)]
    time.sleep(100)

dump._map = hoard
try:
    PregelClient(engine="ray").ingest(sys.argv[1])
except PregelError as error:
    print(error)
"""


@pytest.mark.slow
def test_a_task_that_ray_kills_for_its_memory_fails_the_ingest_with_advice(tmp_path):
    (tmp_path / "attempts").touch()
    memory = psutil.virtual_memory()
    threshold = (memory.total - memory.available + (2 << 30)) / memory.total
    command = [sys.executable, "-c", OUT_OF_MEMORY, write_dump(tmp_path / "wiki.xml"), tmp_path / "attempts"]
    said = subprocess.check_output(
        command, env=os.environ | {"RAY_memory_usage_threshold": str(threshold)}, text=True, timeout=90
    )
    assert "ran out of memory" in said
    assert "ingest_memory" in said
    assert (tmp_path / "attempts").read_text().count("attempt") == 1


@pytest.mark.slow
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
