"""A declined call names the argument that was the cause, and networkx can still answer it."""

import ast
import inspect
import itertools
import traceback
from fractions import Fraction
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

from pregel import PregelClient, backend
from pregel.backend.dispatch import FUNCTIONS
from pregel.backend.interface import interface
from tests.backend.samples import NETWORKX_3_7, assert_same, outcome, tangled

pytestmark = [pytest.mark.slow, pytest.mark.newest]


class Complement(nx.Graph):
    def __getitem__(self, node):
        return {other: {} for other in self if other not in self._adj[node]}


def weighing(*weights):
    return nx.Graph((at, at + 1, {"weight": weight}) for at, weight in enumerate(weights))


ON_ANY_GRAPH = [
    ("dangling", nx.pagerank, weighing(1), {"dangling": {0: 1}}),
    ("personalization", nx.pagerank, weighing(1), {"personalization": {0: -1, 1: 3}}),
    ("nstart", nx.pagerank, weighing(1), {"nstart": {0: -1, 1: 3}}),
    ("alpha", nx.pagerank, weighing(1), {"alpha": 1.5}),
    ("weight", nx.pagerank, weighing(3, -1, 3), {}),
    ("G", nx.hits, weighing(3, 0, 1, 2), {"max_iter": 100}),
    ("max_iter", nx.hits, weighing(3, 1), {"max_iter": 50}),
    ("beta", nx.katz_centrality, weighing(1), {"beta": {0: 1, 1: 2}}),
    ("weight", nx.betweenness_centrality, weighing(1, 0), {"weight": "weight"}),
    ("distance", nx.closeness_centrality, weighing(1, 0), {"distance": "weight"}),
    ("distance", nx.closeness_centrality, weighing(1), {"distance": lambda *_: 5}),
    ("weight", nx.dijkstra_path_length, weighing(1), {"source": 0, "target": 1, "weight": lambda *_: 5}),
    ("target", nx.dijkstra_path, weighing(1), {"source": 0, "target": None}),
    ("cutoff", nx.single_source_shortest_path_length, weighing(1), {"source": 0, "cutoff": np.nan}),
    ("weight", nx.all_pairs_dijkstra_path, weighing(-1), {}),
    ("weight", nx.clustering, weighing(1, -1), {"weight": "weight"}),
    ("algorithm", nx.minimum_spanning_tree, weighing(1), {"algorithm": "prim"}),
    ("G", nx.bridges, nx.MultiGraph([(0, 1), (0, 1)]), {}),
    ("length_bound", nx.simple_cycles, weighing(1), {}),
    ("core_number", nx.k_core, weighing(1), {"core_number": {0: 1, 1: 0}}),
    ("method", nx.average_shortest_path_length, weighing(1), {"method": "floyd-warshall"}),
    ("undirected", nx.ego_graph, nx.DiGraph([(0, 1)]), {"n": 1, "undirected": True, "distance": "weight"}),
    ("sort_neighbors", nx.bfs_tree, weighing(1), {"source": 0, "sort_neighbors": sorted}),
    ("nodes", nx.degree_assortativity_coefficient, weighing(1, 1, 1), {"nodes": [0, 1, 2]}),
    ("G", nx.community.asyn_lpa_communities, nx.DiGraph([(0, 1)]), {"seed": 1}),
    ("max_level", nx.community.louvain_communities, weighing(1), {"max_level": 1}),
]
if NETWORKX_3_7:
    ON_ANY_GRAPH += [
        ("sp", nx.closeness_centrality, weighing(1), {"sp": {0: {0: 0, 1: 4}, 1: {0: 4, 1: 0}}}),
        ("method", nx.hits, weighing(1), {"method": "guessing"}),
        ("metric", nx.community.leiden_communities, weighing(1), {"metric": "guessing"}),
        ("theta", nx.community.leiden_communities, weighing(1), {"theta": 5, "resolution": 0.1, "seed": 1}),
    ]
