"""A command finishes its work, whatever has become of its standard output and error."""

import os
import subprocess

import networkx
import pytest

from pregel import PregelClient
from tests.interfaces import PREGEL

pytestmark = pytest.mark.slow

# It prints more than a stream buffers, and draws a warning.
TALKER = """
from pregel import VertexProgram

class Talker(VertexProgram[int, int]):
    orderby = "value"

    def compute(self, vertex, messages):
        vertex.value = vertex.id
        vertex.vote_to_halt()

    def coordinate(self, step):
        print("x" * 100_000)
"""


def run(tmp_path, redirection, **streams):
    with PregelClient(engine="inline", partitions=1) as client:
        client.ingest(networkx.path_graph(3))
    (tmp_path / "talker.py").write_text(TALKER)
    command = ["sh", "-c", f'exec "$0" run talker.py -o rows.csv {redirection}', PREGEL]
    done = subprocess.run(command, cwd=tmp_path, text=True, **streams)
    assert (tmp_path / "rows.csv").read_text().replace('"', "") == "vertex,value\n0,0\n1,1\n2,2\n"
    return done


@pytest.mark.parametrize("redirection", ["2>&1", ">&- 2>&-"], ids=["the reader has left", "closed"])
def test_the_job_runs_and_the_file_is_written(tmp_path, redirection):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "w") as pipe:
        assert run(tmp_path, redirection, stdout=pipe).returncode == 0


@pytest.mark.skipif(not os.access("/dev/full", os.W_OK), reason="needs /dev/full")
def test_output_that_is_lost_on_a_full_disk_is_an_error(tmp_path):
    done = run(tmp_path, ">/dev/full", stderr=subprocess.PIPE)
    assert done.returncode == 1
    assert done.stderr.endswith("error: cannot write to standard output: No space left on device\n")
