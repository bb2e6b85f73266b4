"""What keeps work from growing with the square of the workers, and from resting on one of them."""

import collections

import networkx as nx
import pytest

from pregel import storage
from pregel.engine.coordinator import inline, job
from pregel.engine.messaging import relays
from pregel.engine.protocol import Tuning
from pregel.process.listener import Stopped
from tests.engine.running import Run, run, store

pytestmark = pytest.mark.slow

GRAPH = nx.gnm_random_graph(600, 9000, seed=2, directed=True)


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    return store(tmp_path_factory.mktemp("graphs"), GRAPH, partitions=20)


@pytest.fixture
def calls(monkeypatch):
    counted, call = collections.Counter(), inline.InlineHandle.call

    def counting(self, method, *arguments):
        counted[method.__name__] += 1
        return call(self, method, *arguments)

    monkeypatch.setattr(inline.InlineHandle, "call", counting)
    return counted


@pytest.mark.parametrize("workers", [2, 17, 20, 64, 1000])
def test_no_worker_calls_more_than_a_side_of_the_square(workers):
    onward = collections.defaultdict(set)
    for sender in range(0, workers, workers // 100 + 1):
        bundles = relays.first_hops(sender, dict.fromkeys(range(workers), {}), workers, 1)  # noqa: RUF024
        assert len(bundles) <= relays.square_width(workers)
        assert sorted(target for own in bundles.values() for _, target in own) == list(range(workers))
        for relay, own in bundles.items():
            onward[relay] |= {target for _, target in own}
    assert max(onward) < workers
    assert max(map(len, onward.values())) <= relays.square_width(workers)


def test_relays_and_a_shared_sort_change_no_bit(graph, calls, monkeypatch):
    alone = run(graph, "pagerank", {"iterations": 60})
    assert alone.rows == pytest.approx(nx.pagerank(GRAPH, tol=1e-14))
    monkeypatch.setattr(job, "TUNING", Tuning(result_range_rows=1))
    many = run(graph, "pagerank", {"iterations": 60}, workers=20)
    assert many.table == alone.table
    assert list(many.rows) == sorted(GRAPH, key=lambda key: (-many.rows[key], key))
    assert calls["sort_range"] == 19
    assert calls["receive"] <= 61 * 20 * 2 * (relays.square_width(20) - 1)


@pytest.mark.parametrize("workers", [20, 4])
def test_a_recovering_worker_reads_only_the_files_of_its_partitions(graph, monkeypatch, workers):
    def stop(_):
        raise Stopped

    stopped = Run(graph, "pagerank", {"iterations": 6}, workers=20, checkpoint_every=3, at={3: stop})
    with pytest.raises(Stopped):
        stopped.go()
    read, file = [], storage.Sealed.file
    monkeypatch.setattr(storage.Sealed, "file", lambda self, name: read.append(name) or file(self, name))
    resumed = run(graph, "pagerank", {"iterations": 6}, workers=workers, folder=stopped.plan.folder)
    assert resumed.resumed_from == 3
    assert sum(name.endswith(".npz") for name in read) == 2 * 20  # Each is verified, and then read.
    assert resumed.table == run(graph, "pagerank", {"iterations": 6}).table
