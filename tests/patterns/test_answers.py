"""Random patterns and filters give the rows that DuckDB's self-joins give."""

import datetime
import itertools
import math
import random

import networkx as nx
import pyarrow as pa
import pytest

from pregel.engine.coordinator import matching
from pregel.engine.patterns import joined_lists, searcher, triangles
from pregel.engine.patterns.search import search
from tests.patterns.searching import Search, Searchable, as_text, written

pytestmark = pytest.mark.bounds

# In these, {v} and {w} stand for vertices, and {x} and {y} for edges.
CONDITIONS = """
    {v} < {w}; {v} >= {w}; {v} <> {w}; {v} = {w}; {v}.country = 'fr'; {v}.country = {w}.country;
    {v}.country < {w}.country; {v}.age < {w}.age; {v}.age <> {w}.age; {v}.age IS NULL; {v}.age + 5 >= {w}.age;
    {v}.in_degree > {w}.out_degree; {v}.out_degree > 2; {v}.is_shop; {v}.is_shop = {w}.is_shop;
    ({v}.age < {w}.age OR {v}.is_shop); NOT {v}.age < {w}.age; lower({v}.country) >= {w}.country; true;
    {x}.day < {y}.day; {x}.day <= {y}.day; {x}.day = {y}.day; {x}.day > '2025-01-04'; {x}.day < {y}.seen;
    {y}.day BETWEEN {x}.day AND {x}.day + 3; {y}.day - {x}.day <= 2; {x}.amount > 0.9 * {y}.amount;
    {x}.amount <> {y}.amount; {x}.amount >= {v}.age; {x}.fee < {y}.fee; {x}.fee <= {y}.fee;
    {x}.fee * 2 > {y}.amount;
    {x}.note = {y}.note; {x}.note < {v}.country; {x}.note IS NOT NULL; {x}.amount + {y}.amount > {v}.age;
    {x}.source = {v}; {x}.target < {y}.target; {x}.large < {y}.large; {x}.large >= {y}.amount;
    {x}.amount > {v}.age + {w}.age; {x}.seen > {y}.seen + INTERVAL 1 HOUR
"""
COLUMNS = "{v} {v} {v}.country {v}.age {v}.in_degree {x}.amount {x}.day {x}.note {x}.source {x}.fee {x}.large"


def random_graph(home, seed, directed, has_repeats, key=int):
    """It has a hub, loops, nulls in every column, and integers at the ends of their range."""
    rng, size = random.Random(seed), 11
    pairs = [(rng.randrange(size), rng.randrange(size)) for _ in range(30)]
    pairs += [(3, other) if rng.random() < 0.6 else (other, 3) for other in range(size)]
    pairs += pairs[:8] * has_repeats
    if not has_repeats:
        pairs = list(dict.fromkeys(pair if directed else tuple(sorted(pair)) for pair in pairs))

    def column(values, count=None):
        return [None if rng.random() < 0.1 else rng.choice(values) for _ in range(count or len(pairs))]

    start = datetime.datetime(2025, 1, 1)
    edges = {
        "source": [key(source) for source, _ in pairs],
        "target": [key(target) for _, target in pairs],
        "amount": column([9, 10, 18, 20, 27, 30, -4]),
        "fee": column([-0.0, 0.0, 4.5, -2.5, -7.0, 15.0, float("inf")]),
        "day": column([(start + datetime.timedelta(day)).date() for day in range(8)]),
        "seen": column([start + datetime.timedelta(hours=12 * half) for half in range(16)]),
        "note": column(["", "de", "rent", "é"]),
        "large": column([-(2**63), 2**63 - 1, 2**63 - 2, 10]),
    }
    vertices = {
        "vertex": list(map(key, range(size + 2))),
        "country": column(["fr", "de", "Fr"], size + 2),
        "age": column([5, 10, 20, 25], size + 2),
        "is_shop": column([True, False], size + 2),
    }
    options = {"repeats": "keep"} if has_repeats else {}
    return Searchable(home, pa.table(edges), pa.table(vertices), directed, **options)


def random_query(rng):
    vertices = list("abcde"[: rng.choice([1, 2, 3, 3, 4, 4, 5])])
    pairs = [(vertex, rng.choice(vertices[:at])) for at, vertex in enumerate(vertices) if at]
    pairs += [rng.choices(vertices, k=2) for _ in range(rng.choice([0, 0, 1, 1, 2]))]
    edges = [(f"x{at}", *rng.sample(list(pair), 2), rng.random() < 0.6) for at, pair in enumerate(pairs)]
    absent = [
        (None, *rng.choices(vertices, k=2), rng.random() < 0.6) for _ in range(rng.choice([0, 0, 1, 2]))
    ]

    def filled(templates):
        template = rng.choice([own for own in templates if edges or "{x}" not in own])
        v, w = rng.sample(vertices * (2 if len(vertices) == 1 else 1), 2)
        x, y = rng.choices([edge[0] for edge in edges] or [None], k=2)
        return template.format(v=v, w=w, x=x, y=y).strip()

    where = " AND ".join(filled(CONDITIONS.split(";")) for _ in range(rng.choice([0, 1, 1, 2, 3])))
    select = list(dict.fromkeys(filled(COLUMNS.split()) for _ in range(rng.randint(1, 4))))
    return vertices, edges, absent, where or None, select