AWKWARD_WEIGHTS = [
    (1, None),
    (2, 0.5),
    (Fraction(1, 3),),
    (np.float32(0.1),),
    (2**52 + 1, 2**52 + 2),
    (10**400,),
]
IN_MEMORY = [
    (
        "alpha",
        nx.katz_centrality,
        nx.DiGraph([(0, 1, {"weight": 1e300})]),
        {"alpha": 1e10, "weight": "weight", "max_iter": 5},
    ),
    ("weight", nx.pagerank, weighing("1", "2"), {}),
    ("weight", nx.minimum_spanning_tree, weighing(1.0, np.nan), {}),
    ("G", nx.triangles, Complement([(0, 1), (1, 2)]), {}),
    ("G", nx.k_core, nx.Graph(), {}),
    *(
        ("weight", nx.single_source_dijkstra_path_length, weighing(*own), {"source": 0})
        for own in AWKWARD_WEIGHTS
    ),
]
ON_VIEWS = [
    ("G", nx.maximum_spanning_tree, weighing(1), {}),
    ("G", nx.minimum_spanning_tree, nx.MultiGraph([(0, 1), (0, 1)]), {}),
    ("weight", nx.minimum_spanning_tree, weighing(1), {"weight": "cost"}),
    ("weight", nx.pagerank, nx.Graph([(0, 1, {"kind": "link"})]), {"weight": "kind"}),
    ("weight", nx.pagerank, nx.Graph([(0, 1, {"rare": 2.0}), (1, 2)]), {"weight": "rare"}),
]


def each_of(cases):
    ids = [f"{function.__name__}-{cause}" for cause, function, *_ in cases]
    return pytest.mark.parametrize(("cause", "function", "graph", "arguments"), cases, ids=ids)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with PregelClient(home=tmp_path_factory.mktemp("home"), engine="inline") as client:
        yield client


@each_of(ON_ANY_GRAPH + IN_MEMORY)
def test_a_call_that_asks_for_the_backend_is_told_the_cause(cause, function, graph, arguments):
    with pytest.raises(NotImplementedError) as raised:
        function(graph, backend="pregel", **arguments)
    assert f"because of the argument {cause}: " in str(raised.value.__cause__ or raised.value)
    assert f"because of the argument {cause}: " in "".join(traceback.format_exception(raised.value))


@each_of(ON_ANY_GRAPH + ON_VIEWS)
def test_a_call_on_a_view_is_told_the_cause(client, cause, function, graph, arguments):
    view = client.view(client.ingest(graph, "graph", replace=True))
    with pytest.raises(nx.NetworkXNotImplemented, match=f"because of the argument {cause}: "):
        function(view, **arguments)


@each_of([case for case in ON_ANY_GRAPH + IN_MEMORY if case[1] is not nx.hits])  # `hits` starts at random.
def test_under_backend_priority_networkx_answers(cause, function, graph, arguments, monkeypatch):
    expected = outcome(function, graph, **arguments)
    monkeypatch.setattr(interface, "should_run", lambda *_: True)
    with nx.config.backend_priority(algos=["pregel"], generators=["pregel"]):
        assert_same(outcome(function, graph, **arguments), expected)


def test_a_view_is_loaded_only_if_the_user_allows_networkx_to_fall_back(client):
    view = client.view(client.ingest(weighing(1, 2), "graph", replace=True))
    with nx.config(fallback_to_nx=True):
        assert list(nx.simple_cycles(view)) == []
    with nx.config.backend_priority(algos=["networkx"]):
        assert list(nx.simple_cycles(view)) == []


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_condition_blames_the_argument_that_was_changed(name):
    parameters = inspect.signature(FUNCTIONS[name]).parameters
    usual = {own: 1 if each.default is each.empty else each.default for own, each in parameters.items()}
    usual |= {"G": tangled()} | ({"length_bound": 3} if "length_bound" in usual else {})
    assert interface.can_run(name, [], usual) is True
    for argument, value in itertools.product(usual.keys() - {"G"}, [len, "odd", -1]):
        try:
            blamed = interface.can_run(name, [], usual | {argument: value})
        except NotImplementedError as declined:
            blamed = declined.argument
        assert blamed in (True, argument)


def test_no_module_declines_without_naming_an_argument():
    for file in Path(backend.__file__).parent.glob("*.py"):
        raised = [node.exc for node in ast.walk(ast.parse(file.read_text())) if isinstance(node, ast.Raise)]
        assert not any("NotImplementedError" in ast.unparse(error) for error in raised if error), file.name
