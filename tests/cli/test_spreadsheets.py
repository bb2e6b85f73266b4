"""From a file with a spreadsheet's headers to files that a colleague can open."""

import collections
import datetime
import json

import networkx as nx
import openpyxl
import pyarrow.parquet as pq
import pytest

from tests.interfaces import serving

PAYMENTS = """Payment ID,Value Date,From Account,To Account,Amount (EUR)
P1,2026-01-05,007,042,1234567.89
P2,2026-01-06,042,099,1234000.5
P3,2026-01-09,099,007,1230000
"""


@pytest.fixture(autouse=True, params=["embedded", "remote"])
def _payments(request, cli, monkeypatch, tmp_path):
    monkeypatch.setenv("PREGEL_ENGINE", "inline")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pay.csv").write_text(PAYMENTS)
    with serving() as url:
        if request.param == "remote":
            monkeypatch.setenv("PREGEL_URL", url)
        assert cli("ingest", "pay.csv").exit_code == 0
        yield


def rows_in(path):
    header, *rows = openpyxl.load_workbook(path).active.values
    return [dict(zip(header, row, strict=True)) for row in rows]


def test_an_exported_workbook_is_ingested_as_the_same_graph(cli):
    assert "3 edges" in cli("export", "pay", "-o", "again.xlsx").stdout
    cli("ingest", "again.xlsx")
    assert cli("edges", "again", "--json").stdout == cli("edges", "pay", "--json").stdout
    assert "1234567.89" in cli("edges", "again").stdout


def test_edges_and_groups_go_to_folders(cli, tmp_path):
    assert "3 edges" in cli("export", "pay", "-o", "edges/").stdout
    assert sorted(pq.read_table("edges")["Payment ID"].to_pylist()) == ["P1", "P2", "P3"]
    (tmp_path / "accounts.csv").write_text("account,land\n007,LV\n042,LV\n099,EE\n")
    cli("join", "pay", "accounts.csv")
    cli("groups", "pay", "--by", "land", "-o", "lands/")
    assert pq.read_table("lands", columns=["land", "size"]).to_pydict() == {
        "land": ["LV", "EE"],
        "size": [2, 1],
    }
    assert "has no levels" in cli("groups", "pay", "--by", "land", "--level", 1).stderr


@pytest.mark.parametrize(
    ("command", "where", "advice"),
    [
        (["edges", "pay"], "Value Date > '2026-01-01'", '"Value Date"'),
        (["edges", "pay"], "amount (eur) > 5 AND \"Value Date\" > 'Payment ID'", '"Amount (EUR)"'),
        (["match", "(a)-[x]->(b)"], "x.Value Date > '2026-01-01'", 'x."Value Date"'),
        (["match", "(a)-[x]->(b)"], "x.Amount (EUR) > 5", 'x."Amount (EUR)"'),
    ],
)
def test_a_name_that_lacks_its_quotes_is_shown_with_them(cli, command, where, advice):
    assert f"in double quotes: {advice}" in cli(*command, "--where", where).stderr


def test_a_graph_is_not_taken_for_a_pattern(cli):
    assert "give a pattern" in cli("match", "pay").stderr


@pytest.mark.slow
def test_a_match_on_the_newest_graph_gives_whole_payments(cli):
    cli("match", "(a)-[x]->(b)", "--where", "a = '007'", "--select", "b.*,x.*", "-o", "out.xlsx")
    payment = {"Payment ID": "P1", "Value Date": datetime.datetime(2026, 1, 5), "Amount (EUR)": 1234567.89}
    edge = {"source": "007", "target": "042", **payment}
    assert rows_in("out.xlsx") == [{"b": "042", **{f"x.{name}": cell for name, cell in edge.items()}}]


@pytest.mark.slow
def test_a_run_saves_the_table_that_is_asked_for(cli):
    assert "--table cycles" in cli("run", "cycles", "-o", "counts.csv").stderr
    assert "007, 042, 099" in cli("run", "cycles", "--table", "cycles", "-o", "rings.xlsx").stdout
    assert rows_in("rings.xlsx") == [{"vertices_1": "007", "vertices_2": "042", "vertices_3": "099"}]
    assert "'rings'" in cli("run", "cycles", "--table", "rings").stderr


@pytest.mark.slow
def test_groups_at_a_level_come_with_the_groups_that_hold_them(cli):
    graph = nx.ring_of_cliques(40, 3)
    nx.write_edgelist(graph, "cliques.txt", data=False)
    cli("ingest", "cliques.txt", "--undirected")
    cli("run", "leiden", "-p", "levels=true", "--store", "topic")
    members = collections.defaultdict(list)
    for row in json.loads(cli("vertices", "cliques", "--json").stdout):
        members[tuple(row["topic_levels"][:2])].append(row["vertex"])
    expected = {path: (len(keys), graph.subgraph(keys).size()) for path, keys in members.items()}
    for by in "topic_levels", "topic_community":
        cli("groups", "cliques", "--by", by, "--level", 2, "-o", "topics.xlsx")
        rows = rows_in("topics.xlsx")
        assert {
            (row["level_1"], row["level_2"]): (row["size"], row["internal_edges"]) for row in rows
        } == expected
        assert len({row["level_1"] for row in rows}) < len(rows)
    assert "no level 99" in cli("groups", "cliques", "--by", "topic_levels", "--level", 99).stderr
