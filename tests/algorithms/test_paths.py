import functools

import networkx as nx
import pytest
from hypothesis import given

from pregel import BadParameter
from tests.algorithms.graphs import cases, seeded
from tests.engine.running import run, store
from tests.promises.answers import with_smallest_parents

pytestmark = pytest.mark.slow

HOP = 2**-20  # far below any difference in weight, so hops only break ties


def shortest(graph, source, weight):
    """Each vertex's distance and parent: by weight, then by hops, then by the parent's key."""
    parents, lengths = nx.dijkstra_predecessor_and_distance(
        graph, source, weight=lambda *e: weight(e[2]) + HOP
    )
    rows = dict.fromkeys(graph, (None, None))
    return rows | {
        key: (length * 4 // 1 / 4, min(parents[key], default=None)) for key, length in lengths.items()
    }


@pytest.mark.parametrize("algorithm", ["bfs", "sssp"])
@seeded
@given(case=cases())
def test_distances_parents_and_paths_equal_networkx(tmp_path, algorithm, case):
    source, target = max(case.graph, key=case.graph.degree), list(case.graph)[-1]
    expected = shortest(case.graph, source, lambda edge: edge["weight"] if algorithm == "sssp" else 1)
    done = case.run(tmp_path, algorithm, source=source)
    settled = functools.partial(with_smallest_parents, case.graph) if algorithm == "bfs" else dict
    assert (settled(done.rows), done.outcome.summary) == (expected, {})
    assert list(done.rows) == sorted(
        expected, key=lambda key: (expected[key][0] is None, expected[key][0] or 0, key)
    )

    path = [target]
    while expected[path[0]][1] is not None:
        path.insert(0, expected[path[0]][1])
    done = case.run(tmp_path, algorithm, source=source, target=target)
    assert done.outcome.summary == {"path": path if path[0] == source else None}
    assert all(row in (expected[key], (None, None)) for key, row in settled(done.rows).items())


def test_a_negative_weight_is_refused_even_out_of_reach(tmp_path):
    graph = store(tmp_path, nx.DiGraph([(1, 2, {"weight": 1}), (3, 4, {"weight": -1})]))
    with pytest.raises(BadParameter, match="negative weight"):
        run(graph, "sssp", {"source": 1})


def test_the_command_prints_the_chain_of_articles_and_suggests_titles(cli, data, monkeypatch):
    monkeypatch.setenv("PREGEL_ENGINE", "inline")
    cli("ingest", data / "wiki/ltgwiki-pages-articles.xml.bz2")
    edges = (data / "wiki/ltgwiki-edges.tsv").read_text("utf-8").splitlines()
    expected = shortest(nx.DiGraph(line.split("\t") for line in edges), "Latgola", lambda _: 1)
    chain = [max(expected, key=lambda key: expected[key][0] or 0)]
    while chain[0] != "Latgola":
        chain.insert(0, expected[chain[0]][1])
    assert " -> ".join(chain) in cli("run", "bfs", "-p", "source=latgola", "-p", f"target={chain[-1]}").stdout
    assert "Latgola" in cli("run", "bfs", "-p", "source=Latgolla").stderr


@seeded
@given(cases(repeats=True))
def test_several_sources_in_any_direction_and_no_farther_than_asked(tmp_path, case):
    graph, sources = nx.MultiDiGraph(case.graph), list(case.graph)[:2]
    both = nx.MultiDiGraph(graph)
    both.add_edges_from(graph.reverse().edges(data=True))
    for direction, followed in ("out", graph), ("in", graph.reverse()), ("both", both):
        for algorithm, limit, weight in (
            ("bfs", "max_depth", lambda *_: 1),
            ("sssp", "max_distance", "weight"),
        ):
            rows = case.run(tmp_path, algorithm, source=sources, direction=direction, **{limit: 3}).rows
            expected = nx.multi_source_dijkstra_path_length(followed, sources, 3, weight)
            assert {key: row[0] for key, row in rows.items() if row[0] is not None} == expected
            if algorithm == "bfs" and expected[farthest := max(expected, key=expected.get)]:
                path = [farthest]
                while expected[path[0]]:
                    nearer = expected[path[0]] - 1
                    path.insert(0, min(key for key in followed.pred[path[0]] if expected.get(key) == nearer))
                done = case.run(tmp_path, algorithm, source=sources, direction=direction, target=farthest)
                assert done.outcome.summary == {"path": path}
            assert all(parent is None or followed.has_edge(parent, key) for key, (_, parent) in rows.items())
