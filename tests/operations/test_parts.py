"""Runs on part of a graph, against networkx and the stored subgraph, and filters on an edge's ends."""

import functools
import random
import uuid
from dataclasses import dataclass

import networkx as nx
import pyarrow as pa
import pytest

from pregel import (
    BadParameter,
    EdgeColumn,
    JobFailed,
    PregelClient,
    VertexColumn,
    VertexProgram,
    before_start,
)
from tests.interfaces import PROGRAMS, under_way

COUNTRIES = ["LV", "Éire", "日本", None]
FILTERS = {
    "vertices": {
        None: lambda cells: True,
        "risk > 2": lambda cells: cells.get("risk", 0) > 2,
        "country <> 'LV'": lambda cells: cells.get("country", "LV") != "LV",
    },
    "edges": {
        None: lambda cells, source, target: True,
        "amount > 40": lambda cells, source, target: cells["amount"] > 40,
        "amount < 0": lambda cells, source, target: False,
        "source.country <> target.country": lambda cells, source, target: (
            source.get("country", target.get("country")) != target.get("country", source.get("country"))
        ),
        "Source.risk < target.RISK OR amount > 80": lambda cells, source, target: (
            source.get("risk", 9) < target.get("risk", 0) or cells["amount"] > 80
        ),
    },
}


def payments(seed, kind=nx.MultiDiGraph):
    rng, network = random.Random(seed), kind()
    for key in range(30):
        cells = {"risk": rng.choice([1, 2, 3, 4, 5, None]), "country": rng.choice(COUNTRIES)}
        network.add_node(key, **{name: cell for name, cell in cells.items() if cell is not None})
    for _ in range(120):
        source, target = rng.randrange(28), rng.randrange(28)
        network.add_edge(source, target, amount=rng.randrange(1, 90), weight=rng.randrange(1, 9) / 4)
    return network


def part_of(network, vertices=None, edges=None, reverse=False):
    part, nodes = type(network)(), network.nodes
    part.add_nodes_from((key, cells) for key, cells in nodes.items() if FILTERS["vertices"][vertices](cells))
    for *ends, cells in network.edges(data=True):
        source, target = ends if network.is_directed() else sorted(ends)
        if source in part and target in part and FILTERS["edges"][edges](cells, nodes[source], nodes[target]):
            part.add_edge(source, target, **cells)
    return part.reverse() if reverse and part.is_directed() else part


def drawn(seed):
    rng = random.Random(seed)
    network = payments(seed, rng.choice([nx.MultiDiGraph, nx.DiGraph, nx.MultiGraph]))
    return network, {name: rng.choice(list(filters)) for name, filters in FILTERS.items()}


@dataclass(frozen=True)
class Exposure(VertexProgram[float, float]):
    risk: VertexColumn[float] = "risk"
    amount: EdgeColumn[float] = "amount"

    def compute(self, vertex, messages):
        if vertex.superstep == 0:
            for edge in vertex.edges:
                vertex.send(edge.target, self.risk[vertex] * self.amount[edge] + edge.weight)
        vertex.value = sum(messages) + 1000 * vertex.num_vertices
        vertex.vote_to_halt()


def exposures(part):
    expected = dict.fromkeys(part, 1000 * len(part))
    for source in part:
        for _, target, cells in part.edges(source, data=True):
            expected[target] += part.nodes[source].get("risk", 0) * cells["amount"] + cells["weight"]
    return expected


@pytest.mark.parametrize("seed", range(12))
def test_a_program_sees_only_the_part(client, seed):
    network, filters = drawn(seed)
    client.ingest(network, "g")
    options = filters | {"reverse": seed % 2 == 1}
    result = client.run(Exposure, "g", compiled=False, workers=1 + seed % 3, **options)
    assert result.to_dict() == exposures(part_of(network, **options))
    assert result.job.part == {name: given for name, given in options.items() if given}


@pytest.mark.slow
@pytest.mark.bounds
@pytest.mark.parametrize("algorithm", ["pagerank", "leiden", "strongly-connected-components"])
def test_the_bits_are_those_of_the_stored_subgraph(client, algorithm):
    for seed in range(20, 26):
        network, filters = drawn(seed)
        client.ingest(network, "g", replace=True)
        client.subgraph("g", "stored", replace=True, **filters)
        run = functools.partial(client.run, algorithm, compiled=algorithm == "pagerank")
        expected, found = run("stored"), run("g", workers=2, **filters)
        assert (found.to_arrow(), found.job.summary) == (expected.to_arrow(), expected.job.summary)


