import collections
import dataclasses
import math
import os
import random
import runpy
import signal

import networkx as nx
import pytest

from pregel import BadParameter
from pregel.mapreduce import map_reduce, pairs
from tests.interfaces import ROOT

LINES = ["the cat sat", "", "The dog sat on the cat", "Žubėtė"]


@dataclasses.dataclass(frozen=True)
class Point:
    x: int
    name: str


def identity(key, values):
    return values


@pytest.fixture
def example(ray_session):
    return lambda name: runpy.run_path(str(ROOT / "examples" / f"{name}.py"))[name]


def test_word_count(example):
    assert dict(example("word_count")(LINES)) == collections.Counter(" ".join(LINES).lower().split())


def test_tf_idf(example):
    scores = dict(example("tf_idf")(LINES))
    assert scores["the"] == pytest.approx({1: math.log(2) / 3, 3: 2 * math.log(2) / 6})
    assert scores["žubėtė"] == pytest.approx({4: math.log(4)})


def test_edge_degrees(example):
    graph = nx.relabel_nodes(nx.Graph([*nx.karate_club_graph().edges, (3, 3)]), str)
    expected = [(a, b, graph.degree[a], graph.degree[b]) for a, b in graph.edges]
    assert sorted(example("edge_degrees")(graph.edges)) == sorted(expected)


def test_equal_keys_meet_whichever_process_made_them(ray_session):
    keys = [1, 1.0, True, "1", b"1", None, ("a", 2), frozenset("abc"), Point(1, "p")] * 8
    assert dict(map_reduce(keys, lambda key: [(key, 1)], lambda _, ones: sum(ones))) == collections.Counter(
        keys
    )


@pytest.mark.slow
def test_data_beyond_memory_spills_and_keeps_its_order(monkeypatch, home):
    written = []
    write = pairs.write_buckets
    monkeypatch.setattr(
        pairs, "write_buckets", lambda path, *rest: (written.append(path), write(path, *rest))
    )

    def mapper(item):
        return ((key, item) for key in random.Random(item).sample(range(3000), 2000))

    expected = collections.defaultdict(list)
    for item in range(6):
        for key, value in mapper(item):
            expected[key].append(value)
    found = list(map_reduce(range(6), mapper, identity, engine="inline", ingest_memory="1MB"))
    assert (len(found), dict(found)) == (len(expected), expected)
    assert len(written) > 6
    assert [file.name for file in (home / "scratch").iterdir() if file.is_dir()] == []


def test_a_combiner_shrinks_what_is_shuffled():
    def mapper(item):
        return (("key", 1) for _ in range(1000))

    combined = map_reduce(range(3), mapper, identity, lambda _, values: sum(values), engine="inline")
    assert list(combined) == [("key", [1000] * 3)]


def test_killed_tasks_run_again_and_nothing_counts_twice(ray_session, tmp_path):
    def die_once(name):
        if not (tmp_path / name).exists():
            (tmp_path / name).touch()
            os.kill(os.getpid(), signal.SIGKILL)

    def mapper(item):
        yield item % 2, item
        if item == 7:
            die_once("mapper")

    def reducer(key, values):
        die_once("reducer")
        return sum(values)

    assert dict(map_reduce(range(10), mapper, reducer)) == {0: 20, 1: 25}
    assert {file.name for file in tmp_path.iterdir()} == {"mapper", "reducer"}


def test_errors_come_back_as_themselves_and_no_items_give_no_pairs(ray_session):
    with pytest.raises(ZeroDivisionError):
        list(map_reduce([0], lambda item: [(1, 1 / item)], identity))
    with pytest.raises(BadParameter, match="cannot be a key"):
        list(map_reduce([0], lambda item: [(object(), 1)], identity))
    assert list(map_reduce([], lambda item: [], identity)) == []
