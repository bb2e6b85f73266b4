import random
from collections import Counter, defaultdict

import networkx as nx
import numpy as np
import pyarrow as pa
import pytest

from pregel.errors import BadInput
from pregel.graph.building.blocks import Block, Scratch
from pregel.graph.building.builder import build
from pregel.graph.building.spec import GraphSpec
from pregel.graph.hashing import partitions_of
from pregel.graph.keys import Keys
from pregel.graph.stored import ID_OF_SLOT, SLOT_OF_ID, StoredGraph
from pregel.mapreduce.runner import Runner
from pregel.process.listener import Listener
from pregel.settings import Settings
from tests.graph.building import build_graph, stored_edges

pytestmark = pytest.mark.lowest


def random_edges(name):
    chance = random.Random(1)
    return [
        (name(int(300 ** chance.random()) - 9), name(chance.randrange(200)), chance.uniform(-1, 9))
        for _ in range(4000)
    ]


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("name", [int, "é{}".format])
def test_the_stored_graph_is_that_of_networkx(tmp_path, directed, name):
    edges = [edge[:2] for edge in random_edges(name)]
    expected = (nx.DiGraph if directed else nx.Graph)(edges)
    expected.add_node(name(2**62))
    graph = build_graph(tmp_path, edges, [name(2**62)], directed, 3, block_edges=700, memory=1000)
    arcs = expected.to_directed()
    assert Keys(graph).array.to_pylist() == sorted(expected)
    assert set(stored_edges(graph)) == set(arcs.edges)
    assert set(stored_edges(graph, "in")) == set(arcs.reverse().edges)
    assert (graph.edges, graph.weighted, graph.facts["isolated"]) == (expected.number_of_edges(), False, 1)
    for side, degrees in (("out", arcs.out_degree), ("in", arcs.in_degree)):
        bins = Counter(degree.bit_length() for _, degree in degrees)
        assert graph.facts["degrees"][side] == [bins[k] for k in range(max(bins) + 1)]
        assert sum(graph.entries[side]) == arcs.number_of_edges()


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("fold", [sum, min, max])
def test_repeats_fold_to_the_same_bits_however_the_input_is_cut(tmp_path, directed, fold):
    edges, given = random_edges(int), defaultdict(list)
    for source, target, weight in edges:
        for pair in {(source, target)} if directed else {(source, target), (target, source)}:
            given[pair].append(weight)
    expected = {pair: fold(weights) for pair, weights in given.items()}
    options = {"directed": directed, "partitions": 2, "repeats": fold.__name__}
    graph = build_graph(tmp_path / "whole", edges, **options)
    assert stored_edges(graph) == pytest.approx(expected)
    assert stored_edges(graph, "in") == {(b, a): weight for (a, b), weight in stored_edges(graph).items()}
    assert graph.facts["least_weight"] == pytest.approx(min(expected.values()))
    assert (
        build_graph(tmp_path / "cut", edges, block_edges=333, memory=1, **options).checksums
        == graph.checksums
    )


def test_repeats_with_different_weights_are_refused_by_name(tmp_path):
    assert stored_edges(build_graph(tmp_path / "same", [("a", "b", 2), ("a", "b", 2)])) == {("a", "b"): 2}
    with pytest.raises(BadInput, match=r"from 'a' to 'b' is given with the weights 2\.0 and 3\.0.*repeats"):
        build_graph(tmp_path / "different", [("a", "b", 2), ("a", "b", 3)])


def test_a_sum_that_overflows_is_refused(tmp_path):
    with pytest.raises(BadInput, match="not a finite number"):
        build_graph(tmp_path, [(1, 2, 1e308)] * 2, repeats="sum")


def test_one_block_of_text_keys_makes_all_keys_text(tmp_path):
    scratch = Scratch(tmp_path, 4)
    numbers = scratch.spill("numbers", Block.of_edges(pa.array([7]), pa.array([10]), np.array([0.5])))
    text = scratch.spill("text", Block.of_edges(pa.array(["7"]), pa.array(["007"])))
    (tmp_path / "graph").mkdir()
    build(
        Runner(Settings(engine="inline"), Listener()),
        scratch,
        [numbers, text],
        GraphSpec(),
        tmp_path / "graph",
        dict,
    )
    assert stored_edges(StoredGraph(tmp_path / "graph")) == {("7", "10"): 0.5, ("7", "007"): 1}


@pytest.mark.parametrize("key", [5, ""])
def test_one_vertex_without_edges_is_a_graph(tmp_path, key):
    graph = build_graph(tmp_path, [], [key])
    assert (Keys(graph).key(0), graph.vertices, graph.edges, stored_edges(graph)) == (key, 1, 0, {})


def test_slots_go_by_partition_then_by_falling_degree(tmp_path):
    expected = nx.gnm_random_graph(200, 900, seed=1, directed=True)
    graph = build_graph(tmp_path, expected.edges, expected, partitions=4)
    partition = partitions_of(pa.array(range(200)), 4)
    by_slot = sorted(expected, key=lambda v: (partition[v], -expected.degree[v], expected.in_degree[v], v))
    assert graph.array(ID_OF_SLOT).tolist() == by_slot
    assert graph.array(SLOT_OF_ID)[by_slot].tolist() == list(range(200))


@pytest.mark.parametrize("stride", [1, 12, 1000])
def test_regular_keys_spread_evenly(stride):
    sizes = np.bincount(partitions_of(pa.array(np.arange(120_000) * stride), 12))
    assert sizes == pytest.approx([10_000] * 12, rel=0.05)