@pytest.mark.parametrize("edges", list(FILTERS["edges"])[3:])
@pytest.mark.parametrize("kind", [nx.MultiDiGraph, nx.MultiGraph])
def test_every_edge_filter_reads_the_columns_of_the_ends(client, edges, kind):
    client.ingest(network := payments(1, kind), "g")
    expected = sorted(amount for *_, amount in part_of(network, edges=edges).edges(data="amount"))
    assert sorted(client.edges("g", where=edges)["amount"].to_pylist()) == expected
    client.subgraph("g", "part", edges=edges)
    assert sorted(client.edges("part")["amount"].to_pylist()) == expected


@pytest.mark.parametrize("distinct", [0, 3, 70_000])
def test_texts_at_the_ends_are_compared_however_many_differ(client, distinct):
    count = max(distinct, 9)
    names = [str(key % distinct) if distinct else None for key in range(count)]
    vertices = pa.table({"vertex": range(count), "name": pa.array(names, pa.string())})
    client.ingest(pa.table({"source": [0, 0, 1, 2], "target": [3, 4, 7, 2]}), "g", vertices=vertices)
    found = client.edges("g", where="source.name = target.name")["target"].to_pylist()
    assert sorted(found) == {0: [], 3: [2, 3, 7], 70_000: [2]}[distinct]


def test_texts_at_the_ends_are_listed_as_texts_and_sorted_by_their_letters(client):
    vertices = pa.table({"vertex": [0, 1, 2, 3], "name": ["m", "z", "a", "b"]})
    client.ingest(pa.table({"source": [0, 1, 2, 3], "target": [1, 2, 3, 0]}), "g", vertices=vertices)
    found = client.edges("g", "source.name <> 'b'", columns="source.name", order_by="source.name")
    assert found["source.name"].combine_chunks() == pa.array(["a", "m", "z"], pa.large_string())


def test_an_end_has_its_degrees_and_the_parts_of_its_key(client):
    keys = pa.table({"set": ["a", "a", "b"], "id": [1, 2, 1], "size": [5, 6, 7]})
    edges = pa.table({"s": ["a", "a", "b"], "i": [1, 1, 1], "t": ["a", "b", "a"], "j": [2, 1, 2]})
    client.ingest(edges, "g", columns=[("s", "i"), ("t", "j")])
    client.join("g", keys, key=("set", "id"))
    assert len(client.edges("g", where="source.out_degree = 2 AND target.size = 7")) == 1
    part = client.edges("g")["source"].type.field(0).name
    assert len(client.edges("g", where=f"source.{part} = target.{part}")) == 1


@pytest.mark.slow
def test_vertices_that_were_left_out_are_stored_as_null(either):
    either.ingest(network := payments(2), "g")
    part = part_of(network, "risk > 2", "amount > 40")
    expected = dict.fromkeys(network) | {
        key: min(component) for component in nx.weakly_connected_components(part) for key in component
    }
    result = either.run("connected-components", "g", vertices="risk > 2", edges="amount > 40", store="ring")
    assert len(result) == len(part)
    either.store(result.job, "later")
    stored = either.vertices("g").to_pydict()
    assert dict(zip(stored["vertex"], stored["ring"], strict=True)) == expected
    assert stored["later"] == stored["ring"]


@dataclass(frozen=True)
class DropSinks(VertexProgram[int, int]):
    def compute(self, vertex, messages):
        if vertex.superstep == 0 and vertex.out_degree == 0:
            vertex.remove()
        vertex.vote_to_halt()


def test_the_saved_graph_is_the_part_as_the_job_left_it(client):
    client.ingest(network := payments(3), "g")
    options = {"vertices": "risk > 2", "edges": "amount > 40", "reverse": True}
    client.run(DropSinks, "g", compiled=False, save_graph="saved", **options)
    part = part_of(network, **options)
    part.remove_nodes_from(sinks := [key for key, degree in part.out_degree if degree == 0])
    assert sinks
    edges = client.edges("saved").select(["source", "target", "amount"]).to_pylist()
    assert sorted(tuple(edge.values()) for edge in edges) == sorted(part.edges(data="amount"))
    vertices = client.vertices("saved").to_pydict()
    assert dict(zip(vertices["vertex"], vertices["risk"], strict=True)) == dict(part.nodes(data="risk"))


