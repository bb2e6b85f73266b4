"""`cycles` against networkx, and against a search that tries every sequence of edges."""

import datetime
import itertools
import math
import random
from collections import Counter
from fractions import Fraction

import networkx as nx
import pyarrow as pa
import pytest

from pregel import BadParameter, PregelClient
from pregel.engine.plan import Suspended
from tests.algorithms.test_weak_points import table_of
from tests.engine.running import Run, run, store

pytestmark = pytest.mark.slow

NOON = datetime.datetime(2024, 2, 28, 12)
HOUR, MICROSECOND = datetime.timedelta(hours=1), datetime.timedelta(microseconds=1)

# Each type has the times that edges may have, and the values of `within` to try.
TIMES = {
    "integers": (range(-4, 12), [None, 0, 3, 4.9, math.inf]),
    "large integers": (
        [base + offset for base in (-(2**63), 2**60, 2**63 - 4) for offset in range(4)],
        [None, 2, 2**63 - 2**60 - 3, 2.0**63 + 2.0**60, 1e30],
    ),
    "floats": (
        [-math.inf, -1e308, -1.0, -0.0, 0.0, 1e-17, 0.1, 0.3, 0.4, 0.7, 1.0, 1e308, math.inf, math.nan],
        [None, 0.3, 0.6, 1, 1.7e308, math.inf],
    ),
    "dates": ([NOON.date() + 24 * HOUR * days for days in range(9)], [None, 2, 3.5]),
    "timestamps": (
        [
            NOON.replace(year=9000) + HOUR * hours + MICROSECOND * late
            for hours in range(6)
            for late in (0, 1)
        ],
        [None, 1 / 24, 0.125, 1e300],
    ),
    "booleans": ([False, True], [None, 0.5, 1]),
}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with PregelClient(engine="inline", home=tmp_path_factory.mktemp("home"), partitions=3) as client:
        yield client


def random_edges(draws, times):
    """A few vertices are hubs, so there are loops and parallel edges. A tenth of the times are null."""
    keys = draws.sample(range(100), draws.choice([3, 8, 20]))
    ends = [[keys[int(len(keys) * draws.random() ** 1.5)] for _ in "ab"] for _ in range(3 * len(keys) + 6)]
    return [(a, b, draws.choice(times) if draws.random() < 0.9 else None) for a, b in ends]


def ingest(client, edges, directed=True):
    table = pa.table(dict(zip(["source", "target", "moment"], zip(*edges, strict=True), strict=True)))
    options = {"columns": ["source", "target"], "edge_columns": ["moment"], "repeats": "keep"}
    return client.ingest(table, "graph", replace=True, undirected=not directed, **options)


def is_within(first, last, within):
    if within in (None, math.inf):
        return True
    if isinstance(first, datetime.date):
        return (last - first) // MICROSECOND <= round(Fraction(within) * 24 * 3600 * 10**6)
    return last - first <= within


def every_cycle(edges, directed, min_length, max_length, time=None, within=None):
    """A cycle is a set of edges. Of the ways to walk round it, the least list of keys stands for it."""
    leaving, found = {}, {}
    for index, (a, b, at) in enumerate(edges):
        if time is None or not (at is None or at != at):
            for here, there in {(a, b), (a, b) if directed else (b, a)}:
                leaving.setdefault(here, []).append((index, there, at))

    def extend(path, used, times):
        for index, there, at in leaving.get(path[-1], []):
            is_in_time = not (time and times) or (at > times[-1] and is_within(times[0], at, within))
            if index in used or not is_in_time:
                continue
            if there == path[0] and len(path) >= min_length:
                found[used | {index}] = min(found.get(used | {index}, path), path)
            elif there not in path and len(path) < max_length:
                extend((*path, there), used | {index}, (*times, at))

    for start in leaving:
        extend((start,), frozenset(), ())
    return Counter(found.values())


