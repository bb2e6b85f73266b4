"""What a program prints in a worker, and why a worker died, both reach the user."""

import json

import networkx
import pytest

from pregel import JobFailed, PregelClient

pytestmark = [pytest.mark.usefixtures("ray_session"), pytest.mark.slow]

TALKATIVE = """
from pregel import VertexProgram

class Talkative(VertexProgram[int, int]):
    def compute(self, vertex, messages):
        print("compute", vertex.id, f"{vertex.id / 4}")
        vertex.finish()

    def coordinate(self, step):
        print("coordinate", step.superstep)

    def output(self, vertex):
        print("output", vertex.id)
        return vertex.value
"""

LAST_WORDS = """
import sys
from pregel import VertexProgram

class LastWords(VertexProgram[int, int]):
    def compute(self, vertex, messages):
        if vertex.id == 2:
            print("to errors", file=sys.stderr)
            print("to output")
            raise ValueError("no more")
        vertex.finish()
"""

DYING = """
import ctypes, os, signal
from dataclasses import dataclass
from pregel import VertexProgram

@dataclass(frozen=True)
class Dying(VertexProgram[int, int]):
    crash: bool

    def compute(self, vertex, messages):
        vertex.finish()

    def coordinate(self, step):
        if self.crash:
            ctypes.string_at(0)
        os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.fixture
def program(tmp_path):
    with PregelClient(engine="inline") as client:
        client.ingest(networkx.path_graph(3))

    def write(source):
        (tmp_path / "program.py").write_text(source)
        return tmp_path / "program.py"

    return write


@pytest.mark.parametrize(("engine", "workers"), [("ray", 1), ("ray", 2), ("inline", 1)])
def test_each_printed_line_shows_once_and_stays_out_of_json(program, cli, engine, workers):
    command = "run", program(TALKATIVE), "--engine", engine, "--workers", workers
    lines = ["compute 0 0.0", "compute 1 0.25", "compute 2 0.5", "coordinate 0"]
    lines += ["output 0", "output 1", "output 2"]
    plain, as_json = cli(*command), cli(*command, "--json")
    assert sorted(plain.stdout.partition("Talkative on")[0].splitlines()) == lines
    assert sorted(as_json.stderr.splitlines()) == lines
    assert json.loads(as_json.stdout)["compiled"]


def test_an_uncompiled_program_that_fails_is_heard_on_both_streams(program, cli):
    done = cli("run", program(LAST_WORDS), "--engine", "ray", "--workers", 2)
    assert (done.exit_code, done.stdout) == (1, "to output\n")
    assert "to errors\n" in done.stderr
    assert "no more" in done.stderr


@pytest.mark.parametrize(
    ("crash", "cause"),
    [(False, "was killed"), (True, r"crashed \(Segmentation fault\) .*program\.py.*line 15")],
)
def test_a_jobs_error_says_which_worker_died_and_why(program, crash, cause):
    with PregelClient(engine="ray", workers=1, max_recoveries=0) as client:
        with pytest.raises(JobFailed, match=cause):
            client.run(program(DYING), crash=crash)
        job = client.jobs()[0]
    assert f"worker {job.workers[0].pid} at 127.0.0.1 died" in job.error
