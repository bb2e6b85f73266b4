"""algorithms_0_1_0/ stands for users' programs. It copies that release's built-ins, and never changes."""

import importlib
import warnings
from dataclasses import dataclass

import pytest
from pregel.algorithms.bfs import BFS
from pregel.algorithms.sssp import SSSP

from pregel import PregelClient, PregelWarning
from tests.promises.answers import IN_FLIGHT, ROWS, read_graph

PROGRAMS = {
    "bfs": ("BFS", {"source": "A1"}),
    "clustering-coefficient": ("ClusteringCoefficient", {}),
    "connected-components": ("ConnectedComponents", {}),
    "inbound-count": ("InboundCount", {}),
    "k-core": ("KCore", {}),
    "label-propagation": ("LabelPropagation", {"iterations": 3}),
    "pagerank": ("PageRank", {"tolerance": 1e-13}),
    "sssp": ("SSSP", {"source": "A1"}),
    "strongly-connected-components": ("StronglyConnectedComponents", {}),
    "triangle-count": ("TriangleCount", {}),
}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with PregelClient(engine="inline", home=tmp_path_factory.mktemp("home")) as client:
        client.ingest(IN_FLIGHT / "towns.csv")
        yield client


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_released_program_compiles_without_a_warning_and_is_right(client, name):
    title, params = PROGRAMS[name]
    module = importlib.import_module(f"tests.promises.algorithms_0_1_0.{name.replace('-', '_')}")
    with warnings.catch_warnings(action="error", category=PregelWarning):
        result = client.run(getattr(module, title)(**params), workers=2)
    expected = ROWS[name](read_graph("towns"), **params)
    inexact = name in ("pagerank", "clustering-coefficient")
    assert result.to_dict() == (pytest.approx(expected, rel=1e-9) if inexact else expected)
    assert result.job.compiled


@pytest.mark.parametrize("base", [BFS, SSSP])
def test_a_subclass_of_a_search_still_reads_its_source_as_one_vertex(client, base):
    @dataclass(frozen=True)
    class Marked(base):
        order_by = "value"

        def output(self, vertex) -> bool:
            return vertex.id == self.source

    result = client.run(Marked("A1"))
    assert [key for key, marked in result.to_dict().items() if marked] == ["A1"]
    assert (result.job.params["source"], result.job.compiled) == ("A1", True)
