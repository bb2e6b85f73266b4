"""The process that runs a job on a private Ray is killed or interrupted."""

import os
import signal
import sys

import psutil
import pytest

from pregel import PregelClient
from tests.faults.snaring import SNARE, all_ending, assert_right, caught, family, random_matrix, running
from tests.interfaces import PREGEL, until

pytestmark = pytest.mark.slow

MATRIX = random_matrix(500)
ON_RAY = {"PREGEL_ENGINE": "ray", "PREGEL_WORKERS": "1", "PREGEL_CHECKPOINT_EVERY": "4"}
EMBEDDED = "import sys, pregel; pregel.PregelClient().run('snared', snare=sys.argv[1])"


@pytest.fixture
def client(monkeypatch):
    monkeypatch.setenv("PREGEL_ENGINE", "inline")
    monkeypatch.setenv("PREGEL_PROGRAM_DIR", str(SNARE))
    with PregelClient() as client:
        client.ingest(MATRIX, name="random")
        yield client


@pytest.fixture
def snare(tmp_path):
    (tmp_path / "snare").touch()
    return tmp_path / "snare"


def kill(process, client):
    job, members = caught(client), family(process)
    assert {"raylet", "gcs_server"} <= {member.name() for member in members}
    with all_ending(members):
        process.kill()
    assert client.job(job).status == "interrupted"
    return job


def test_a_killed_command_or_client_takes_its_ray_along_and_the_job_resumes(client, snare):
    with running(sys.executable, "-c", EMBEDDED, snare, env=ON_RAY) as process:
        job = kill(process, client)
    with running(PREGEL, "resume", job.id, env=ON_RAY) as process:
        kill(process, client)
    snare.unlink()
    with running(PREGEL, "resume", job.id, "--workers", 3) as process:
        assert process.wait() == 0, process.stderr.read()
    assert (client.job(job).resumed_from, len(client.job(job).workers)) == (4, 3)
    assert_right(client, job, MATRIX)


def test_a_killed_servers_job_goes_on_at_its_next_start_and_a_cancel_leaves_it_working(client, snare):
    with running(PREGEL, "serve", "--port", 0, env=ON_RAY) as server:
        with PregelClient(server.stderr.readline().split()[-1]) as remote:
            remote.submit("snared", snare=str(snare))
            with all_ending([psutil.Process(caught(client).workers[0].pid)]):
                assert remote.cancel(client.jobs()[0]).status == "cancelled"
            remote.submit("snared", snare=str(snare))
        job = kill(server, client)
    snare.unlink()
    with running(PREGEL, "serve", "--port", 0, env=ON_RAY | {"PREGEL_WORKERS": "2"}):
        until(lambda: client.job(job).final)
    assert (client.job(job).resumed_from, len(client.job(job).workers)) == (4, 2)
    assert_right(client, job, MATRIX)


@pytest.mark.parametrize("moment", ["in an endless loop", "while Ray starts"])
def test_ctrl_c_cancels_the_job_and_ends_its_ray(client, snare, moment):
    with running(PREGEL, "run", "snared", "-p", f"snare={snare}", env=ON_RAY) as process:
        until(lambda: family(process) and client.jobs())
        if moment == "in an endless loop":
            caught(client)
        with all_ending(family(process)):
            os.killpg(process.pid, signal.SIGINT)
            _, errors = process.communicate(timeout=30)
    assert (process.returncode, errors) == (130, "stopped by Ctrl-C\n")
    assert client.jobs()[0].status == "cancelled"
    assert client.run("snared").job.status == "succeeded"
