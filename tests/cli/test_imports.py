"""A small job's time goes to imports, so a command must leave out the large modules that it does not use."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

UNUSED = {"fastapi", "httpx", "networkx", "pandas", "pyarrow.acero", "pyarrow.dataset", "ray", "scipy.linalg"}
UNUSED |= {"prometheus_client", "rich.console"}
FOR_COMPILING = {"numba.np.arraymath"}
COMMAND = """
import atexit, sys
from pregel.cli import main
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
main()
"""
WITH_PANDAS = """
from pregel import VertexProgram

class Frames(VertexProgram[int, int]):
    def compute(self, vertex, messages):
        vertex.vote_to_halt()

    def coordinate(self, step):
        import pyarrow as pa

        step.summary["total"] = int(pa.table({"n": [40, 2]}).to_pandas()["n"].sum())
"""


def run(*arguments):
    """What a command prints, and the modules that it imported."""
    done = subprocess.run([sys.executable, "-c", COMMAND, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout, set(done.stderr.split())


def test_help_imports_nothing_numerical():
    assert not run("--help")[1] & {*UNUSED, "numba", "numpy", "pyarrow"}


def test_small_commands_import_only_what_they_use_once_their_code_is_cached(cli, tmp_path):
    (edges := tmp_path / "edges.csv").write_text("a,b\nb,c\nc,b\n")
    for command in (["ingest", edges, "--replace"], ["run", "pagerank"]):
        assert cli(*command, "--engine", "inline").exit_code == 0
        assert not (imported := run(*command)[1]) & (UNUSED | FOR_COMPILING)
    assert "pyarrow.parquet" not in imported


def test_a_program_can_use_pandas_although_the_command_kept_it_out(cli, tmp_path):
    (edges := tmp_path / "edges.csv").write_text("a,b\n")
    (program := tmp_path / "frames.py").write_text(WITH_PANDAS)
    cli("ingest", edges)
    assert '"total":42' in run("run", program, "--json")[0]
