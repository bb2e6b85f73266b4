"""What a filter can say, and all that it cannot do."""

import datetime
import socket
import threading
import time

import pyarrow as pa
import pytest

from pregel import BadParameter
from pregel.graph.filtering.syntax import Expression

pytestmark = pytest.mark.lowest

ODD = 'a "b", c; DROP TABLE x --/../%s'
CELLS = {
    "vertex": ["a" * 60, "b", "c"],
    "Amount €": [1.0, None, float("nan")],
    ODD: [1, 2, 3],
    "x": [1, 2, 3],
    "X": [3, 2, 1],
    "day": [datetime.date(2025, 1, day) for day in (1, 2, 3)],
    "seen": [datetime.datetime(2025, 1, 1, hour, tzinfo=datetime.UTC) for hour in (1, 2, 3)],
    "tags": [["p", "q"], [], None],
    "good": [True, None, False],
}


@pytest.fixture
def passing(client):
    client.ingest([("b", "c")], "g", vertices=pa.table(CELLS))
    return lambda where: "".join(key[0] for key in client.vertices("g", where)["vertex"].to_pylist())


def test_filters_mean_what_sql_means(passing):
    expected = {
        '"Amount €" >= 1': "a",
        '"amount €" IS NULL': "bc",
        'NOT ("Amount €" >= 1)': "",
        '"' + ODD.replace('"', '""') + '" = 2': "b",
        "x = 1 OR X = 1": "ac",
        "day >= '2025-01-02' AND year(day) = 2025": "bc",
        "day BETWEEN DATE '2025-01-02' - INTERVAL 1 DAY AND '2025-01-02'": "ab",
        "seen > '2025-01-01 01:30'": "bc",
        "list_contains(tags, 'q')": "a",
        "good": "a",
        "coalesce(good, true)": "ab",
        "vertex IN ('b', 'z') OR vertex LIKE 'a_a%'": "ab",
        "vertex NOT ILIKE 'B' -- a comment": "ac",
        "vertex LIKE '.'": "",
        "in_degree > out_degree": "c",
        "CASE x WHEN 1 THEN true ELSE x::VARCHAR = '3' END": "ac",
        "true": "abc",
    }
    assert {where: passing(where) for where in expected} == expected


def test_a_mistake_is_named(passing):
    mistakes = {
        "dya > 1": "did you mean 'day'",
        "x +": "missing or out of place",
        "(x > 1": "a bracket is not closed",
        "vertex = 'a": "a quote is not closed",
        "x ≥ 1": "write >= for ≥",
        "vertex = Paris": "Text goes in plain single quotes",
        "day > 2025-01-01": "a date cannot be compared with a whole number",
        "day > '31.01.2025'": "'31.01.2025' is not a date",
        "day LIKE '2025%'": "only text can be matched",
        "lower(x) = 'a'": "lower cannot take a",
        "regexp_matches(vertex, '(')": "a regular expression is malformed",
        "": "it is empty",
        "x + 1": "true or false",
        "vertex::INTEGER > 0": "is not a whole number, in the column 'vertex'",
        "vertex > 1": "'vertex' is of the type text",
        "random() < 0.5": "cannot use 'random'",
        "sum(x) > 1": "cannot use 'sum'",
    }
    for where, cause in mistakes.items():
        with pytest.raises(BadParameter, match=cause):
            passing(where)


def test_a_filter_reaches_no_file_network_extension_or_second_statement(passing, tmp_path):
    secret, written = tmp_path / "secret.csv", tmp_path / "written.csv"
    secret.write_text("word\nswordfish\n")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/a.csv"
        for where in [
            f"(SELECT word::INTEGER FROM '{secret}') > 0",
            f"vertex IN (FROM read_csv('{secret}'))",
            f"EXISTS (FROM read_text('{url}'))",
            f"word = 'x' FROM '{secret}'",
            f"true UNION ALL SELECT word::BOOLEAN FROM '{secret}'",
            f"true; COPY (SELECT 1) TO '{written}'",
            "true; SELECT true",
            "true; LOAD httpfs",
            "true) OR (true",
            "true, true",
            "true WHERE false",
            "true LIMIT 1",
            "DISTINCT good",
            "COLUMNS('.*') IS NULL",
            "row_number() OVER () = 1",
            "getenv('HOME') = ''",
            "current_setting('temp_directory') = ''",
            "'::1'::INET IS NULL",
            "x = ?",
        ]:
            with pytest.raises(BadParameter) as refusal:
                passing(where)
            assert "swordfish" not in str(refusal.value)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert not written.exists()


def nested(template, depth):
    return "x" if depth == 0 else template.format(nested(template, depth - 1))


def test_a_filter_cannot_run_without_end(passing):
    assert passing(f"vertex LIKE '{'%a_' * 25}%b'") == ""
    for where in [
        "(WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r) SELECT max(n) FROM r) > 0",
        "len(range(10000000000)) > 0",
        "length(repeat('a', 2000000000)) > 0",
        "[y FOR y IN tags] IS NULL",
        "sleep_ms(100000) IS NULL",
        "[1]::INTEGER[100000] IS NULL",
        nested("CASE {} WHEN 1 THEN 1 WHEN 2 THEN 2 END", 40) + " = 1",
        nested("({} BETWEEN 0 AND 1)", 40),
        nested("({} IN (0, 1))", 40),
        nested("nullif({}, 1)", 40) + " = 1",
        "(" * 4000 + "true" + ")" * 4000 + " + 1" * 400,
        "true OR " * 2000 + "true",
    ]:
        with pytest.raises(BadParameter):
            passing(where)


def test_the_database_itself_refuses_files(passing, tmp_path, monkeypatch):
    """This is the second guard, in case the check of the syntax lets something through."""
    (tmp_path / "a.csv").write_text("a\n1\n")
    sql = f"SELECT (SELECT count(*) > 0 FROM '{tmp_path}/a.csv')"
    monkeypatch.setattr(Expression, "select", lambda *_: sql)
    with pytest.raises(BadParameter, match="file system operations are disabled"):
        passing("true")


def test_a_server_gives_the_same_errors(either):
    either.ingest([("1", "b")], "g")
    for where, cause in (
        ("vertx = 'b'", "did you mean 'vertex'"),
        ("vertex::INTEGER > 0", "is not a whole number"),
    ):
        with pytest.raises(BadParameter, match=cause):
            either.vertices("g", where)
        with pytest.raises(BadParameter, match=cause):
            either.subgraph("g", "h", vertices=where)
    assert [graph.name for graph in either.graphs()] == ["g"]


def test_no_timer_outlives_a_filter(client, monkeypatch):
    """It would close DuckDB's connection on its own thread, and abort a process that is exiting."""
    timers, run = [], threading.Timer.run

    def run_late(timer):
        timers.append(timer)
        run(timer)
        time.sleep(0.05)

    client.ingest([(1, 2)], "timed")
    monkeypatch.setattr(threading.Timer, "run", run_late)
    client.edges("timed", "source = 1")
    assert {timer.is_alive() for timer in timers} == {False}
