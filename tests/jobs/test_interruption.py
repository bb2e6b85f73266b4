"""Jobs whose process ends, and processes that share a home."""

import json
import re
import signal
import sqlite3
import subprocess
import sys
import time

import psutil
import pytest

import pregel
from pregel import PregelClient
from pregel.jobs import job_queue
from tests.interfaces import ENDLESS, INBOUND, PROGRAMS, serving, started, under_way, until, write_dump

pytestmark = pytest.mark.slow

SLOW = {"rounds": 150, "pause": 0.02, "checkpoint_every": 1000}
RUN_SLOW = ("run", "tally", "-p", "rounds=40", "-p", "pause=0.03")
RUN_ENDLESS = ("run", "tally", "-p", "rounds=1000000000", "-p", "pause=0.01")
DIE_ON_PUBLISHING = """
import signal
from pregel import PregelClient, storage

def publish_and_die(draft, folder, publish=storage.publish):
    publish(draft, folder)
    if folder.parent.name == "checkpoints":
        signal.raise_signal(signal.SIGKILL)

storage.sealed.publish = publish_and_die
PregelClient().run("tally", rounds=10, checkpoint_every=6)
"""


@pytest.fixture
def client(monkeypatch, tmp_path):
    monkeypatch.setenv("PREGEL_ENGINE", "inline")
    monkeypatch.setenv("PREGEL_PROGRAM_DIR", str(PROGRAMS))
    with PregelClient() as client:
        client.ingest(write_dump(tmp_path / "wiki.xml"))
        yield client


def heard(result):
    return {key: row.heard / result.job.params["rounds"] for key, row in result.items()}


def test_a_killed_commands_job_resumes_from_its_checkpoint(client, home):
    with started(*RUN_SLOW, "--checkpoint-every", 2, "--workers", 1) as process:
        job = under_way(client, 5)
        with pytest.raises(pregel.Conflict, match="running"):
            client.resume(job)
        process.kill()
    assert client.job(job).status == "interrupted"
    assert [folder.name for folder in (home / "owners").glob("*/")] == [client._service._home.owner]
    with pytest.raises(pregel.JobFailed, match=r"client\.resume"):
        client.result(job)
    result = client.result(client.resume(job, workers=2))
    assert heard(result) == INBOUND
    assert result.job.resumed_from >= 2
    assert len(result.job.workers) == 2
    steps = client.supersteps(job)
    assert [step.superstep for step in steps] == list(range(41))
    assert [step.superstep for step in steps if step.resumed] == [result.job.resumed_from]


def test_a_kill_just_after_a_checkpoint_leaves_no_gap_in_the_supersteps(client):
    assert (
        subprocess.run([sys.executable, "-c", DIE_ON_PUBLISHING], check=False).returncode == -signal.SIGKILL
    )
    (job,) = client.jobs()
    result = client.result(client.resume(job))
    assert (heard(result), result.job.resumed_from) == (INBOUND, 6)
    assert [step.superstep for step in client.supersteps(job)] == list(range(11))


def test_a_stopped_server_checkpoints_and_the_next_one_finishes_its_queue(client, monkeypatch):
    monkeypatch.setenv("PREGEL_MAX_RUNNING", "1")
    with started("serve", "--port", 0) as server:
        url = server.stderr.readline().split()[-1]
        with PregelClient(url) as remote:
            first = remote.submit("tally", **SLOW)
            under_way(remote)
            second = remote.submit("inbound-count")
        server.terminate()
        assert server.wait() == 0
        events = re.findall(r"job (\w+) (\w+)", server.stderr.read())
    told = {job.id: [event for id, event in events if id == job.id] for job in (first, second)}
    assert told[first.id] == ["queued", "running", "checkpointed", "interrupted"]
    assert told[second.id] == ["queued", "interrupted"]
    assert [job.status for job in client.jobs()] == ["interrupted", "interrupted"]
    with serving() as url, PregelClient(url) as remote:
        assert heard(remote.result(first)) == INBOUND
        assert remote.job(first).resumed_from >= 2
        assert remote.result(second).to_dict() == INBOUND


