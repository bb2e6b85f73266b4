"""A shuffle's blocks stay in memory while they are few, and spill without changing the graph."""

import networkx as nx
import pytest

from pregel.mapreduce import holding, shuffle
from tests.graph.building import stored_edges
from tests.ingest.dumps import ingested

GRAPH = nx.gnm_random_graph(2000, 20_000, seed=1, directed=True)


@pytest.fixture
def edges(tmp_path):
    nx.write_edgelist(GRAPH, tmp_path / "edges.txt", data=False)
    return tmp_path / "edges.txt"


@pytest.fixture
def spilled(monkeypatch):
    """The kinds of the files that reach a scratch folder."""
    kinds, write = set(), shuffle._write

    def noting(path, batches):
        kinds.update([path.suffix] * (path.parent.name == "scratch"))
        write(path, batches)

    monkeypatch.setattr(shuffle, "_write", noting)
    return kinds


def test_a_small_ingest_writes_nothing_but_the_graph(tmp_path, edges, spilled):
    graph = ingested(tmp_path, edges)
    assert set(stored_edges(graph)) == set(GRAPH.edges)
    assert (spilled, list((graph.folder.parent / "scratch").iterdir())) == (set(), [])


@pytest.mark.parametrize(("memory", "first"), [(1_000, ".keys"), (700_000, ".out")])
def test_blocks_spill_at_the_stage_that_passes_the_budget(tmp_path, edges, spilled, memory, first):
    """The edges take 160 KB as rows, and twice as much once they are shuffled to both ends."""
    graph = ingested(tmp_path, edges, memory=memory)
    assert first in spilled
    assert (".keys" in spilled) == (first == ".keys")
    assert set(stored_edges(graph)) == set(GRAPH.edges)
    assert graph.checksums == ingested(tmp_path, edges).checksums


def test_a_slow_ingest_spills_and_keeps_a_journal_so_that_it_can_be_resumed(
    tmp_path, edges, spilled, monkeypatch
):
    monkeypatch.setattr(holding, "MAX_SECONDS", 0)
    graph = ingested(tmp_path, edges)
    assert {".keys", ".edges", ".out", ".in"} <= spilled
    assert len(list((graph.folder.parent / "scratch").glob("*.journal"))) == 1
