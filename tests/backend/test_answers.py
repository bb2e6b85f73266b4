"""Each function gives networkx's answer, of networkx's type, or raises networkx's exception."""

from collections import Counter

import networkx as nx
import pytest

from pregel.backend import extents
from pregel.backend.info import get_info
from tests.backend.samples import NETWORKX_3_7, assert_answers_as_networkx, assert_same, tangled

pytestmark = [pytest.mark.slow, pytest.mark.newest]

GRAPHS = {
    "undirected": tangled(nx.Graph, int),
    "directed": tangled(nx.DiGraph, float),
    "multi": tangled(nx.MultiGraph, int),
    "multidirected": tangled(nx.MultiDiGraph),
    "loopless": tangled(nx.Graph, float, loops=False, edges=40),
    "onward": tangled(nx.DiGraph, loops=False, edges=90),
    "measured": nx.Graph((a, b, {"weight": (a + b) % 7 / 10 + 0.1}) for a, b in nx.karate_club_graph().edges),
    "acyclic": nx.MultiDiGraph(
        edge for edge in tangled(nx.MultiDiGraph).edges() if str(edge[0]) < str(edge[1])
    ),
    "free": nx.Graph([("a", 7, {"weight": 0}), (7, -1, {"weight": 2})]),
    "connected": nx.karate_club_graph(),
    "strong": nx.DiGraph(
        (a, b, {"weight": a * b % 5}) for a in range(11) for b in {(a + 1) % 11, a * a % 11}
    ),
    "led": nx.DiGraph([("a", 7), (7, -1), (-1, 7)]),
    "tree": nx.balanced_tree(2, 3),
    "edgeless": nx.empty_graph(["a", 7]),
    "single": nx.empty_graph(["a"], nx.DiGraph),
    "null": nx.Graph(),
    "nulldirected": nx.DiGraph(),
}
EVERY_KIND = "undirected directed multi multidirected null"
SIMPLE = "undirected directed edgeless null"
UNDIRECTED = "undirected multi tree edgeless null"
DIRECTED = "directed acyclic single nulldirected"
W = {"weight": "weight"}

