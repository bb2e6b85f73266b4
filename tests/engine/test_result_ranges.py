"""A large result is made by ranges of ids on several workers. Here every range is a few rows."""

from typing import NamedTuple

import networkx as nx
import numpy as np
import pytest

from pregel import Array, PartitionProgram, PregelClient, VertexId, VertexProgram
from pregel.engine.coordinator import job
from pregel.engine.protocol import Tuning
from pregel.engine.results import ordering, stored
from pregel.engine.worker import output
from pregel.errors import JobFailed
from tests.engine.running import Run, store

pytestmark = pytest.mark.slow

GRAPH = nx.gnm_random_graph(90, 120, seed=5, directed=True)


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    return store(tmp_path_factory.mktemp("graphs"), GRAPH, partitions=6)


@pytest.fixture(autouse=True)
def small_ranges(monkeypatch):
    monkeypatch.setattr(job, "TUNING", Tuning(result_range_rows=20))
    monkeypatch.setattr(stored, "_BLOCK_ROWS", 7)
    monkeypatch.setattr(output, "_BLOCK_ROWS", 7)
    monkeypatch.setattr(ordering, "_BLOCK_ROWS", 7)


class Links(NamedTuple):
    count: int
    first: VertexId
    share: float | None
    targets: Array[VertexId]


class Typed(VertexProgram[int, int]):
    order_by = ("-count", "-vertex")

    def compute(self, vertex, messages):
        vertex.vote_to_halt()

    def output(self, vertex) -> Links:
        targets = np.sort(np.array([edge.target for edge in vertex.edges], np.int64))
        if not len(targets):
            return Links(0, -1, None, targets)
        return Links(len(targets), targets[0], 1 / len(targets), targets)


class Named(NamedTuple):
    name: str
    number: float


class Untyped(VertexProgram[int, int]):
    """The first range has no rows, the second has only integers, and the third has floats."""

    order_by = ("name",)

    def compute(self, vertex, messages):
        vertex.vote_to_halt()

    def output(self, vertex):
        if vertex.id >= 30:
            return Named(f"n{vertex.id % 7}", vertex.id if vertex.id < 60 else vertex.id / 2)
        return None


class Mixed(Untyped):
    order_by = ()

    def output(self, vertex):
        return "text" if vertex.id < 30 else 1


class Doubled(PartitionProgram):
    def compute(self, part, messages):
        part.vote_to_halt()

    def output(self, part):
        return {"double": part.ids * 2}


def links(key):
    targets = sorted(GRAPH[key])
    return len(targets), min(targets, default=None), 1 / len(targets) if targets else None, targets


@pytest.mark.parametrize("workers", [3, 6])
def test_ids_lists_and_nulls_keep_their_rows_and_their_order(graph, workers):
    done = Run(graph, Typed(), workers=workers).go()
    assert done.rows == {key: links(key) for key in GRAPH}
    assert list(done.rows) == sorted(GRAPH, key=lambda key: (-GRAPH.out_degree(key), -key))
    assert not list(done.plan.folder.rglob("result-range-*"))


def test_ranges_agree_on_types_that_are_inferred(graph):
    rows = Run(graph, Untyped(), workers=3).go().rows
    named = {key: (f"n{key % 7}", key if key < 60 else key / 2) for key in range(30, 90)}
    assert rows == dict.fromkeys(range(30), (None, None)) | named
    assert list(rows) == [*sorted(named, key=lambda key: (key % 7, key)), *range(30)]
    with pytest.raises(JobFailed, match="one type for every vertex"):
        Run(graph, Mixed(), workers=3).go()


class Extremes(NamedTuple):
    number: int | None
    is_odd: bool


class Growing(VertexProgram[int, int]):
    """Each width of integer is needed by some vertices only."""

    order_by = ("-number",)

    def compute(self, vertex, messages):
        vertex.vote_to_halt()

    def output(self, vertex) -> Extremes:
        if vertex.id >= 64:
            return Extremes(None, False)
        return Extremes(-(1 << vertex.id - 1) if vertex.id % 2 else 1 << vertex.id, vertex.id % 2 == 1)

    def summarize(self, rows):
        return {"thousands": (rows["number"][:3] * 1000).sum()}


@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize("vertices", [7, 9, 17, 33, 90])
def test_integers_keep_their_values_in_however_few_bytes(tmp_path, vertices, workers):
    with PregelClient(home=tmp_path, engine="inline", partitions=3) as client:
        result = client.run(
            Growing(), client.ingest(nx.path_graph(vertices)), workers=workers, compiled=False
        )
    numbers = {key: -(2 ** (key - 1)) if key % 2 else 2**key for key in range(min(vertices, 64))}
    ranked = [(key, (numbers[key], key % 2 == 1)) for key in sorted(numbers, key=lambda key: -numbers[key])]
    assert list(result.items()) == ranked + [(key, (None, False)) for key in range(64, vertices)]
    assert result.job.summary == {"thousands": 1000 - 1000 + 4000}


def test_a_partition_program_s_rows_go_by_ranges(graph):
    assert Run(graph, Doubled(), workers=3).go().rows == {key: 2 * key for key in GRAPH}


def test_a_result_is_stored_on_its_graph_in_blocks(tmp_path):
    with PregelClient(home=tmp_path, engine="inline") as client:
        client.ingest(GRAPH, name="g")
        client.run(Typed(), graph="g", store="links")
        rows = client.vertices("g").to_pylist()
    names = [f"links_{name}" for name in Links._fields]
    assert {row["vertex"]: tuple(map(row.get, names)) for row in rows} == {key: links(key) for key in GRAPH}
