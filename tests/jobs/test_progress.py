"""Long jobs say how far they are."""

import time
from dataclasses import dataclass

import networkx as nx
import pytest

from pregel import PregelClient, VertexProgram
from pregel.engine.coordinator import long_supersteps
from pregel.jobs.attempt import Attempt


@dataclass(frozen=True)
class OneLongSuperstep(VertexProgram[int, int]):
    def compute(self, vertex, messages):
        time.sleep(0.01)
        vertex.vote_to_halt()


@pytest.fixture
def reports(monkeypatch):
    reported = []
    monkeypatch.setattr(Attempt, "progress", lambda _, *progress: reported.append(progress))
    return reported


@pytest.fixture
def client(home):
    with PregelClient(engine="inline", partitions=8) as client:
        client.ingest(nx.cycle_graph(100), "ring")
        yield client


@pytest.mark.filterwarnings("ignore:.*uncompiled")
@pytest.mark.parametrize("workers", [1, 2])
def test_a_long_superstep_tells_how_many_chunks_are_done(client, reports, monkeypatch, workers):
    monkeypatch.setattr(long_supersteps, "ASK_SECONDS", 0)
    client.run(OneLongSuperstep, workers=workers)
    assert {(stage, unit) for stage, _, _, unit in reports} == {("superstep 0", "chunks")}
    assert any(0 < done < total for _, done, total, _ in reports)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::pregel.PregelWarning")
@pytest.mark.parametrize("algorithm", ["pagerank", "label-propagation"])
def test_fixed_iterations_are_counted(client, reports, algorithm):
    client.run(algorithm, iterations=3)
    counted = {(done, total) for _, done, total, unit in reports if unit == "iterations"}
    assert counted == {(done, 3) for done in range(4)}