# Each has a function's name, the graphs to try, and the arguments.
CALLS = [
    ("pagerank", f"{EVERY_KIND} edgeless", {}),
    ("pagerank", "directed", {"alpha": 0.5, "weight": None, "personalization": {"a": 2, 7: 1, "nobody": 5}}),
    ("pagerank", "directed", {"nstart": {"a": 1, (1, 2): 3}, "tol": 1e-3}),
    ("pagerank", "directed", {"personalization": {"a": 0}}),
    ("hits", "undirected directed multidirected null", {}),
    ("eigenvector_centrality", SIMPLE, {"max_iter": 500}),
    ("eigenvector_centrality", "undirected", W),
    ("eigenvector_centrality", "undirected", {"max_iter": 2}),
    ("katz_centrality", SIMPLE, {}),
    ("katz_centrality", "directed", {"alpha": 0.05, "beta": 2, "normalized": False} | W),
    ("katz_centrality", "undirected", {"alpha": 0.5, "max_iter": 100}),
    ("betweenness_centrality", f"{EVERY_KIND} edgeless", {}),
    ("betweenness_centrality", "undirected directed multi", {"normalized": False, "endpoints": True} | W),
    ("betweenness_centrality", "undirected directed", {"k": 5, "seed": 3}),
    ("betweenness_centrality", "undirected edgeless", {"k": 1, "seed": 3}),
    ("betweenness_centrality", "undirected", {"k": 99}),
    ("closeness_centrality", f"{EVERY_KIND} single", {}),
    ("closeness_centrality", "directed multi", {"distance": "weight", "wf_improved": False}),
    ("closeness_centrality", "directed edgeless null", {"u": "a", "distance": "weight"}),
    ("harmonic_centrality", EVERY_KIND, {}),
    ("harmonic_centrality", "directed", {"nbunch": ["a", 7, 0], "sources": [-1, 7], "distance": "weight"}),
    ("harmonic_centrality", "directed", {"sources": []}),
    ("degree_centrality", f"{EVERY_KIND} single", {}),
    ("in_degree_centrality", "multidirected", {}),
    ("out_degree_centrality", "multidirected", {}),
    ("isolates", "undirected directed", {}),
    ("number_of_isolates", "undirected null", {}),
    ("connected_components", UNDIRECTED, {}),
    ("number_connected_components", "undirected null", {}),
    ("is_connected", "undirected tree null directed", {}),
    ("node_connected_component", "undirected null", {"n": "a"}),
    ("weakly_connected_components", DIRECTED, {}),
    ("number_weakly_connected_components", "directed", {}),
    ("is_weakly_connected", DIRECTED, {}),
    ("number_strongly_connected_components", DIRECTED, {}),
    ("is_strongly_connected", DIRECTED, {}),
    ("is_tree", UNDIRECTED, {}),
    ("is_forest", UNDIRECTED, {}),
    ("triangles", UNDIRECTED, {}),
    ("triangles", "undirected multi", {"nodes": (1, 2)}),
    ("clustering", UNDIRECTED, {}),
    ("clustering", "undirected", {"nodes": ["a", 7, "nobody"]}),
    ("clustering", "undirected", {"nodes": 12345}),
    ("average_clustering", "undirected tree null", {}),
    ("average_clustering", "undirected", {"count_zeros": False}),
    ("transitivity", UNDIRECTED, {}),
    ("clustering", "directed single multidirected", {}),
    ("clustering", "undirected directed strong edgeless", W),
    ("clustering", "directed", {"nodes": "a"} | W),
    ("average_clustering", "directed undirected", {"count_zeros": False} | W),
    ("transitivity", "directed strong led nulldirected", {}),
    ("core_number", "loopless undirected null onward directed", {}),
    ("k_core", "onward", {"k": 3}),
    ("k_shell", "onward", {}),
    ("k_crust", "onward", {}),
    ("k_core", "loopless", {}),
    ("k_shell", "loopless", {"k": 2}),
    ("k_crust", "loopless", {}),
    ("single_source_shortest_path_length", EVERY_KIND, {"source": "a"}),
    ("single_source_shortest_path_length", "directed", {"source": "a", "cutoff": 1.5}),
    ("single_source_shortest_path_length", "directed", {"source": "a", "cutoff": -1}),
    ("single_target_shortest_path_length", "directed null", {"target": "a", "cutoff": 2}),
    ("single_source_dijkstra_path_length", EVERY_KIND, {"source": "a"}),
    ("single_source_dijkstra_path_length", "multidirected", {"source": "a", "cutoff": 1.5}),
    ("multi_source_dijkstra_path_length", "undirected directed", {"sources": {"a", 7}, "cutoff": 3}),
    ("multi_source_dijkstra_path_length", "directed", {"sources": []}),
    ("multi_source_dijkstra_path_length", "free", {"sources": ["a"], "cutoff": -1}),
    ("single_source_bellman_ford_path_length", "directed null", {"source": "a"}),
    ("dijkstra_path_length", EVERY_KIND, {"source": "a", "target": 7}),
    ("dijkstra_path_length", "directed", {"source": "a", "target": "nobody"}),
    ("bellman_ford_path_length", "directed edgeless", {"source": "a", "target": 7}),
    ("shortest_path_length", "directed", {"target": "a"} | W),
    ("shortest_path_length", "directed edgeless single", {"source": "a", "target": 7}),
    ("shortest_path_length", "directed", {"source": "a", "method": "guessing"}),
    ("has_path", "directed edgeless single", {"source": "a", "target": 7}),
    ("descendants", "directed undirected null", {"source": "a"}),
    ("ancestors", "directed", {"source": "a"}),
    ("descendants_at_distance", "directed", {"source": "a", "distance": 2}),
    ("bfs_layers", "directed multi null", {"sources": ["a", 7]}),
    # These graphs have random floats as weights, or no cycle, so each shortest path is the only one.
    ("single_source_dijkstra_path", "directed loopless free null", {"source": "a"}),
    ("single_source_dijkstra_path", "free", {"source": -1}),
    ("single_source_dijkstra", "directed free null", {"source": "a", "cutoff": 2}),
    ("single_source_dijkstra", "directed free edgeless", {"source": "a", "target": 7}),
    ("single_source_shortest_path", "tree null", {"source": 3, "cutoff": 2.5}),
    ("dijkstra_path", "directed loopless edgeless single", {"source": "a", "target": 7}),
    ("dijkstra_path", "directed", {"source": "a", "target": "a"}),
    ("shortest_path", "tree edgeless", {"source": 7, "target": 12}),
    ("shortest_path", "directed null", {"target": "a"} | W),
    ("shortest_path", "directed single", {"source": "a", "target": 7} | W),
    ("shortest_path", "led", {"source": "a"}),
    ("eccentricity", "connected strong tree undirected led single", {}),
    ("eccentricity", "connected strong", {"v": [3, 1, "nobody"]} | W),
    ("eccentricity", "led", {"v": "a"}),
    ("diameter", "connected strong tree undirected led single", {}),
    ("diameter", "connected strong", W),
    ("radius", "connected strong tree led", {}),
    ("radius", "connected strong", W),
    ("eccentricity", "measured", W),
    ("diameter", "measured", W),
    ("radius", "measured", W),
    ("center", "connected strong tree undirected led single", {}),
    ("center", "connected strong measured", W),
    ("periphery", "connected strong tree undirected led single", {}),
    ("periphery", "connected strong measured", W),
    ("all_pairs_shortest_path_length", "strong null", {"cutoff": 2}),
    ("all_pairs_shortest_path", "led", {}),
    ("all_pairs_dijkstra_path_length", "strong", {"cutoff": 4}),
    ("all_pairs_dijkstra_path", "free", {}),
    ("all_pairs_dijkstra", "free", {}),
    ("shortest_path", "led", {}),
    ("shortest_path_length", "free", W),
    ("bfs_edges", f"{EVERY_KIND} single", {"source": "a"}),
    ("bfs_edges", "directed undirected", {"source": "a", "reverse": True, "depth_limit": 2}),
    ("bfs_tree", "directed edgeless null", {"source": "a"}),
    ("bfs_successors", "undirected edgeless", {"source": "a"}),
    ("degree_assortativity_coefficient", "undirected directed multi multidirected", {}),
    ("degree_pearson_correlation_coefficient", "directed multi", {"x": "in", "y": "out"}),
    ("overall_reciprocity", "directed multidirected undirected single", {}),
    ("reciprocity", "strong", {}),
    ("number_of_selfloops", "multi directed null", {}),
    ("average_shortest_path_length", "connected strong undirected led single null", {}),
    ("average_shortest_path_length", "connected", W),
    ("has_bridges", "loopless edgeless null directed", {}),
    ("k_truss", "connected loopless undirected edgeless null", {"k": 3}),
    ("k_truss", "connected loopless", {"k": 0}),
    ("k_truss", "connected", {"k": 5}),
    ("topological_generations", f"{DIRECTED} tree", {}),
    ("topological_sort", "acyclic", {}),
    ("has_cycle", "directed acyclic", {}),
    ("is_directed_acyclic_graph", f"{DIRECTED} tree", {}),
    ("minimum_spanning_edges", UNDIRECTED, {}),
    ("maximum_spanning_edges", "undirected multi", {"keys": False, "data": False}),
    ("minimum_spanning_tree", "undirected multi loopless", {}),
    ("maximum_spanning_tree", "undirected", {}),
    ("maximal_matching", "undirected tree edgeless null", {}),
]
# No test may skip in CI, so the arguments that a version of networkx lacks are left out of the list.
if NETWORKX_3_7:
    CALLS += [
        ("hits", "undirected directed multidirected", {"method": "svd"}),
        ("hits", "undirected directed multidirected", {"normalized": False, "tol": 1e-10}),
        ("hits", "tree", {"method": "power_iteration"}),  # It is bipartite, so the start decides the limit.
        ("closeness_centrality", "directed", {"sp": None}),
    ]
