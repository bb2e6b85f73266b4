import networkx as nx
import pytest

from pregel.engine import threads
from pregel.engine.coordinator import job
from pregel.engine.protocol import Tuning
from tests.engine.running import store


@pytest.fixture(autouse=True)
def _small_thresholds(monkeypatch):
    monkeypatch.setattr(job, "TUNING", Tuning(chunk_work=32, combine_after=200, parallel_vertices=0))
    monkeypatch.setattr(threads, "PARALLEL_ITEMS", 16)


@pytest.fixture(scope="session")
def network():
    network = nx.gnm_random_graph(120, 170, seed=5, directed=True)
    nx.set_edge_attributes(network, {edge: sum(edge) % 7 + 0.5 for edge in network.edges}, "weight")
    return network


@pytest.fixture(scope="session")
def graph(tmp_path_factory, network):
    return store(tmp_path_factory.mktemp("graph"), network, partitions=4)