@dataclass(frozen=True)
class Sized(DropSinks):
    @before_start
    def tell(self, size):
        return f"sees {size.vertices} and {size.edges}, of which {size.degrees[0]}."


@pytest.mark.parametrize("kind", [nx.MultiDiGraph, nx.MultiGraph])
def test_a_warning_before_the_start_is_about_the_part(client, kind):
    client.ingest(network := payments(4, kind), "g")
    part = part_of(network, "risk > 2", "amount > 40")
    degrees = [*part.in_degree, *part.out_degree] if part.is_directed() else part.degree
    expected = f"sees {len(part)} and {part.size()}, of which {sum(degree == 0 for _, degree in degrees)}."
    with pytest.warns(match=expected):
        client.run(Sized, "g", compiled=False, vertices="risk > 2", edges="amount > 40")


def test_keys_in_parameters_are_those_of_the_part(client):
    keys = [uuid.UUID(int=number) for number in range(5)]
    ends = {"source": keys[:-1], "target": keys[1:]}
    client.ingest(
        pa.table({name: pa.array([key.bytes for key in column], pa.uuid()) for name, column in ends.items()}),
        "g",
    )
    options = {"vertices": f"vertex <> '{keys[1]}'", "reverse": True, "compiled": False}
    rows = client.run("bfs", "g", source=keys[4], **options).to_dict()
    distances = {key: row.distance for key, row in rows.items()}
    assert [distances.get(key, "left out") for key in keys] == [None, "left out", 2, 1, 0]
    with pytest.raises(BadParameter, match=f"of those that pass vertices, no vertex has the key .*{keys[1]}"):
        client.run("bfs", "g", source=keys[1], **options)


@pytest.mark.parametrize(
    ("option", "given", "cause"),
    [
        ("vertices", "risk > 100", "no vertex passes the filter"),
        ("vertices", "amount > 1", "belongs to the edges"),
        ("edges", "source.contry = 'LV'", "did you mean 'country'"),
        ("edges", "source.amount > 1", "belongs to the edges"),
        ("edges", "source.country > 1", "'source.country' is of the type text"),
        ("edges", "amount", "must be true or false"),
        ("edges", "read_text('x')", "cannot use"),
    ],
)
def test_a_bad_filter_is_refused_before_there_is_a_job(client, option, given, cause):
    client.ingest(payments(5), "g")
    jobs = len(client.jobs())
    with pytest.raises(BadParameter, match=cause) as refusal:
        client.run("pagerank", "g", store="rank", **{option: given})
    assert (refusal.value.field, len(client.jobs())) == (option, jobs)


def test_a_filter_that_fails_on_an_edge_fails_the_job_and_stores_nothing(client):
    client.ingest(payments(5), "g")
    with pytest.raises(BadParameter, match=r"bad edges: .* is not a whole number"):
        client.run("degree", "g", edges="source.country::INTEGER > 0", store="found", compiled=False)
    assert list(client.graph("g").vertex_columns) == ["risk", "country"]


def test_edges_that_would_not_fit_in_memory_are_refused():
    with PregelClient(engine="inline", job_memory="300kB") as client:
        client.ingest(nx.complete_graph(400), "g")
        assert client.run("degree", "g", edges="source = 0", compiled=False).job.status == "succeeded"
        with pytest.raises(JobFailed, match=r"filtered edges need .* a stored subgraph"):
            client.run("degree", "g", edges="source > 0", compiled=False)


@pytest.mark.slow
def test_an_interrupted_job_resumes_on_its_part():
    options = {"vertices": "risk > 2", "edges": "amount > 40", "reverse": True}
    with PregelClient(engine="inline", partitions=3, program_dir=PROGRAMS) as client:
        client.ingest(network := payments(6), "g")
        job = client.submit("tally", "g", rounds=40, pause=0.03, **options)
        under_way(client, 2)
    with PregelClient(engine="inline", program_dir=PROGRAMS) as client:
        result = client.result(client.resume(job, workers=2))
    assert result.job.resumed_from
    expected = {key: 40 * degree for key, degree in part_of(network, **options).in_degree}
    assert {key: row.heard for key, row in result.items()} == expected