CHECKED_APART = {
    "articulation_points",
    "asyn_lpa_communities",
    "bridges",
    "condensation",
    "fast_label_propagation_communities",
    "is_partition",
    "label_propagation_communities",
    "modularity",
    "ego_graph",
    "simple_cycles",
    "strongly_connected_components",
    "louvain_communities",
    "leiden_communities",
}


@pytest.mark.parametrize(
    ("name", "graph", "arguments"),
    [(name, graph, arguments) for name, graphs, arguments in CALLS for graph in graphs.split()],
    ids=lambda value: value if isinstance(value, str) else "-".join(value),
)
def test_the_answer_is_that_of_networkx(name, graph, arguments):
    function = getattr(nx, name, None) or getattr(nx.dag, name)
    assert_answers_as_networkx(function, GRAPHS[graph], **arguments)


@pytest.mark.parametrize("name", ["eccentricity", "diameter", "radius", "center", "periphery"])
def test_extents_are_the_same_when_bounds_settle_most_nodes(monkeypatch, name):
    """That happens by itself only on a large graph."""
    monkeypatch.setattr(extents, "JOB_EDGES", 0)
    monkeypatch.setattr(extents, "MAX_SOURCES", 3)
    for _, graphs, arguments in (call for call in CALLS if call[0] == name):
        for graph in graphs.split():
            assert_answers_as_networkx(getattr(nx, name), GRAPHS[graph], **arguments)


@pytest.mark.parametrize("generation", [2, 3, 4])
def test_a_mean_of_whole_distances_is_rounded_only_once(generation):
    graph = nx.dorogovtsev_goltsev_mendes_graph(generation)
    assert nx.average_shortest_path_length(graph, backend="pregel") == nx.average_shortest_path_length(graph)


def test_every_function_is_described_and_tested():
    assert set(get_info()["functions"]) == {call[0] for call in CALLS} | CHECKED_APART


@pytest.mark.parametrize("arguments", [{}, {"nstart": {"a": 1}}], ids=["even", "nstart"])
def test_pagerank_runs_out_of_iterations_where_networkx_does(arguments):
    for max_iter in range(3, 9):
        assert_answers_as_networkx(nx.pagerank, GRAPHS["directed"], max_iter=max_iter, tol=2e-3, **arguments)


