"""Mistakes in a query, odd graphs, and searches that are stopped, lose a worker or outgrow the disk."""

import os
import shutil
import signal
import uuid

import pyarrow as pa
import pytest

from pregel.engine.coordinator import matching
from pregel.engine.patterns import searcher
from pregel.engine.patterns.conditions import check
from pregel.engine.plan import Query, Suspended
from pregel.errors import BadParameter, DamagedData, JobFailed
from pregel.graph.stored import StoredGraph
from pregel.process.listener import Stopped
from pregel.schema.mentions import field_of, spell
from tests.patterns.searching import Search, Searchable, as_text

LEAVES = 300
FAN = "(a)<-(hub)->(b)"


@pytest.fixture(scope="module")
def star(tmp_path_factory):
    leaves = range(1, LEAVES + 1)
    edges = pa.table({"source": [0] * LEAVES, "target": leaves, "amount": leaves})
    vertices = pa.table(
        {"vertex": [1, 2, 3], "zip code": ["10", "9", "none"], "has_zip": [True, True, False]}
    )
    return Searchable(tmp_path_factory.mktemp("star"), edges, vertices)


@pytest.fixture
def short_rounds(monkeypatch):
    monkeypatch.setattr(matching, "ROUND_SECONDS", (0, 0))
    monkeypatch.setattr(searcher, "WORK_PER_CALL", 2000)


@pytest.mark.parametrize(
    ("option", "given", "cause"),
    [
        ("where", "c.amount > 1", "no vertex or edge 'c'"),
        ("where", "amount > 1", "as in x.amount"),
        ("where", "has_zip", "as in a.has_zip"),
        ("where", "x > 1", "x is an edge, which has no key"),
        ("where", "x.amont > 1", "did you mean 'amount'"),
        ("where", "a.amount > 1", "belongs to the edges"),
        ("where", "x.amount + a", "true or false for each match"),
        ("where", 'a."zip code" > b', "'a.zip code' is of the type text"),
        ("where", "a < b AND", "missing or out of place"),
        ("where", "a IN (FROM read_text('notes.txt'))", "cannot hold a subquery"),
        ("where", "getenv('HOME') = ''", "cannot use 'getenv'"),
        ("select", ["a", "A"], "lists 'A' twice"),
        ("select", ["x"], "x is an edge"),
        ("select", ["x.amount AS m"], "it takes names"),
    ],
)
def test_a_mistake_names_its_option(star, option, given, cause):
    with pytest.raises(BadParameter, match=cause) as raised:
        check(Query("(a)-[x]->(b)", **{option: given}), StoredGraph(star.folder))
    assert field_of(str(raised.value)) == option


@pytest.mark.parametrize(
    ("pattern", "where", "place", "cause"),
    [
        ("(é)-[x]->(b)", "é < b AND x.amont > 1", "x.amont", "did you mean 'amount'"),
        ("(é)-[x]->(b)", "é < b\nAND AND x.amount > 1", "AND x", "line 2, column 5"),
        ("(a)->(b)", "a < b AND random() > 0", "random", "cannot use 'random'"),
        ("(from)->(to)", "from < to", "< to", 'Write "from" and "to" in double quotes'),
    ],
)
def test_a_mistake_in_the_filter_is_shown_at_its_place(star, pattern, where, place, cause):
    with pytest.raises(BadParameter, match=cause) as raised:
        check(Query(pattern, where), StoredGraph(star.folder))
    *_, line, caret = str(raised.value).splitlines()
    assert line[caret.index("^") :].startswith(place)


def test_a_pattern_without_names_can_only_be_counted(star):
    with pytest.raises(BadParameter, match="names no vertex"):
        check(Query("()->()"), StoredGraph(star.folder))
    assert Search(star, "()->()", count=True).go().result.count == LEAVES


def test_a_vertex_filter_guards_the_formulas_of_its_vertex(star):
    where = 'A.has_zip AND b.HAS_ZIP AND a."zip code"::INTEGER < b."zip code"::INTEGER'
    found = Search(star, FAN, where, ['a."zip code"', "b.zip code"]).go().table
    assert found.to_pylist() == [{"a.zip code": "9", "b.zip code": "10"}]


