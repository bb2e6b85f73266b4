"""Cells as people save them, in a small file and in one whose blocks are read apart."""

import csv
import datetime as dt

import networkx as nx
import pyarrow as pa
import pytest

from pregel import BadInput, PregelClient
from pregel.ingest.edgelist import cell_types
from tests.ingest.files import rows, written

JANUARY_31, FEBRUARY_1 = dt.date(2025, 1, 31), dt.date(2025, 2, 1)
# Each column has two cells, and what they are read as. None stands for the cells themselves.
COLUMNS = {
    "points": (["01.02.2025", "31.01.2025"], [FEBRUARY_1, JANUARY_31]),
    "month first": (["02/01/2025", "1/31/2025"], [FEBRUARY_1, JANUARY_31]),
    "names": (["1-Feb-25", "January 31, 2025"], [FEBRUARY_1, JANUARY_31]),
    "clock": (
        ["2/1/25 12:05 AM", "1/31/25 1:05 PM"],
        [dt.datetime(2025, 2, 1, 0, 5), dt.datetime(2025, 1, 31, 13, 5)],
    ),
    "two orders": (["31/01/2025", "01/31/2025"], None),
    "german": (["1.200", "1.500,25"], [1200, 1500.25]),
    "english": (["1,200", "2.5"], [1200, 2.5]),
    "dollars": (["$1,200.50", "($3.00)"], [1200.5, -3]),
    "euros": (["120,50 €", "-1 200,00 €"], [120.5, -1200]),
    "minus last": (["7.10-", "1,200.50"], [-7.1, 1200.5]),
    "two currencies": (["$5", "€5"], None),
    "two marks": (["1,5", "2.5"], None),
    "full width": (["\uff11\uff12.\uff15", "3"], [12.5, 3]),
    "error": (["#DIV/0!", "2"], [None, 2]),
    "namibia": (["NA", "LV"], None),
    "versions": (["1.2.10", "1.3.11"], None),
    "nanoseconds": (["2025-01-31 10:00:00.000000001", "2025-01-31 10:00:00.000000002"], None),
    "zones": (["2025-01-31 10:00", "2025-01-31 10:00Z"], None),
    "long fractions": (["0.1", "0.10000000000000000001"], None),
    "printed floats": (["0.30000000000000004", "1.000000000000000056e-01"], [0.1 + 0.2, 0.1]),
    "huge": (["9007199254740993", "0.5"], None),
}


@pytest.fixture
def client():
    with PregelClient(engine="inline", ingest_memory="2MiB", partitions=2) as client:
        yield client


@pytest.mark.parametrize("copies", [1, 1000])
def test_a_column_has_the_one_reading_that_fits_all_of_it(client, tmp_path, copies):
    first, second = zip(*(cells for cells, _ in COLUMNS.values()), strict=True)
    # The blank lines keep the last row out of the others' blocks.
    lines = [*([n, n + 1, *first] for n in range(copies)), *[[]] * 200 * copies, [copies, 0, *second]]
    with (file := tmp_path / "t.csv").open("w", newline="") as out:
        csv.writer(out).writerows([["source", "target", *COLUMNS], *lines])
    client.ingest(file, "g", vertices=file, key="source")
    expected = {name: read or cells for name, (cells, read) in COLUMNS.items()}
    for table in client.edges("g").sort_by("source"), client.vertices("g"):
        assert table.take([0, copies]).select(list(COLUMNS)).to_pydict() == expected


@pytest.mark.parametrize(
    ("cell", "option", "value", "expected"),
    [("01/02/2025", "date_order", "dmy", FEBRUARY_1), ("1.200", "decimal", "comma", 1200)],
)
def test_a_cell_in_doubt_is_refused_with_the_option_that_settles_it(
    client, tmp_path, cell, option, value, expected
):
    edges = written(tmp_path, {"e.csv": f"source;target;x\na;b;{cell}\n", "v.csv": f"id;x\na;{cell}\n"})
    with pytest.raises(BadInput, match=f"column 'x'.*{option}=\"{value}\""):
        client.ingest(edges, "g")
    client.ingest(edges, "g", **{option: value})
    assert rows(client, client.append("g", edges)) == [["a", "b", expected]] * 2
    with pytest.raises(BadInput, match=f'{option}="{value}"'):
        client.join("g", tmp_path / "v.csv")
    assert (
        client.vertices(client.join("g", tmp_path / "v.csv", **{option: value}))["x"][0].as_py() == expected
    )


