"""Columns in users' programs and in the built-ins, and results that feed the next job."""

import datetime
import random
from dataclasses import dataclass
from typing import NamedTuple

import networkx as nx
import numpy as np
import polars as pl
import pytest

from pregel import BadParameter, EdgeColumn, PregelWarning, UnknownVertex, VertexColumn, VertexProgram

pytestmark = pytest.mark.slow

COUNTRIES = ["LV", "Éire", "日本", "🌍", "", None]


@pytest.fixture(scope="module")
def network():
    rng, network = random.Random(5), nx.MultiDiGraph()
    for key in range(40):
        cells = {"risk": rng.choice([0.25, 1.0, None]), "country": rng.choice(COUNTRIES), "vip": key % 3 == 0}
        network.add_node(key, **{name: cell for name, cell in cells.items() if cell is not None})
    for number in range(220):
        day = datetime.date(2025, 1, 1 + number % 28)
        network.add_edge(rng.randrange(36), rng.randrange(36), amount=rng.randrange(1, 90), day=day, n=number)
    return network


@pytest.fixture
def client(client, network):
    client.ingest(network, "g")
    return client


class Facts(NamedTuple):
    exposure: float
    paid_in: float
    unknown: bool
    at_home: bool
    compatriots: int
    latest: int
    vip: bool


@dataclass(frozen=True)
class Reader(VertexProgram[float, float]):
    risk: VertexColumn[float]
    amount: EdgeColumn[float]
    maybe: VertexColumn[float | None] = "risk"
    country: VertexColumn[str] = "country"
    vip: VertexColumn[bool] = "vip"
    day: EdgeColumn[int] = "day"
    home: str = "日本"

    def compute(self, vertex, messages):
        if vertex.superstep == 0:
            for edge in vertex.edges:
                vertex.send(edge.target, self.risk[vertex] * self.amount[edge])
        vertex.value = sum(messages)
        vertex.vote_to_halt()

    def output(self, vertex) -> Facts:
        paid_in, compatriots, latest, country = 0.0, 0, 0, self.country[vertex]
        for edge in vertex.in_edges:
            paid_in += self.amount[edge]
            compatriots += self.country[edge.source] == country
            latest = max(latest, self.day[edge])
        at_home = country == self.home or country == "Éire" or country == "🌍"
        return Facts(
            vertex.value, paid_in, self.maybe[vertex] is None, at_home, compatriots, latest, self.vip[vertex]
        )


@dataclass(frozen=True)
class UncompiledReader(Reader):
    def compute(self, vertex, messages):
        import fractions

        assert fractions.Fraction(vertex.id) >= 0
        Reader.compute(self, vertex, messages)


@pytest.mark.filterwarnings("ignore:.*uncompiled")
@pytest.mark.parametrize(("program", "workers"), [(Reader, 1), (Reader, 3), (UncompiledReader, 2)])
def test_a_program_reads_columns_of_every_type(client, network, program, workers):
    def facts(key):
        own, edges = network.nodes[key], list(network.in_edges(key, data=True))
        days = [(data["day"] - datetime.date(1970, 1, 1)).days * 86_400_000_000 for *_, data in edges]
        return (
            sum(network.nodes[source].get("risk", 0) * data["amount"] for source, _, data in edges),
            sum(data["amount"] for *_, data in edges),
            "risk" not in own,
            own.get("country") in ("日本", "Éire", "🌍"),
            sum(network.nodes[source].get("country", "") == own.get("country", "") for source, *_ in edges),
            max(days, default=0),
            own["vip"],
        )

    result = client.run(program(risk="risk", amount="amount"), workers=workers)
    assert result.job.compiled == (program is Reader)
    assert result.to_dict() == {key: facts(key) for key in network}


def test_a_mapping_or_a_result_stands_in_for_a_column(either, network):
    either.ingest(network, "g")
    with pytest.warns(PregelWarning, match="1 of its 3 keys are not in the graph"):
        ranks = either.run("pagerank", personalization={3: 1, np.int64(4): 3, 999: 5}, tolerance=1e-13)
    assert ranks.to_dict() == pytest.approx(
        nx.pagerank(network, personalization={3: 1, 4: 3}, tol=1e-15, max_iter=999)
    )
    either.subgraph("g", "h", vertices="vertex < 30")
    with pytest.warns(PregelWarning, match="10 of its 40 keys"):
        again = either.run("pagerank", personalization=ranks, tolerance=1e-13)
    jumps = {key: ranks[key] for key in range(30)}
    expected = nx.pagerank(network.subgraph(range(30)), personalization=jumps, tol=1e-15, max_iter=999)
    assert again.to_dict() == pytest.approx(expected)