@pytest.mark.parametrize(
    "keys",
    [
        pa.array([1, 2**63, 2**64 - 1], pa.uint64()),
        pa.array([b"\0", b"a", b"\xff"]),
        pa.array([uuid.UUID(int=number).bytes for number in (1, 2**127, 2**128 - 1)], pa.uuid()),
        pa.array([{"set": "a", "id": 9}, {"set": "a", "id": 10}, {"set": "b", "id": -1}]),
    ],
    ids=["unsigned", "bytes", "uuid", "tuple"],
)
def test_wide_keys_keep_their_order_and_type(tmp_path, keys):
    graph = Searchable(tmp_path, pa.table({"source": keys, "target": keys.take([1, 2, 0])}))
    rising = graph.vertices["vertex"].to_pylist()
    assert rising == keys.to_pylist()
    # The search orders the first condition itself, and leaves the second to DuckDB.
    for where in "a < b AND b < c", "(a < b AND b < c) OR a = c":
        found = Search(graph, "(a)-[x]->(b)->(c)", where, ["a", "x.target", "c"]).go().table
        assert [list(row.values()) for row in found.to_pylist()] == [rising]
    if pa.types.is_struct(keys.type):
        found = (
            Search(graph, "(a)-[x]->(b)", "a.set = b.set AND a = 'a:9'", ["a.id", "x.target.id"]).go().table
        )
        assert found.to_pylist() == [{"a.id": 9, "x.target.id": 10}]


def test_no_matches_still_have_their_columns(star):
    for where in "a = -1", "x.amount < 0", "a < b AND b < a":
        found = Search(star, "(a)-[x]->(b)", where, ["a", "x.amount", "b.zip code"]).go().table
        assert len(found) == 0
        assert found.schema.types == [pa.int64(), pa.int64(), pa.large_string()]


def test_pages_cross_the_files(star, short_rounds):
    search = Search(star, FAN, threads=2).go()
    assert len(search.table) == len(set(as_text(search.table))) == LEAVES * (LEAVES - 1)
    assert search.result.page(1999, 5000) == search.table[1999:6999]
    next(search.plan.result.glob("rows-*")).write_bytes(b"")
    with pytest.raises(DamagedData):
        search.result.batches()


def test_a_search_inside_one_edge_of_a_hub_can_be_cancelled(star):
    """One first edge has 300^6 matches, so this ends only if the search pauses below its first step."""
    fan = ", ".join(f"(hub)->({leaf})" for leaf in "abcdefg")
    search = Search(star, fan, count=True, at={1: lambda search: setattr(search, "stop", Stopped())})
    with pytest.raises(Stopped):
        search.go()
    assert len(Search(star, fan, limit=10).go().table) == 10


@pytest.mark.parametrize("limit", [None, 70_000])
@pytest.mark.parametrize("is_damaged", [False, True])
def test_a_suspended_search_goes_on_with_other_workers(star, short_rounds, limit, is_damaged):
    whole = Search(star, FAN, limit=limit).go().table
    search = Search(star, FAN, limit=limit, workers=3, at={2: lambda own: setattr(own, "stop", Suspended())})
    with pytest.raises(Suspended):
        search.go()
    if is_damaged:
        next(search.plan.result.glob("rows-*")).unlink()
    search.plan = type(search.plan)(**vars(search.plan) | {"workers": 1})
    assert search.go().table == whole
    assert search.resumed_from == (None if is_damaged else 4)
    assert {file.name for file in search.plan.result.iterdir()} == {"manifest.json", *search.result.checksums}


def test_a_lost_worker_costs_only_the_rounds_since_a_checkpoint(star, ray_session, monkeypatch):
    monkeypatch.setattr(matching, "ROUND_SECONDS", (0, 0))
    query = "(a)<-(hub)->(b), (hub)->(c)", "a < 40"
    kill = {1: lambda search: os.kill(search.workers[1].pid, signal.SIGKILL)}
    search = Search(star, *query, engine="ray", workers=2, threads=1, checkpoint_seconds=1e-6, at=kill).go()
    assert (len(search.losses), search.resumed_from) == (1, 2)
    assert len(search.table) == 39 * (LEAVES - 1) * (LEAVES - 2)
    assert search.table == Search(star, *query).go().table


def test_only_an_answer_that_would_not_fit_on_the_disk_is_refused(star, short_rounds, monkeypatch):
    def leave_free(size):
        monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=size))

    usage, rows = shutil.disk_usage("."), LEAVES * (LEAVES - 1)
    monkeypatch.setattr(matching, "SAMPLE_BYTES", 1)
    leave_free(3 * 4 * rows)
    fitting = Search(star, FAN).go()
    assert len(fitting.table) == rows
    assert "Checking that the matches fit on the disk" in fitting.stages

    leave_free(4 * rows)
    assert len(Search(star, FAN, limit=rows // 4).go().table) == rows // 4
    search = Search(star, FAN)
    with pytest.raises(JobFailed, match="would not fit") as raised:
        search.go()
    assert all(way_out in spell(str(raised.value), "cli") for way_out in ("--limit", "--count"))
    assert sum(file.stat().st_size for file in search.plan.result.iterdir()) < rows


def test_lists_that_outgrow_the_memory_fail_the_job(star):
    with pytest.raises(JobFailed, match="job_memory"):
        Search(star, FAN, settings={"job_memory": 1000}).go()
