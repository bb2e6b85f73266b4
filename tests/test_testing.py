import subprocess
import sys
import tempfile
from dataclasses import dataclass

import networkx as nx
import pytest

import pregel
from pregel import JobFailed, VertexProgram

EDGES = [("a", "b"), ("b", "c"), ("a", "c")]


@dataclass(frozen=True)
class Scaled(VertexProgram[int, int]):
    factor: int = 1
    source: int = 1

    def compute(self, vertex, messages):
        vertex.value = self.factor * vertex.out_degree // self.source
        vertex.vote_to_halt()


def test_it_ignores_the_users_settings_and_leaves_nothing(home, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setenv("PREGEL_CONFIG", str(tmp_path / "missing.toml"))
    for name in ("URL", "RAY_ADDRESS", "STORAGE", "WORKERS"):
        monkeypatch.setenv(f"PREGEL_{name}", "::")
    monkeypatch.setenv("PREGEL_TEMP_DIR", str(tmp_path / "temporary"))
    assert pregel.testing.run(Scaled, EDGES) == dict(nx.DiGraph(EDGES).out_degree)
    with pytest.raises(JobFailed, match="ZeroDivisionError"):
        pregel.testing.run(Scaled(source=0), EDGES)
    assert not home.exists()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("compiled", [False, True])
def test_parameters_and_options(compiled):
    options = {"undirected": True, "ingest": {"vertices": {"vertex": ["a", "z"]}}, "workers": 2}
    found = pregel.testing.run(Scaled, EDGES, compiled, factor=6, params={"source": 2}, **options)
    assert found == {key: 3 * degree for key, degree in nx.Graph(EDGES).degree} | {"z": 0}


def test_it_is_loaded_on_first_use():
    code = "import sys, pregel; assert 'pregel.client' not in sys.modules; pregel.testing.run"
    subprocess.run([sys.executable, "-c", code], check=True)
