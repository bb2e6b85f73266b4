"""Optional parameters are true and false as in Python, and a program that tests them is compiled."""

from dataclasses import dataclass

import networkx as nx
import pytest

from pregel import Messages, Vertex, VertexId, VertexProgram
from tests.engine.running import run, store

pytestmark = pytest.mark.slow


@dataclass(frozen=True)
class Choices(VertexProgram[float, float]):
    limit: int | None = None
    seeds: tuple[VertexId, ...] | None = None
    label: str | None = None

    def compute(self, vertex: Vertex[float, float], messages: Messages[float]) -> None:
        vertex.vote_to_halt()
        if not self.limit:
            vertex.value += 0.1
        if self.seeds:
            vertex.value += 0.2
        if self.label and vertex.id == 0:
            print(f"{self.label} {vertex.value}", self.limit)


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    return store(tmp_path_factory.mktemp("graph"), nx.DiGraph(["ab"]))


@pytest.mark.parametrize(
    ("params", "value", "printed"),
    [
        ({}, 0.1, ""),
        ({"limit": 0, "seeds": (), "label": ""}, 0.1, ""),
        ({"limit": 2, "seeds": ("b",)}, 0.2, ""),
        ({"seeds": ("b",), "label": "sum"}, 0.1 + 0.2, f"sum {0.1 + 0.2} None\n"),
    ],
)
def test_none_zero_and_empty_are_false(graph, capsys, params, value, printed):
    assert run(graph, Choices(**params)).rows == {"a": value, "b": value}
    assert capsys.readouterr().out == printed
