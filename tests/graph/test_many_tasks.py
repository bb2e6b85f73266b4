"""A build with many blocks and many ranges merges its shuffles, and sorts its keys by ranges."""

import networkx as nx
import pytest

from pregel import PregelClient
from pregel.graph.building import numbering
from pregel.graph.keys import Keys
from pregel.mapreduce import merging
from tests.graph.building import build_graph, stored_edges
from tests.interfaces import INBOUND, write_dump

pytestmark = [pytest.mark.slow, pytest.mark.lowest]


@pytest.fixture(autouse=True)
def _small_thresholds(monkeypatch):
    monkeypatch.setattr(merging, "FAN_IN", 3)
    monkeypatch.setattr(numbering, "KEYS_PER_RANGE", 1)


@pytest.mark.parametrize("key", [int, "é{}".format])
def test_the_graph_is_the_same_and_far_fewer_files_are_opened(tmp_path, monkeypatch, key):
    edges = {(key(a), key(b)): a * b for a, b in nx.gnm_random_graph(500, 4000, seed=3, directed=True).edges}
    opened, open_buckets = [], merging.open_buckets
    monkeypatch.setattr(
        merging, "open_buckets", lambda file: opened.append(file.suffix) or open_buckets(file)
    )
    graph = build_graph(tmp_path, [(*ends, w) for ends, w in edges.items()], partitions=50, block_edges=80)
    assert Keys(graph).array.to_pylist() == sorted({end for ends in edges for end in ends})
    assert stored_edges(graph) == edges
    assert stored_edges(graph, "in") == {(b, a): weight for (a, b), weight in edges.items()}
    for shuffle in (".keys", ".indexes", ".ranked", ".out", ".in"):
        assert 0 < opened.count(shuffle) < 50 * 50 / 3


def test_a_wiki_and_keys_of_mixed_types_pass_through_merged_files(tmp_path):
    dump = write_dump(tmp_path / "wiki.xml")
    with PregelClient(engine="inline", partitions=9) as client:
        client.ingest(dump)
        assert client.run("inbound-count").to_dict() == INBOUND
        for number, title in enumerate("ABCDE"):
            (tmp_path / f"{title}.csv").write_text(f"{number},{number + 1}\n" if number else "x,1\n")
        graph = client.ingest(sorted(tmp_path.glob("*.csv")), "mixed")
        assert list(client.to_networkx(graph).edges) == [
            ("1", "2"),
            ("2", "3"),
            ("3", "4"),
            ("4", "5"),
            ("x", "1"),
        ]
