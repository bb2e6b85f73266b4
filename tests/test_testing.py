import subprocess
import sys
import tempfile
from dataclasses import dataclass
from typing import NamedTuple

import networkx as nx
import pytest

import pregel
from pregel import JobFailed, PregelWarning, Table, VertexId, VertexProgram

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


class Link(NamedTuple):
    source: VertexId
    target: VertexId


class Links(VertexProgram[int, int]):
    links = Table(Link)

    def compute(self, vertex, messages):
        for edge in vertex.edges:
            self.links.add(Link(edge.source, edge.target))
        vertex.vote_to_halt()

    def coordinate(self, step):
        step.summary["last"] = step.superstep


def test_the_tables_and_the_summary_outlast_the_home():
    found = pregel.testing.run(Links, EDGES)
    assert sorted(tuple(row.values()) for row in found.tables["links"].to_pylist()) == sorted(EDGES)
    assert found.job.summary == {"last": 0}


class Restless(VertexProgram[int, int]):
    def compute(self, vertex, messages):
        vertex.value += 1


def test_a_program_that_never_halts_fails_unless_the_test_sets_a_limit(monkeypatch):
    monkeypatch.setattr(pregel.testing, "MAX_SUPERSTEPS", 5)
    with pytest.warns(PregelWarning), pytest.raises(JobFailed, match=r"after 5 supersteps: .* vote_to_halt"):
        pregel.testing.run(Restless, EDGES)
    with pytest.warns(PregelWarning):
        assert pregel.testing.run(Restless, EDGES, max_supersteps=7) == dict.fromkeys("abc", 7)


def test_it_is_loaded_on_first_use():
    code = "import sys, pregel; assert 'pregel.client' not in sys.modules; pregel.testing.run"
    subprocess.run([sys.executable, "-c", code], check=True)