@pytest.mark.parametrize("gap", [0, 200_000])
def test_keys_are_integers_only_if_their_whole_column_is_like_floats(client, tmp_path, gap):
    for last, keys in (
        ("2,3.0", [1, 2, 3]),
        ("2,3", ["1", "2", "2.0", "3"]),
        ("x,3.0", ["1", "2.0", "3.0", "x"]),
    ):
        file = written(tmp_path, {"e.csv": "source,target\n1,2.0\n" + "\n" * gap + last})
        assert client.vertices(client.ingest(file, replace=True))["vertex"].to_pylist() == keys


def test_a_table_with_keys_like_floats_matches_integers(client, tmp_path):
    table = written(tmp_path, {"v.csv": "id,n\n1.0,5\n2.0,6\n"})
    assert client.vertices(client.ingest([(1, 2)], "g", vertices=table))["n"].to_pylist() == [5, 6]


@pytest.mark.parametrize(("last", "count"), [("Total,3", 2), (",3", 2), ("oak,3", 3), ("Total,4", 3)])
def test_a_row_of_totals_is_no_vertex(client, tmp_path, last, count):
    table = written(tmp_path, {"v.csv": f"id,n\nash,1\nelm,2\n{last}\n"})
    assert client.ingest([("ash", "elm")], "g", vertices=table).vertices == count


@pytest.mark.parametrize("gap", [0, 200_000])
def test_a_row_of_totals_is_no_edge(client, tmp_path, gap):
    top = "source;target;weight\na;b;1.200\n" + "\n" * gap + "b;c;0,5\n"
    graph = client.ingest(written(tmp_path, {"e.csv": f"{top}Total;;1.200,5\n"}))
    assert (rows(client, graph), graph.report["total_rows"]) == ([["a", "b", 1200], ["b", "c", 0.5]], 1)
    with pytest.raises(BadInput, match="the target is empty"):
        client.ingest(written(tmp_path, {"f.csv": f"{top}Total;;7\n"}))


def test_a_table_gives_no_stray_vertices(client, tmp_path):
    table = written(tmp_path, {"v.csv": "id,n\nA\u030asa,1\nBo,2\n", "w.csv": "```csv\nid,n\nBo,2\n```\n"})
    for name in "\u00c5sa", "A\u030asa":
        assert client.ingest([(name, "Bo")], "g", vertices=table, replace=True).vertices == 2
    with pytest.raises(BadInput, match=r"line 4.*Markdown"):
        client.join("g", tmp_path / "w.csv")


def test_a_byte_order_mark_outranks_the_encoding(client, tmp_path):
    files = {"e.csv": "source,target\nÅ,b\n".encode("cp1252"), "v.csv": "id,n\nÅ,é\n".encode("utf-8-sig")}
    graph = client.ingest(written(tmp_path, files), vertices=tmp_path / "v.csv", encoding="cp1252")
    assert client.vertices(graph).to_pydict() == {"vertex": ["b", "Å"], "n": [None, "é"]}


@pytest.mark.filterwarnings("ignore:.*formulas")
@pytest.mark.parametrize("suffix", [".csv", ".tsv"])
@pytest.mark.parametrize(
    "keys",
    [["@ann", "+4917", "=1", "'=1", "''@", "'x", "-a", " =b", "\tc", "#", "'2.0", "2.0"], ["1.0", "2.0"]],
)
def test_exported_keys_come_back(client, tmp_path, keys, suffix):

    graph = client.ingest(nx.cycle_graph(keys, nx.DiGraph), "g")
    client.export(graph, tmp_path / f"e{suffix}")
    assert rows(client, client.ingest(tmp_path / f"e{suffix}")) == rows(client, graph)
    client.join(graph, {"vertex": keys, "name": [f"@{key}" for key in keys]})
    client.export("g", tmp_path / f"v{suffix}", vertices=True)
    assert client.vertices(client.join("e", tmp_path / f"v{suffix}")) == client.vertices("g")


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        *((cell, float(cell)) for cell in ("0", "-0.5", ".5", "5.", "-12.25")),
        *((cell, cell) for cell in ("01.5", "-007", "0.", "-0.", "1.2.3", "1-2", "1/2", "-", ".")),
    ],
)
def test_one_cell_far_down_a_column_of_decimals_counts(cell, value):
    cells = pa.array(["1.5"] * 300 + [cell], pa.large_string())
    assert cell_types.typed(cells)[-1].as_py() == value


@pytest.mark.parametrize("cell", ["20250131", "2025-01-31 ", "+025-01-31", "2025-02-30", "7"])
def test_one_cell_that_is_no_day_leaves_a_column_of_days_as_text(cell):
    cells = pa.array(["2025-01-31"] * 300 + [cell], pa.large_string())
    assert cell_types.typed(cells).equals(cells)