def test_a_server_leaves_a_users_own_code_and_changed_code_is_not_resumed(client, tmp_path):
    source = (PROGRAMS / "tally.py").read_text()
    (program := tmp_path / "mine.py").write_text(source)
    with PregelClient() as closing:
        job = closing.submit(program, **ENDLESS)
    with serving() as url, PregelClient(url) as remote, pytest.raises(pregel.Forbidden):
        remote.resume(job)
    program.write_text(source.replace("send_to_neighbors(1)", "send_to_neighbors(2)"))
    with pytest.raises(pregel.Conflict, match="changed"):
        client.resume(job)
    assert client.job(job).status == "interrupted"
    assert client.cancel(job).status == "cancelled"


def test_another_process_can_cancel(client):
    with started(*RUN_ENDLESS, "--json") as process:
        client.cancel(under_way(client))
        output, errors = process.communicate()
    assert (process.returncode, json.loads(output)["status"]) == (1, "cancelled")
    assert "cancelled" in errors


@pytest.mark.parametrize(
    ("number", "said", "status"),
    [(signal.SIGINT, "stopped by Ctrl-C\n", "cancelled"), (signal.SIGTERM, "", "interrupted")],
)
def test_a_signal_ends_the_job_and_leaves_no_process_of_its_ray(client, number, said, status):
    with started(*RUN_ENDLESS, "--engine", "ray", "--workers", 1) as process:
        job = under_way(client)
        family = psutil.Process(process.pid).children(recursive=True)
        assert job.workers[0].pid in [member.pid for member in family]
        process.send_signal(number)
        _, errors = process.communicate()
    assert (process.returncode, errors) == (128 + number, said)
    assert client.job(job).status == status
    until(lambda: not any(map(is_alive, family)), seconds=10)


def test_a_stopped_command_checkpoints_a_job_in_its_own_thread(client):
    with started(*RUN_SLOW, "--no-compiled") as process:
        job = under_way(client, 2)
        process.terminate()
        assert (process.wait(), process.stderr.read()) == (128 + signal.SIGTERM, "")
    job = client.job(job)
    assert (job.status, job.error) == ("interrupted", None)
    result = client.result(client.resume(job))
    assert (heard(result), result.job.resumed_from) == (INBOUND, job.supersteps)


def test_a_job_in_the_calling_thread_that_reaches_no_barrier_in_time_is_interrupted_too(client, monkeypatch):
    class Stuck(pregel.VertexProgram[int, int]):
        def compute(self, vertex, messages):
            signal.raise_signal(signal.SIGTERM)
            time.sleep(600)

    monkeypatch.setattr(job_queue, "SUSPEND_SECONDS", 0.05)
    earlier = signal.signal(signal.SIGTERM, lambda *_: sys.exit("stopped"))
    try:
        with pytest.raises(SystemExit, match="stopped"):
            client.run(Stuck, compiled=False)
    finally:
        signal.signal(signal.SIGTERM, earlier)
    assert client.jobs()[0].status == "interrupted"


def test_a_command_that_is_stopped_while_it_compiles_ends_cleanly(client, monkeypatch, tmp_path):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cold"))
    with started("run", "pagerank") as process:
        until(lambda: any((tmp_path / "cold").rglob("*.*")))
        process.terminate()
        assert (process.wait(), process.stderr.read()) == (128 + signal.SIGTERM, "")


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_leftovers_are_cleared_and_the_users_own_files_are_not(client, home):
    leftovers = [home / kind / "0123456789ab" / "draft" for kind in ("graphs", "jobs", "owners")]
    for folder in (*leftovers, home / "graphs" / "mine"):
        folder.mkdir(parents=True)
    with PregelClient() as later:
        assert later.run("inbound-count").to_dict() == INBOUND
    assert not any(folder.parent.exists() for folder in leftovers)
    assert (home / "graphs" / "mine").exists()


def test_a_long_jobs_supersteps_are_thinned(client):
    job = client.run("tally", rounds=2501).job
    numbers = [step.superstep for step in client.supersteps(job)]
    assert numbers == [*range(1000), *range(1000, 2000, 2), *range(2000, 2501, 4), 2501]


def test_records_that_are_damaged_or_newer_are_refused(home):
    home.mkdir()
    connection = sqlite3.connect(home / "pregel.db")
    connection.execute("PRAGMA user_version = 99")
    connection.close()
    with PregelClient() as client, pytest.raises(pregel.DamagedData, match="upgrade"):
        client.jobs()
    (home / "pregel.db").write_bytes(b"not a database" * 100)
    with PregelClient() as client, pytest.raises(pregel.DamagedData, match="damaged"):
        client.jobs()
