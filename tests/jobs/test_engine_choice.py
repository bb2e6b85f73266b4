"""`engine=auto`, and the option `threads` at each interface."""

import json
import subprocess
import sys

import pytest

from pregel import BadParameter, PregelClient, VertexProgram, cluster
from pregel.engine import coordinator
from pregel.jobs import engine_choice
from pregel.jobs.inputs import Inputs
from pregel.jobs.job_queue import JobQueue
from pregel.jobs.service import Service
from pregel.operations.models import Ingest, Run
from pregel.settings import load
from tests.interfaces import INBOUND, serving, write_dump

pytestmark = pytest.mark.slow

SMALL_JOBS = """
import json, sys, pregel

with pregel.PregelClient() as client:
    client.ingest(sys.argv[1])
    result = client.run("inbound-count", threads=2)
print(json.dumps([result.job.engine, result.to_dict(), "ray" in sys.modules]))
"""

WITH_ITS_OWN_THREADS = """
from dataclasses import dataclass
from pregel import VertexProgram

@dataclass(frozen=True)
class Loom(VertexProgram[int, int]):
    threads: int = 7

    def compute(self, vertex, messages):
        vertex.value = self.threads
        vertex.finish()
"""


@pytest.fixture
def dump(tmp_path):
    return write_dump(tmp_path / "wiki.xml")


@pytest.fixture
def chosen(dump, monkeypatch):
    """The engines of an ingest and of a run, which are submitted but never start."""
    with PregelClient(engine="inline") as client:
        client.ingest(dump)
    monkeypatch.setattr(JobQueue, "add", lambda *_: None)

    def submit(options=None, served=False, **settings):
        service = Service(load(import_dir=dump.parent, **settings), served)
        ingest = service.make_graph(Ingest(name="other"), Inputs([dump]))
        run = service.submit(Run(algorithm="inbound-count", **(options or {})))
        engines = service.jobs.get(ingest.id).engine, service.jobs.get(run.id).engine
        service.close()
        return engines

    return submit


def test_small_jobs_run_inline_and_never_import_ray(dump):
    output = subprocess.check_output([sys.executable, "-c", SMALL_JOBS, dump])
    assert json.loads(output) == ["inline", INBOUND, False]


def test_auto_is_ray_for_whoever_asks_for_workers_or_checkpoints_or_has_a_ray(chosen, monkeypatch):
    assert chosen() == chosen({"threads": 2, "max_supersteps": 3}, threads=2) == ("inline", "inline")
    for option in ("workers", "checkpoint_every", "checkpoint_seconds"):
        assert chosen({option: 1}) == ("inline", "ray")
        assert chosen(**{option: 1}) == ("ray", "ray")
    assert chosen(ray_address="auto") == chosen(engine="ray") == chosen(served=True) == ("ray", "ray")
    assert chosen({"workers": 2}, engine="inline") == ("inline", "inline")
    with monkeypatch.context() as patch:
        patch.setenv("PREGEL_CHECKPOINT_SECONDS", "30")
        assert chosen() == ("ray", "ray")
    monkeypatch.setattr(cluster, "ray_is_running", lambda: True)
    assert chosen() == ("ray", "ray")


def test_auto_finds_a_ray_that_is_running(ray_session, chosen):
    assert chosen() == ("ray", "ray")


@pytest.mark.parametrize(("excess", "engine"), [(0, "inline"), (1, "ray")])
def test_auto_is_ray_for_large_inputs(chosen, dump, monkeypatch, excess, engine):
    monkeypatch.setattr(engine_choice, "INLINE_INPUT_BYTES", dump.stat().st_size - excess)
    monkeypatch.setattr(engine_choice, "INLINE_GRAPH_SIZE", len(INBOUND) + sum(INBOUND.values()) - excess)
    assert chosen() == (engine, engine)


def test_threads_reach_the_engine_from_each_interface_and_never_a_parameter_of_that_name(
    dump, tmp_path, cli, monkeypatch
):
    (tmp_path / "loom.py").write_text(WITH_ITS_OWN_THREADS)
    monkeypatch.setenv("PREGEL_ENGINE", "inline")
    monkeypatch.setenv("PREGEL_PROGRAM_DIR", str(tmp_path))
    asked, run = [], coordinator.run
    monkeypatch.setattr(
        coordinator, "run", lambda plan, *rest: asked.append(plan.threads) or run(plan, *rest)
    )
    with serving() as url, PregelClient() as embedded, PregelClient(url) as remote:
        embedded.ingest(dump)
        for client in (embedded, remote):
            assert client.run("inbound-count", threads=3).job.params == {"weighted": False, "weight": None}
            with pytest.raises(BadParameter, match="threads is an option of every job, and also a parameter"):
                client.run("Loom", threads=5)
            assert client.run("Loom", params={"threads": 5000})["A"] == 5000
            assert asked[-2:] == [3, None]
            for wrong in (0, 5000, "many"):
                with pytest.raises(BadParameter, match="bad option threads"):
                    client.run("inbound-count", threads=wrong)
    assert json.loads(cli("run", "loom", "--threads", 2, "--json").stdout)["params"] == {"threads": 7}
    assert asked[-1] == 2


@pytest.mark.filterwarnings("ignore:Spelled runs uncompiled")
def test_a_program_that_runs_as_python_moves_to_ray_unless_its_graph_is_small(ray_session, dump, monkeypatch):
    class Spelled(VertexProgram[int, int]):
        def compute(self, vertex, messages):
            vertex.value = len(json.dumps(vertex.in_degree * "a")) - 2
            vertex.finish()

    monkeypatch.setattr(cluster, "ray_is_running", lambda: False)
    with PregelClient() as client:
        client.ingest(dump)
        assert client.run(Spelled).job.engine == "inline"
        monkeypatch.setattr(engine_choice, "SMALL_GRAPH_SIZE", 1)
        assert client.run("inbound-count").job.engine == "inline"
        result = client.run(Spelled)
        assert (result.job.engine, result.job.compiled, result.to_dict()) == ("ray", False, INBOUND)