@pytest.fixture
def interrupted_often(monkeypatch):
    """Every way in which a search pauses and goes on then happens on a tiny graph."""
    monkeypatch.setattr(searcher, "WORK_PER_CALL", 700)
    monkeypatch.setattr(searcher, "BATCH_MATCHES", 257)
    monkeypatch.setattr(joined_lists, "PIECE_EDGES", 5)
    monkeypatch.setattr(matching, "SEGMENTS_PER_THREAD", 2)
    monkeypatch.setattr(matching, "ROUND_SECONDS", (0, 0))


def check_random_queries(graph, seed, queries):
    rng, with_rows = random.Random(seed), 0
    for _ in range(queries):
        vertices, edges, absent, where, select = query = random_query(rng)
        pattern, expected = written(vertices, edges, absent), graph.joined(*query)
        found = Search(graph, pattern, where, select, threads=1).go().table
        assert found.column_names == select
        are_equal = as_text(found) == expected  # A diff of long lists would take minutes.
        assert are_equal, (pattern, where, select, len(found), len(expected))
        assert Search(graph, pattern, where, count=True).go().result.count == len(expected), (pattern, where)
        with_rows += bool(expected)
    assert with_rows > queries / 4


@pytest.mark.parametrize(
    ("directed", "has_repeats", "key"),
    [(True, True, int), (True, False, "é{}".format), (False, True, "{}th".format), (False, False, int)],
)
def test_random_queries(tmp_path, monkeypatch, directed, has_repeats, key):
    monkeypatch.setattr(joined_lists, "PIECE_EDGES", 3)  # A list that is read before it is copied then shows.
    seed = 2 * directed + has_repeats
    check_random_queries(random_graph(tmp_path, seed, directed, has_repeats, key), seed, 30)


def test_rows_have_one_order_however_the_work_is_cut(tmp_path, request):
    graph, rng = random_graph(tmp_path, 7, True, True), random.Random(7)
    queries = [random_query(rng) for _ in range(12)]
    queries = [(written(*query[:3]), *query[3:]) for query in queries]
    wholes = [Search(graph, *query, threads=1).go().table for query in queries]
    request.getfixturevalue("interrupted_often")
    for query, whole in zip(queries, wholes, strict=True):
        assert Search(graph, *query, workers=2, threads=2).go().table == whole, query
        limit = rng.randint(1, len(whole) + 2)
        assert Search(graph, *query, limit, workers=3, threads=1).go().table == whole[:limit], (query, limit)
        assert Search(graph, *query, limit, True).go().result.count == min(limit, len(whole))


@pytest.fixture(scope="module")
def hubs(tmp_path_factory):
    """Hubs with lists that are a hundred times as long as others, so that the search leaps and searches."""
    rng = random.Random(1)
    graph = nx.gnm_random_graph(700, 1200, seed=1, directed=True)
    graph.add_edges_from((hub, other) for hub in (5, 300) for other in rng.sample(range(700), 500))
    graph.add_edges_from((other, hub) for hub in (5, 650) for other in rng.sample(range(700), 400))
    graph.add_edges_from(itertools.combinations(range(295, 304), 2))
    edges = pa.table(list(zip(*graph.edges, strict=True)), ["source", "target"])
    homes = tmp_path_factory.mktemp("directed"), tmp_path_factory.mktemp("undirected")
    return graph, Searchable(homes[0], edges), Searchable(homes[1], edges, directed=False)


@pytest.mark.parametrize("length", [2, 3, 4, 5])
def test_rings_through_hubs(hubs, length, interrupted_often, monkeypatch):
    monkeypatch.setattr(searcher, "WORK_PER_CALL", 50_000)
    graph, stored, _ = hubs
    names = "abcde"[:length]
    pattern = "->".join(f"({name})" for name in names + "a")
    found = Search(stored, pattern, " AND ".join(f"a < {name}" for name in names[1:])).go().table
    rings = [ring for ring in nx.simple_cycles(graph, length) if len(ring) == length]
    rings = [tuple(ring[ring.index(min(ring)) :] + ring[: ring.index(min(ring))]) for ring in rings]
    assert as_text(found) == sorted(map(repr, rings))


