"""A graph has the same bits on a machine of any size."""

import numpy as np
import pyarrow as pa
import pytest

from pregel import PregelClient
from pregel.graph.building.builder import partition_count
from pregel.ingest import pipeline
from pregel.ingest.edgelist.parquet import ParquetList
from pregel.process import resources

pytestmark = pytest.mark.lowest


def test_the_cores_change_no_bit_of_a_graph_its_contraction_or_a_result(monkeypatch, tmp_path):
    random, count = np.random.default_rng(1), 60_000
    ends = {name: random.integers(0, 300, count) for name in ("source", "target")}
    edges = pa.table(ends | {"weight": random.random(count), "amount": random.random(count)})
    vertices = pa.table({"vertex": range(300), "team": np.arange(300) % 5})

    def outcome(cores):
        monkeypatch.setattr(resources, "local_cpus", lambda: cores)
        with PregelClient(
            engine="inline", home=tmp_path / str(cores), ingest_memory="8MiB", threads=1
        ) as client:
            graph = client.ingest(edges, "all", edge_columns=["amount"], repeats="keep", vertices=vertices)
            teams = client.contract(graph, "teams", by="team", aggregate={"amount": "sum"})
            ranks = client.run("pagerank", graph).to_dict()
            return graph.partitions, client.edges(teams).to_pydict(), ranks

    assert outcome(1) == outcome(40)


def test_partitions_grow_with_the_edges():
    counts = [partition_count(None, edges) for edges in (0, 48 * 10**6, 49 * 10**6, 10**9, 10**12)]
    assert counts == [12, 12, 24, 384, 1536]


def test_an_ingest_takes_its_partitions_from_the_size_of_its_input(monkeypatch):
    monkeypatch.setattr(pipeline, "_SMALL_INPUT_BYTES", 0)
    monkeypatch.setattr(ParquetList, "estimated_edges", lambda _: 50 * 10**6)
    with PregelClient(engine="inline") as client:
        assert client.ingest([(1, 2)]).partitions == 24