def test_strong_components_are_those_of_networkx_in_the_order_of_their_first_nodes():
    graph = GRAPHS["directed"]
    expected = sorted(
        nx.strongly_connected_components(graph), key=lambda own: min(map(list(graph).index, own))
    )
    assert list(nx.strongly_connected_components(graph, backend="pregel")) == expected


@pytest.mark.parametrize("graph", ["directed", "multidirected", "acyclic", "nulldirected"])
def test_a_condensation_is_that_of_networkx_for_the_same_order_of_components(graph):
    components = list(nx.strongly_connected_components(GRAPHS[graph], backend="pregel"))
    assert_same(nx.condensation(GRAPHS[graph], backend="pregel"), nx.condensation(GRAPHS[graph], components))


@pytest.mark.parametrize("graph", [*EVERY_KIND.split(), "edgeless", "strong"])
@pytest.mark.parametrize("arguments", [{}, {"weight": None, "resolution": 0.4}], ids="-".join)
def test_modularity_is_that_of_networkx(graph, arguments):
    nodes = list(GRAPHS[graph])
    parts = [set(nodes[:5]), nodes[5::2], (), frozenset(nodes[6::2])]
    assert_answers_as_networkx(nx.community.modularity, GRAPHS[graph], parts, **arguments)


@pytest.mark.parametrize(
    "parts",
    [[{"a"}, {7}], [{"a", 7}, {7}], [{"a", 7}, {"nobody"}], [["a", 7, 7, -1]], [{"a"}, {7, -1}]],
    ids=["one left out", "one in two parts", "a stranger", "one repeated", "whole"],
)
def test_only_a_partition_has_a_modularity(parts):
    for function in nx.community.is_partition, nx.community.modularity:
        assert_answers_as_networkx(function, GRAPHS["free"], parts)


@pytest.mark.parametrize("graph", ["loopless", "undirected", "tree", "connected", "null"])
def test_weak_points_are_those_of_networkx_in_any_order(graph):
    for function in nx.bridges, nx.articulation_points:
        ours, theirs = (function(GRAPHS[graph], backend=name) for name in ("pregel", "networkx"))
        assert Counter(ours) == Counter(theirs)


@pytest.mark.parametrize("graph", ["undirected", "directed", "edgeless", "null"])
@pytest.mark.parametrize("bound", [1, 2, 5])
def test_cycles_are_those_of_networkx_from_any_start(graph, bound):
    edge = tuple if GRAPHS[graph].is_directed() else frozenset

    def edge_sets(backend):
        cycles = nx.simple_cycles(GRAPHS[graph], bound, backend=backend)
        return Counter(frozenset(map(edge, nx.utils.pairwise(cycle, cyclic=True))) for cycle in cycles)

    assert edge_sets("pregel") == edge_sets("networkx")


@pytest.mark.parametrize("graph", ["directed", "multi", "multidirected"])
@pytest.mark.parametrize(
    "arguments",
    [{"radius": 1.5, "center": False}, {"undirected": True}, {"radius": 2.5, "distance": "weight"}],
    ids="-".join,
)
def test_an_ego_graph_is_that_of_networkx(graph, arguments):
    """networkx takes the order of a small subgraph's nodes from a set, so that is not compared."""
    ours, theirs = (
        nx.ego_graph(GRAPHS[graph], "a", backend=name, **arguments) for name in ("pregel", "networkx")
    )
    assert type(ours) is type(theirs)
    assert nx.utils.graphs_equal(ours, theirs)


@pytest.mark.parametrize("weight", [None, "weight"])
def test_of_equally_short_paths_any_may_be_given(weight):
    graph = GRAPHS["undirected"]
    paths = nx.shortest_path(graph, "a", weight=weight, backend="pregel")
    assert paths.keys() == nx.node_connected_component(graph, "a")
    assert all(path in nx.all_shortest_paths(graph, "a", node, weight) for node, path in paths.items())


@pytest.mark.parametrize("nodes", [[5, 0, 3, 1], [10**30, -4, 2, 9], [1.0, 2, True + 2, 0]], ids=str)
def test_integer_nodes_may_come_in_any_order_and_of_any_size(nodes):
    assert_answers_as_networkx(nx.degree_centrality, nx.star_graph(nodes))


def test_spanning_trees_take_negative_and_missing_weights():
    graph = nx.Graph(
        [(0, 1, {"cost": -2.5}), (1, 2), (2, 0, {"cost": 0}), (2, 3, {"cost": 7, "kind": "ferry"})]
    )
    assert_answers_as_networkx(nx.minimum_spanning_tree, graph, "cost")