def test_going_on_with_marks_that_rule_out_the_paused_path(tmp_path, monkeypatch):
    """Marks only save work, so a call may have them where the one that paused did not."""
    rng = random.Random(1)

    def sometimes_unmarked(plan, *arguments):
        tests = plan.tests.copy()
        tests.bit *= rng.random() < 0.5
        return search(plan._replace(tests=tests), *arguments)

    monkeypatch.setattr(searcher, "search", sometimes_unmarked)
    monkeypatch.setattr(searcher, "WORK_PER_CALL", 300)
    graph = nx.gnm_random_graph(60, 150, seed=2, directed=True)
    stored = Searchable(tmp_path, pa.table(list(zip(*graph.edges, strict=True)), ["source", "target"]))
    rings = sum(len(ring) == 5 for ring in nx.simple_cycles(graph, 5))
    assert len(Search(stored, "(a)->(b)->(c)->(d)->(e)->(a)").go().table) == 5 * rings


@pytest.mark.parametrize("size", [3, 4, 8])
@pytest.mark.parametrize("more", ["", " AND a >= 0"])  # Any further condition takes the general plan.
def test_cliques_in_the_order_of_their_keys(hubs, size, more):
    graph, _, stored = hubs
    names = list("abcdefgh"[:size])
    pattern = ", ".join(f"({a})-({b})" for a, b in itertools.combinations(names, 2))
    rising = random.Random(size).sample(names, size)
    where = " AND ".join(f"{b} > {a}" for a, b in itertools.pairwise(rising)) + more
    simple = nx.Graph(graph)
    simple.remove_edges_from(list(nx.selfloop_edges(simple)))
    cliques = {
        part for whole in nx.find_cliques(simple) for part in itertools.combinations(sorted(whole), size)
    }
    assert as_text(Search(stored, pattern, where, rising).go().table) == sorted(map(repr, cliques))
    assert Search(stored, pattern, where, count=True).go().result.count == len(cliques) > 0


@pytest.mark.parametrize("size", [4, 5, 6])
def test_counting_cliques_whose_candidates_fill_several_words(tmp_path, size, interrupted_often, monkeypatch):
    """In a complete graph of several parts, a clique takes one vertex from each of some parts."""
    monkeypatch.setattr(searcher, "WORK_PER_CALL", 30 ** (size - 2))
    parts = [9, 14, 20, 25, 30, 31, 40]
    graph = nx.complete_multipartite_graph(*parts)
    edges = pa.table(list(zip(*graph.edges, strict=True)), ["source", "target"])
    names = "abcdef"[:size]
    pattern = ", ".join(f"({a})-({b})" for a, b in itertools.combinations(names, 2))
    where = " AND ".join(f"{a} < {b}" for a, b in itertools.pairwise(names))
    monkeypatch.setattr(matching, "ROUND_SECONDS", (0.01, 0.01))
    search = Search(Searchable(tmp_path, edges, directed=False), pattern, where, count=True, workers=2).go()
    assert search.result.count == sum(map(math.prod, itertools.combinations(parts, size)))


@pytest.mark.parametrize("hubs", [1, 64, 100, 1100, 1 << 12])
def test_counting_triangles_of_hubs_and_other_vertices(tmp_path, hubs, monkeypatch):
    monkeypatch.setattr(triangles, "HUBS", hubs)
    monkeypatch.setattr(searcher, "WORK_PER_CALL", 50)
    graph = nx.powerlaw_cluster_graph(1500, 6, 0.5, seed=hubs)
    edges = pa.table(list(zip(*graph.edges, strict=True)), ["source", "target"])
    stored = Searchable(tmp_path, edges, directed=False)
    search = Search(stored, "(a)-(b)-(c)-(a)", "a < b AND b < c", count=True, workers=2).go()
    assert search.result.count == sum(nx.triangles(graph).values()) // 3


def test_a_clique_of_a_directed_graph_has_a_row_for_each_choice_of_edges(hubs):
    edges = [("x", "a", "b", False), ("y", "b", "c", False), ("z", "c", "a", False)]
    query = "b < a AND a < c", ["a", "b", "c"]
    expected = hubs[1].joined("abc", edges, [], *query)
    assert as_text(Search(hubs[1], written("abc", edges), *query).go().table) == expected


def test_more_tests_than_the_marks_have_bits(tmp_path):
    graph = random_graph(tmp_path, 3, True, False)
    names = list("abcdef")
    edges = [(f"x{a}", a, b, False) for a, b in itertools.pairwise(names)]
    far = [(a, b) for a, b in itertools.combinations(names, 2) if names.index(b) - names.index(a) > 1]
    absent = [(None, *(pair if at % 3 else pair[::-1]), True) for at, pair in enumerate(far)]
    absent += [(None, *pair, False) for pair in far[::2]]
    where = " AND ".join(f"{name}.out_degree < 50" for name in names)
    expected = graph.joined(names, edges, absent, where, names)
    assert as_text(Search(graph, written(names, edges, absent), where).go().table) == expected != []
