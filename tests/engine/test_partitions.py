"""What a warm worker keeps, and what one worker sends another."""

import shutil

import networkx as nx
import pytest

from pregel import DamagedData
from pregel.engine.messaging.exchange import BROADCASTS, Exchange
from pregel.engine.topology import partitions
from pregel.graph.stored import ID_OF_SLOT, adjacency_file
from tests.engine.running import Run, run, store

NETWORK = nx.gnm_random_graph(60, 200, seed=4, directed=True)


@pytest.fixture
def warm(monkeypatch):
    """Runs k-core on one warm worker, and says whether that had to derive the undirected view."""
    derive, derived, jobs = partitions.simple_undirected, [], []
    monkeypatch.setattr(partitions, "simple_undirected", lambda *a: derived.append(a) or derive(*a))

    def derives(graph):
        jobs.append(job := Run(graph, "k-core"))
        job.inline_workers = jobs[0].inline_workers
        derived.clear()
        assert job.go().rows == nx.core_number(NETWORK.to_undirected())
        return bool(derived)

    return derives


def test_a_warm_worker_keeps_the_undirected_view_and_removals_do_not_touch_it(tmp_path, warm):
    graph = store(tmp_path, NETWORK)
    assert [warm(graph) for _ in range(3)] == [True, False, False]


def test_the_view_that_was_used_longest_ago_is_dropped(tmp_path, warm, monkeypatch):
    monkeypatch.setattr(partitions, "CACHED_VIEWS", 2)
    a, b, c = (store(tmp_path, NETWORK) for _ in range(3))
    assert [warm(graph) for graph in (a, b, a, c, a, b)] == [True, True, False, True, False, True]


def test_a_warm_worker_notices_that_a_file_was_damaged(tmp_path, warm):
    graph = store(tmp_path, NETWORK)
    warm(graph)
    file = graph.folder / adjacency_file(0, "out", "neighbors")
    file.unlink()
    shutil.copy(graph.folder / adjacency_file(0, "out", "offsets"), file)
    with pytest.raises(DamagedData, match=file.name):
        warm(graph)


def test_a_worker_receives_only_the_broadcasts_that_its_edges_read(tmp_path, monkeypatch):
    graph, receive, received = store(tmp_path, NETWORK, partitions=3), Exchange.receive, {}
    ids = graph.array(ID_OF_SLOT)

    def note(exchange, tick, sender, transfer):
        for broadcasts in transfer.get(BROADCASTS[0], ()):
            received[sender, exchange._worker] = set(ids[broadcasts.slots].tolist())
        receive(exchange, tick, sender, transfer)

    monkeypatch.setattr(Exchange, "receive", note)
    run(graph, "pagerank", {"iterations": 1}, workers=3)
    owned = [set(ids[graph.starts[p] : graph.starts[p + 1]].tolist()) for p in range(3)]
    assert received == {
        (a, b): {source for source, target in NETWORK.edges if source in owned[a] and target in owned[b]}
        for a in range(3)
        for b in range(3)
        if a != b
    }
