import networkx as nx
import pytest

from pregel.backend import converted, remembered
from pregel.backend.scratch import scratch_home


@pytest.fixture
def jobs(monkeypatch):
    """The algorithm of each job that has run."""
    ran, run_job = [], converted.run_job

    def counted(client, graph, algorithm, *more):
        ran.append(algorithm)
        return run_job(client, graph, algorithm, *more)

    monkeypatch.setattr(converted, "run_job", counted)
    return ran


def weighted(weights):
    return nx.Graph(
        (*ends, {"weight": weight}) for ends, weight in zip([(0, 1), (1, 2), (2, 0)], weights, strict=True)
    )


def test_graphs_of_one_shape_share_a_job_and_keep_their_own_nodes(jobs):
    for nodes in "abcd", [3, 2, 1, 0]:
        graph = nx.path_graph(nodes)
        found = nx.single_source_shortest_path_length(graph, nodes[1], backend="pregel")
        assert found == nx.single_source_shortest_path_length(graph, nodes[1])
    assert len(jobs) == 1


def test_another_source_weight_direction_or_node_gets_its_own_answer():
    with_isolate = weighted([1, 2, 9])
    with_isolate.add_node(3)
    one_way = nx.DiGraph([(0, 1, {"weight": 2}), (1, 2, {"weight": 3})])
    for graph in weighted([1, 2, 9]), weighted([1, 9, 2]), with_isolate, one_way, one_way.to_undirected():
        for source in graph:
            found = nx.single_source_dijkstra_path_length(graph, source, backend="pregel")
            assert found == nx.single_source_dijkstra_path_length(graph, source)


def test_only_the_most_recently_used_answers_are_kept(jobs, monkeypatch):
    monkeypatch.setattr(remembered, "MAX_ANSWERS", 2)
    graph = nx.path_graph(3)
    for source, expected_jobs in (0, 1), (1, 2), (0, 2), (2, 3), (0, 3), (1, 4):
        nx.single_source_shortest_path_length(graph, source, backend="pregel")
        assert len(jobs) == expected_jobs


def test_a_graph_past_the_limits_has_many_partitions_and_no_remembered_answers(jobs, monkeypatch):
    monkeypatch.setattr(converted, "TINY_GRAPH", 3)
    monkeypatch.setattr(converted, "SMALL_GRAPH", 3)
    graph = nx.path_graph(5)
    for _ in range(2):
        assert nx.descendants(graph, 0, backend="pregel") == {1, 2, 3, 4}
    assert len(jobs) == 2
    assert scratch_home(for_small_graphs=False).client.graph().partitions > 1
