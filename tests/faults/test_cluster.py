"""Three real nodes, which cannot see one folder that this process sees. The last test kills a node."""

import collections
import json
import re
import socket
import subprocess
import sys
from pathlib import Path

import networkx
import psutil
import pytest

from pregel import PregelClient
from tests.faults.snaring import SNARE, all_ending, assert_right, caught, family, random_matrix, running
from tests.interfaces import INBOUND, PREGEL, until, write_dump

pytestmark = pytest.mark.slow

MATRIX = random_matrix(60_000)

WATCHED_INGEST = """
import sys, ray, pregel
from pregel.cluster import tasks

def noting_the_node(function, task, attempt=tasks._attempt, log=sys.argv[2]):
    with open(log, "a") as file:
        print(function.__name__, ray.get_runtime_context().get_node_id(), file=file)
    return attempt(function, task)

tasks._attempt = noting_the_node
pregel.PregelClient().ingest(sys.argv[1])
"""

WITH_A_NEIGHBOUR = """
from arithmetic import tripled
from pregel import VertexProgram

class Triple(VertexProgram[int, int]):
    def compute(self, vertex, messages):
        vertex.value = tripled(vertex.in_degree)
        vertex.vote_to_halt()
"""

ON_THE_CALLERS_RAY = """
import os, sys, ray, pregel

ray.init(address=os.environ.pop("PREGEL_RAY_ADDRESS"), log_to_driver=False)
with pregel.PregelClient() as client:
    print(client.run("snared").job.id, flush=True)
sys.stdin.readline()
print(ray.get(ray.remote(lambda: 6 * 7).remote()))
"""


class Nodes:
    def __init__(self, process, unseen):
        self._process, self.unseen = process, unseen
        env, folder = json.loads(process.stdout.readline() or pytest.fail(process.stderr.read()))
        self.env = env | {"PREGEL_ENGINE": "ray"}
        self.logs = Path(folder, "session_latest", "logs")

    def order(self, line):
        print(line, file=self._process.stdin, flush=True)
        return float(self._process.stdout.readline())

    def pregel(self, *arguments, **env):
        with running(PREGEL, *arguments, env=self.env | env) as process:
            output, errors = process.communicate(timeout=100)
        return subprocess.CompletedProcess(arguments, process.returncode, output, errors)


