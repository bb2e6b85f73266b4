import networkx as nx
import numpy as np
import pytest

from pregel.engine import arrays, threads
from pregel.engine.coordinator import job
from pregel.engine.protocol import Tuning
from tests.engine.running import store


@pytest.fixture(autouse=True)
def _small_thresholds(monkeypatch):
    """Makes a small graph take the paths of a large one: chunks, hubs, waves, and garbage to collect."""
    monkeypatch.setattr(
        job, "TUNING", Tuning(push_share=0.2, chunk_work=24, combine_after=50, parallel_vertices=0)
    )
    monkeypatch.setattr(threads, "PARALLEL_ITEMS", 16)
    monkeypatch.setattr(arrays, "GARBAGE_WORDS", 0)


@pytest.fixture(scope="session")
def network():
    """Its keys are its ids. It has two hubs, loops, sinks and an isolated vertex."""
    network = nx.gnm_random_graph(90, 260, seed=4, directed=True)
    network.add_edges_from(
        [(4, 4), (9, 9), *((id, 7) for id in range(80)), *((8, id) for id in range(20, 70))]
    )
    network.add_node(90)
    weights = np.random.default_rng(4).integers(1, 6, network.number_of_edges()).astype(float)
    nx.set_edge_attributes(network, dict(zip(network.edges, weights.tolist(), strict=True)), "weight")
    return network


@pytest.fixture(scope="session")
def graph(tmp_path_factory, network):
    return store(tmp_path_factory.mktemp("graph"), network, partitions=4)