def assert_cycles(result, expected):
    assert Counter(map(tuple, result.tables["cycles"]["vertices"].to_pylist())) == expected
    through = Counter(itertools.chain.from_iterable(expected.elements()))
    assert {key: count for key, count in result.items() if count} == through
    assert result.job.summary == {"cycles": expected.total()}


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("seed", range(4))
def test_without_times_each_choice_of_edges_is_listed_once_from_its_least_key(client, seed, directed):
    edges = random_edges(random.Random(seed), range(5))
    graph = ingest(client, edges, directed)
    for shortest, longest in (1, 1), (2, 2), (1, 3), (4, 4), (2, 5):
        result = client.run("cycles", graph, min_length=shortest, max_length=longest, workers=1 + seed % 3)
        assert_cycles(result, every_cycle(edges, directed, shortest, longest))


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("kind", TIMES)
def test_with_times_each_edge_is_later_and_the_last_is_within_the_window(client, kind, directed):
    (times, windows), draws, found = TIMES[kind], random.Random(f"{kind} {directed}"), 0
    for _ in range(2):
        edges = random_edges(draws, times)
        graph = ingest(client, edges, directed)
        for within in windows:
            params = {"min_length": draws.choice([1, 2, 2]), "max_length": draws.choice([3, 4, 5, 7])}
            params |= {"time": "moment", "within": within}
            expected = every_cycle(edges, directed, **params)
            assert_cycles(client.run("cycles", graph, workers=draws.choice([1, 3]), **params), expected)
            found += sum(len(cycle) > 1 for cycle in expected)
    assert found > 0


@pytest.mark.parametrize("directed", [True, False])
def test_searches_that_take_several_supersteps_miss_and_repeat_nothing(client, directed):
    draws = random.Random(1)
    edges = [(draws.randrange(14), draws.randrange(14), draws.randrange(60)) for _ in range(220)]
    graph = ingest(client, edges, directed)
    for params in {"max_length": 3}, {"max_length": 6, "time": "moment", "within": 25}:
        result = client.run("cycles", graph, **params)
        assert_cycles(result, every_cycle(edges, directed, 2, **params))
        assert result.job.supersteps > 3


def test_plain_python_and_a_filtered_graph_give_the_same_cycles(client):
    edges = random_edges(random.Random(5), range(30))
    kept = [(b, a, at) for a, b, at in edges if at is not None and at != 7]
    graph, expected = ingest(client, edges), every_cycle(kept, True, 2, 5, "moment", 20)
    assert expected
    for compiled in True, False:
        options = {"edges": "moment <> 7", "reverse": True, "compiled": compiled}
        assert_cycles(client.run("cycles", graph, time="moment", within=20, **options), expected)


def test_a_recovery_inside_a_search_gives_networkx_s_cycles_in_the_same_order(tmp_path):
    def stop(_):
        raise Suspended

    network = nx.gnp_random_graph(24, 0.4, seed=1, directed=True)
    graph, folder = store(tmp_path, network, 4), tmp_path / "job"
    whole = run(graph, "cycles")
    assert whole.outcome.supersteps > 4
    folder.mkdir()
    with pytest.raises(Suspended):
        Run(graph, "cycles", folder=folder, workers=2, checkpoint_every=4, at={3: stop}).go()
    resumed = run(graph, "cycles", folder=folder, workers=3)
    assert resumed.resumed_from == 4
    assert (resumed.table, table_of(resumed, "cycles")) == (whole.table, table_of(whole, "cycles"))

    rotations = (
        [cycle[at:] + cycle[:at] for at in range(len(cycle))] for cycle in nx.simple_cycles(network, 5)
    )
    assert sorted(vertices for (vertices,) in table_of(whole, "cycles")) == sorted(map(min, rotations))


def test_the_longest_cycle_that_may_be_asked_for_is_found(client):
    graph = ingest(client, [(key, (key + 1) % 100, (key - 7) % 100) for key in range(100)])
    assert_cycles(client.run("cycles", graph, max_length=99), Counter())
    assert_cycles(client.run("cycles", graph, max_length=100), Counter([tuple(range(100))]))
    assert_cycles(
        client.run("cycles", graph, max_length=100, time="moment"), Counter([(*range(7, 100), *range(7))])
    )


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"within": 3}, "within: it needs the parameter time"),
        ({"within": -1}, "within cannot be -1"),
        ({"min_length": 6}, "max_length: it cannot be less than min_length, which is 6"),
        ({"min_length": 0}, "min_length cannot be 0"),
        ({"max_length": 101}, "max_length cannot be 101"),
        ({"time": "moment"}, "'moment'.* text"),
    ],
)
def test_a_bad_parameter_is_refused_by_name(client, params, cause):
    with pytest.raises(BadParameter, match=cause):
        client.run("cycles", ingest(client, [(1, 2, "early"), (2, 1, "late")]), **params)
