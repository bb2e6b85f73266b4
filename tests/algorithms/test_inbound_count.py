import networkx as nx
import pyarrow as pa
import pytest
from hypothesis import given

from tests.algorithms.graphs import cases, seeded
from tests.engine.running import run, store


@pytest.mark.parametrize("weighted", [False, True])
@seeded
@given(case=cases())
def test_counts_equal_networkx(tmp_path, case, weighted):
    expected = dict(case.graph.to_directed().in_degree(weight="weight" if weighted else None))
    assert case.run(tmp_path, "inbound-count", weighted=weighted).rows == expected


def test_whole_counts_are_integers(tmp_path):
    graph = store(tmp_path, nx.DiGraph([(1, 2, {"weight": 0.5})]))
    assert run(graph, "inbound-count").table["inbound_count"].type == pa.int64()
    assert run(graph, "inbound-count", {"weighted": True}).table["inbound_count"].type == pa.float64()
