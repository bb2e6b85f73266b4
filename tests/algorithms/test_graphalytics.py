import json

import networkx as nx
import pytest

from tests.engine.running import run, store

NAMES = {
    "pr": "pagerank",
    "wcc": "connected-components",
    "cdlp": "label-propagation",
    "lcc": "clustering-coefficient",
}


@pytest.mark.parametrize("number", range(24))
def test_the_validation_cases_of_ldbc_graphalytics(tmp_path, data, number):
    case = json.loads((data / "graphs/graphalytics.json").read_text())[number]
    graph = nx.empty_graph(case["vertices"], nx.DiGraph if case["directed"] else nx.Graph)
    (graph.add_weighted_edges_from if len(case["edges"][0]) == 3 else graph.add_edges_from)(case["edges"])
    done = run(
        store(tmp_path, graph), NAMES.get(case["algorithm"], case["algorithm"]), case["params"], workers=2
    )
    found = dict(zip(done.table[0].to_pylist(), done.table[1].to_pylist(), strict=True))
    expected = {
        int(key): None if value in (2**63 - 1, "inf") else value for key, value in case["expected"].items()
    }
    assert found == {
        key: pytest.approx(value, rel=1e-4) if isinstance(value, float) else value
        for key, value in expected.items()
    }