def test_built_ins_take_weights_and_starts_from_columns(client, network):
    risk = dict(network.nodes(data="risk", default=0))
    ranks = client.run("pagerank", weight="amount", personalization="risk", tolerance=1e-13, store="rank")
    expected = nx.pagerank(network, weight="amount", personalization=risk, tol=1e-15, max_iter=999)
    assert ranks.to_dict() == pytest.approx(expected)
    warm = client.run("pagerank", weight="amount", personalization="risk", start="rank")
    assert (warm.job.supersteps, warm.to_dict()) == (3, pytest.approx(expected))
    first = client.run("pagerank", start="risk", iterations=0).to_dict()
    assert first == pytest.approx({key: cell / sum(risk.values()) for key, cell in risk.items()})

    client.run("sssp", source=0, weight="amount", store="way")
    stored = client.vertices("g").to_pydict()
    lengths = nx.single_source_dijkstra_path_length(network, 0, weight="amount")
    assert stored["way_distance"] == [lengths.get(key) for key in stored["vertex"]]
    assert all(
        network.has_edge(a, b) for a, b in zip(stored["way_parent"], range(40), strict=True) if a is not None
    )


def test_a_multigraph_counts_every_edge_and_its_simple_view_does_not(client, network):
    simple = nx.Graph(network)
    simple.remove_edges_from(list(nx.selfloop_edges(simple)))
    assert client.run("inbound-count").to_dict() == dict(network.in_degree)
    assert client.run("triangle-count").to_dict() == nx.triangles(simple)
    assert client.run("k-core").to_dict() == nx.core_number(simple)
    parts = nx.strongly_connected_components(network)
    assert client.run("strongly-connected-components").to_dict() == {
        k: min(part) for part in parts for k in part
    }

    def coefficient(key):
        near = list(simple[key])
        links = sum(network.has_edge(a, b) for a in near for b in near if a != b)
        return links / (len(near) * (len(near) - 1)) if near[1:] else 0

    assert client.run("clustering-coefficient").to_dict() == pytest.approx(
        {k: coefficient(k) for k in network}
    )


@dataclass(frozen=True)
class SimpleSum(VertexProgram[int, int]):
    n: EdgeColumn[int]
    undirected = True

    def compute(self, vertex, messages):
        for edge in vertex.edges:
            vertex.value += self.n[edge]
        vertex.finish()


def test_in_the_simple_view_both_ends_read_the_cells_of_one_edge(client, network):
    kept = {}
    for _, n, pair in sorted((a > b, n, frozenset((a, b))) for a, b, n in network.edges(data="n") if a != b):
        kept.setdefault(pair, n)
    expected = {key: sum(n for pair, n in kept.items() if key in pair) for key in network}
    assert client.run(SimpleSum("n"), workers=2).to_dict() == expected


def test_label_propagation_starts_from_seeds_and_says_how_it_ended(client):
    client.ingest(nx.Graph([*nx.complete_graph("abcd").edges, *nx.complete_graph("wxyz").edges]), "two")
    by_key = client.run(
        "label-propagation", seed=dict.fromkeys("abcd", "d") | dict.fromkeys("wxy", "d"), iterations=10
    )
    assert by_key.to_dict() == dict.fromkeys("abcdwxyz", "d")
    assert (by_key.job.converged, by_key.job.stopped_by) == (True, "convergence")
    by_name = client.run("label-propagation", seed=dict.fromkeys("bcd", "red") | dict.fromkeys("xyz", "blue"))
    assert by_name.to_dict() == dict.fromkeys("abcd", "b") | dict.fromkeys("wxyz", "x")

    client.ingest(nx.path_graph(2), "swap")
    cut_short = client.run("label-propagation", iterations=3)
    assert (cut_short.job.converged, cut_short.job.stopped_by, cut_short.job.warnings) == (
        None,
        "iterations",
        [],
    )
    assert "ran the iterations asked for" in repr(cut_short)


def test_wrong_parameters_are_refused_at_submission(client):
    wrong = [
        ({"weight": "amuont"}, "did you mean 'amount'"),
        ({"personalization": "country"}, "of the type text"),
        ({"personalization": {1: "high"}}, "of the type text"),
        ({"weight": {1: 2}}, "name of an edge column"),
        ({"personalization": "risk", "source": 1}, "cannot go with source"),
        ({"source": []}, "at least 1"),
        ({"store": "vertex"}, "cannot be named"),
    ]
    for params, cause in wrong:
        with pytest.raises(BadParameter, match=cause):
            client.submit("pagerank", **params)
    with pytest.raises(UnknownVertex, match=r"77.*88"):
        client.submit("pagerank", source=[1, 77, 2, 88])
    assert client.jobs() == []
    with pytest.warns(PregelWarning, match="has no weights"):
        client.run("inbound-count", weighted=True)


def test_a_result_goes_to_polars_and_numpy(either, network):
    either.ingest(network, "g")
    result, degrees = either.run("inbound-count"), [degree for _, degree in sorted(network.in_degree)]
    assert dict(pl.DataFrame(result).iter_rows()) == dict(network.in_degree)
    assert result.to_numpy().tolist() == degrees
    assert repr(result).splitlines()[2].split() == [str(degrees.index(max(degrees))), str(max(degrees))]
    paths = either.run("sssp", source=0).to_numpy()
    assert (paths.shape, paths[0, 0], np.isnan(paths[39]).all()) == ((40, 2), 0, True)
