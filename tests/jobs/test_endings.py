"""What a job leaves behind when it is cancelled, fails, or is cut short by the end of its script."""

import gc
import subprocess
import sys
import weakref

import pytest

from pregel import JobFailed, PregelClient
from pregel.engine.worker.job import WorkerJob
from tests.interfaces import ENDLESS, PROGRAMS, under_way, until

pytestmark = pytest.mark.slow

EXIT_WHILE_COMPILING = """
import gc, sys, time
from pregel import PregelClient

client = PregelClient(engine="inline")
client.submit("pagerank")

def callers(frame):
    return {frame.f_code.co_name, *callers(frame.f_back)} if frame else set()

while not any({"kernel", "_optimise"} <= callers(top) for top in sys._current_frames().values()):
    time.sleep(0.001)
gc.freeze()  # The exit is then quick enough to end while LLVM is still at work.
sys.exit(3)
"""

STOP_DURING_INGEST = """
import os, sys, time
from pregel import PregelClient
from pregel.jobs.graph_work import GraphWork

def never_finish(work, run):
    while True:
        run.check()
        time.sleep(0.01)

GraphWork.perform = never_finish

def stop(job):
    if sys.argv[1] == "killed":
        os._exit(0)
    sys.exit(0)

PregelClient(engine="inline", progress=stop).ingest([("a", "b"), ("b", "c")], "chain", vertices=sys.argv[2])
"""


@pytest.fixture
def client():
    with PregelClient(engine="inline", program_dir=PROGRAMS, threads=3) as client:
        yield client


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("ending", ["cancelled", "failed"])
def test_an_inline_job_frees_its_memory_and_threads_without_a_collection(
    client, monkeypatch, ending, workers
):
    held, load = [], WorkerJob.__init__

    def watched(job, *arguments):
        load(job, *arguments)
        held.extend(map(weakref.ref, (job.pool, job._job_state.states)))

    client.ingest([(1, 2), (2, 3)])
    client.run("tally")  # A compilation leaves garbage of numba's, which refers to its caller's frames.
    monkeypatch.setattr(WorkerJob, "__init__", watched)
    gc.disable()
    try:
        if ending == "cancelled":
            client.submit("tally", workers=workers, **ENDLESS)
            client.cancel(under_way(client))
        else:
            with pytest.raises(JobFailed, match="asked to fail"):
                client.run("tally", workers=workers, fail_at=1)
        until(lambda: held and all(each() is None for each in held), seconds=10)
    finally:
        gc.enable()


def test_a_script_that_exits_while_its_job_compiles_ends_cleanly(client, monkeypatch, tmp_path):
    client.ingest([(1, 2), (2, 3)])
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cold"))
    done = subprocess.run([sys.executable, "-c", EXIT_WHILE_COMPILING], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (3, "")


@pytest.mark.parametrize("how", ["killed", "closed"])
def test_an_interrupted_ingest_of_a_table_in_memory_resumes(client, tmp_path, how):
    (vertices := tmp_path / "vertices.csv").write_text("vertex,size\na,1\nb,2\nc,3\n")
    subprocess.run([sys.executable, "-c", STOP_DURING_INGEST, how, vertices], check=True)
    (job,) = client.jobs()
    assert job.status == "interrupted"
    assert client.wait(client.resume(job)).status == "succeeded"
    assert sorted(client.to_networkx("chain").edges) == [("a", "b"), ("b", "c")]
    assert client.vertices("chain")["size"].to_pylist() == [1, 2, 3]
