"""Ray Datasets as sources and as results."""

import numpy as np
import pyarrow as pa
import pytest
from ray import data as ray_data

from pregel import BadInput, PregelClient
from pregel.cluster import datasets
from pregel.ingest import memory

pytestmark = pytest.mark.slow


def ring(rows):
    """Its keys are text that looks like integers, and they must stay text."""
    ids = rows["id"].to_numpy()
    return pa.table({"to": ((ids + 1) % 1000).astype(str), "from": ids.astype(str), "toll": ids * 2})


@pytest.fixture(autouse=True)
def _letting_go_of_ray():
    yield
    while datasets._connection:
        datasets._connection.pop().close()


def test_a_dataset_goes_in_and_comes_out_without_passing_the_driver(ray_session, either, monkeypatch):
    monkeypatch.setattr(datasets, "_ROWS_PER_BLOCK", 300)
    edges = ray_data.range(1000, override_num_blocks=4).map_batches(ring, batch_format="pyarrow")
    towns = ray_data.from_items([{"vertex": "7", "town": "York"}, {"vertex": "lone", "town": "Hull"}])
    monkeypatch.setattr(memory, "save", None)  # Only in this process.
    graph = either.ingest(edges, "ring", edge_columns="toll", vertices=towns)
    assert (graph.vertices, graph.edges, graph.vertex_columns) == (1001, 1000, {"town": "text"})
    assert either.edges(graph, "toll = 14").to_pylist() == [{"source": "7", "target": "8", "toll": 14}]
    result = either.run("inbound-count")
    monkeypatch.setattr(type(result), "batches", None)
    counts = {row["vertex"]: row["inbound_count"] for row in result.to_ray().take_all()}
    assert counts == dict.fromkeys(np.arange(1000).astype(str), 1) | {"lone": 0}


def test_a_bad_dataset_is_refused_as_a_table_would_be(ray_session, either):
    with pytest.raises(BadInput, match="two columns"):
        either.ingest(ray_data.range(3), "bad")


def test_with_a_store_the_blocks_go_there(ray_session, tmp_path):
    with PregelClient(
        storage=f"file://{tmp_path}/store", cache_dir=tmp_path / "cache", engine="ray"
    ) as client:
        graph = client.ingest(
            ray_data.range(1000).map_batches(ring, batch_format="pyarrow"), edge_columns="*"
        )
        assert client.run("inbound-count", graph).to_ray().sum("inbound_count") == 1000
    assert not [file for file in (tmp_path / "store" / "scratch").rglob("*") if file.is_file()]