@pytest.fixture(scope="module")
def nodes(tmp_path_factory):
    unseen = tmp_path_factory.mktemp("unseen")
    hiding = ["unshare", "--map-root-user", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"']
    if sys.platform != "linux" or subprocess.run([*hiding, unseen, "true"]).returncode:
        pytest.skip("this system gives no private mount namespace")
    with running(*hiding, unseen, sys.executable, Path(__file__).with_name("three_nodes.py")) as process:
        yield Nodes(process, unseen)
        with all_ending(family(process), patience=0):
            process.communicate(timeout=30)


@pytest.fixture
def client(monkeypatch):
    monkeypatch.setenv("PREGEL_ENGINE", "inline")
    monkeypatch.setenv("PREGEL_PROGRAM_DIR", str(SNARE))
    with PregelClient() as client:
        client.ingest(MATRIX, name="random")
        yield client


def assert_refused(done, cause):
    assert done.returncode in (1, 2)
    assert cause in done.stderr
    assert "Traceback" not in done.stderr


def test_ingest_spreads_over_the_nodes(nodes, client, tmp_path):
    dump, log = write_dump(tmp_path / "wiki.xml"), tmp_path / "tasks"
    with running(sys.executable, "-c", WATCHED_INGEST, dump, log, env=nodes.env) as process:
        assert process.wait() == 0, process.stderr.read()
    stages = collections.defaultdict(list)
    for stage, node in map(str.split, log.read_text().splitlines()):
        stages[stage].append(node)
    wide = [used for used in stages.values() if len(used) >= 3]
    assert len(wide) > 1
    assert all(len(set(used)) == 3 for used in wide), stages
    assert client.run("inbound-count").to_dict() == INBOUND


def test_each_node_has_a_worker_and_messages_cross_between_object_stores(nodes, client):
    done = nodes.pregel("run", "connected-components", "--json")
    assert done.returncode == 0, done.stderr
    result = client.result(client.jobs()[0])
    assert list(collections.Counter(worker.node for worker in result.job.workers).values()) == [1, 1, 1]
    components = networkx.connected_components(networkx.from_scipy_sparse_array(MATRIX))
    assert result.to_dict() == {key: least for keys in components for least in [min(keys)] for key in keys}
    state = nodes.logs / "debug_state.txt"  # the nodes take turns to write it
    until(lambda: re.search(r"num chunks received total: [1-9]", state.read_text()), 10)


def test_a_program_and_its_neighbour_reach_nodes_that_cannot_see_them(nodes, client):
    (nodes.unseen / "arithmetic.py").write_text("def tripled(number):\n    return 3 * number\n")
    (nodes.unseen / "triple.py").write_text(WITH_A_NEIGHBOUR)
    done = nodes.pregel("run", nodes.unseen / "triple.py")
    assert done.returncode == 0, done.stderr
    result = client.result(client.jobs()[0])
    assert result.job.compiled
    assert result.to_dict() == dict(enumerate(3 * MATRIX.sum(axis=0)))


def test_an_input_or_a_home_that_nodes_cannot_see_is_named(nodes, monkeypatch):
    dump, home = write_dump(nodes.unseen / "wiki.xml"), nodes.unseen / "home"
    assert_refused(nodes.pregel("ingest", dump), f"cannot see {dump}")
    monkeypatch.setenv("PREGEL_HOME", str(home))
    monkeypatch.setenv("PREGEL_ENGINE", "inline")
    with PregelClient() as client:
        client.ingest(dump)
    assert_refused(nodes.pregel("run", "inbound-count", "--workers", 1), f"cannot see {home}")


def test_what_the_cluster_cannot_give_is_refused(nodes, client):
    assert_refused(nodes.pregel("run", "snared", "--workers", 1000), "1000 workers are more than")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        done = nodes.pregel("run", "snared", PREGEL_RAY_ADDRESS=address)
    assert_refused(done, f"cannot join Ray at {address}")
    nodes.order("take")
    try:
        assert_refused(nodes.pregel("run", "snared", PREGEL_PLACEMENT_SECONDS="0.5"), "no free CPU")
    finally:
        nodes.order("give")


def test_a_client_gives_back_what_it_took_of_the_callers_ray(nodes, client):
    with running(sys.executable, "-c", ON_THE_CALLERS_RAY, env=nodes.env) as process:
        job = client.job(process.stdout.readline().strip())
        assert len(job.workers) == 3
        until(lambda: not any(psutil.pid_exists(worker.pid) for worker in job.workers), 15)
        until(lambda: nodes.order("free") == 3, 15)
        assert process.communicate("\n")[0] == "42\n"


def test_a_job_outlives_its_coordinator_and_then_a_node(nodes, client, tmp_path):
    (snare := tmp_path / "snare").touch()
    run = "run", "snared", "-p", f"snare={snare}", "--checkpoint-every", 4, "--workers", 2
    with running(PREGEL, *run, env=nodes.env) as process:
        job = caught(client)
        with all_ending([psutil.Process(worker.pid) for worker in job.workers], patience=30):
            process.kill()
    until(lambda: nodes.order("free") == 3, 15)
    assert client.job(job).status == "interrupted"

    with running(PREGEL, "resume", job.id, "--workers", 3, env=nodes.env) as process:
        caught(client)
        snare.unlink()
        nodes.order("kill")
        assert process.wait(100) == 0, process.stderr.read()
    job = client.job(job)
    assert job.recoveries >= 1
    assert (job.resumed_from, len({worker.node for worker in job.workers})) == (4, 2)
    assert_right(client, job, MATRIX)
