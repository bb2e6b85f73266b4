"""Tables of every kind, from files and from memory, are read by one set of rules."""

import csv
import datetime as dt

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from pregel import BadInput, PregelClient, PregelWarning, UnknownVertex

PAYMENTS = {"payment_id": [7, 8], "from_account": ["a", "b"], "to_account": ["b", "c"], "amount": [1.5, 2.0]}


def as_file(suffix):
    def write(cells, folder):
        getattr(pd.DataFrame(cells), f"to_{suffix}")(folder / f"t.{suffix}", index=False)
        return folder / f"t.{suffix}"

    return write


KINDS = {
    "text": as_file("csv"),
    "parquet": as_file("parquet"),
    "pandas": lambda cells, _: pd.DataFrame(cells).astype({"from_account": "category"}),
    "arrow": lambda cells, _: pa.table(cells),
    "polars": lambda cells, _: pl.LazyFrame(cells).with_columns(pl.col(pl.String).cast(pl.Categorical)),
    "numpy": lambda cells, _: np.rec.fromarrays(list(cells.values()), names=list(cells)),
}


def ends(table):
    return sorted(zip(table["source"].to_pylist(), table["target"].to_pylist(), strict=True))


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_files_and_memory_share_their_rules_and_warnings(either, tmp_path, kind):
    source = KINDS[kind](PAYMENTS, tmp_path)
    with pytest.warns(PregelWarning, match="columns 'payment_id', 'amount' were dropped: edge_columns="):
        graph = either.ingest(source, "g", repeats="keep")
    assert (graph.report["format"], graph.report["columns"]) == (kind, ["from_account", "to_account"])
    assert ends(either.edges("g")) == [("a", "b"), ("b", "c")]
    graph = either.ingest(source, "h", vertices=source, key="to_account")
    assert graph.edge_columns == {"payment_id": "integer", "amount": "float"}
    assert either.vertices("h")["amount"].to_pylist() == [None, 1.5, 2.0]
    assert either.append("h", KINDS[kind](PAYMENTS | {"from_account": ["x", "y"]}, tmp_path)).edges == 4
    assert either.edges("h", "source = 'y'")["amount"].to_pylist() == [2.0]


def test_a_range_is_not_taken_for_the_ends(client):
    graph = client.ingest(pd.DataFrame({"valid_from": [3], "valid_to": [4], "x": [1], "y": [2]}), "g")
    assert graph.report["columns"] == ["x", "y"]


def test_pairs_and_arrays_are_edges(client):
    for source in [(1, 2), (2, 3)], np.array([[1, 2], [2, 3]]), np.array([[1, 2, 0.5], [2, 3, 4]]):
        graph = client.ingest(source, "g", replace=True)
        assert (ends(client.edges("g")), graph.weighted) == ([(1, 2), (2, 3)], len(source[0]) == 3)
    for source, cause in (
        (np.eye(5), "adjacency matrix"),
        ([(1, 2), (3,)], "same length"),
        ([(1, "a")], "keys"),
    ):
        with pytest.raises(BadInput, match=cause):
            client.ingest(source, "bad")


def test_text_cells_get_the_type_that_all_of_them_have(client, tmp_path):
    cells = {
        "whole": (["1", "", "-3"], [1, None, -3]),
        "real": (["1", "NA", "2,5"], [1.0, None, 2.5]),
        "zip": (["007", "12", ""], ["007", "12", None]),
        "card": (["1", "2", "99999999999999999999"], ["1", "2", "99999999999999999999"]),
        "land": (["NA", "LV", "x;y"], ["NA", "LV", "x;y"]),
        "flag": (["TRUE", "false", ""], [True, False, None]),
        "day": (["2025-01-31", "", ""], [dt.date(2025, 1, 31), None, None]),
        "time": (
            ["2025-01-31 10:00", "2025-02-01", ""],
            [dt.datetime(2025, 1, 31, 10), dt.datetime(2025, 2, 1), None],
        ),
        "zoned": (
            ["2025-01-31T10:00:00+02:00", "", ""],
            [dt.datetime(2025, 1, 31, 8, tzinfo=dt.UTC), None, None],
        ),
        "local": (["31.01.2025", "01.02.2025", ""], [dt.date(2025, 1, 31), dt.date(2025, 2, 1), None]),
        "nothing": (["", "", ""], [None] * 3),
    }
    with (file := tmp_path / "t.csv").open("w", newline="", encoding="utf-8-sig") as out:
        rows = zip("abc", "bca", *(written for written, _ in cells.values()), strict=True)
        csv.writer(out, delimiter=";").writerows([["source", "target", *cells], *rows])
    client.ingest(file, "g", edge_columns="*", vertices=file)
    expected = {name: read for name, (_, read) in cells.items()}
    assert client.edges("g").sort_by("source").select(list(cells)).to_pydict() == expected
    assert client.vertices("g").select(list(cells)).to_pydict() == expected


def test_a_column_that_changes_its_type_far_down_keeps_its_text(tmp_path):
    rows = [f"{n},{n + 1},{n}.50,{n}" for n in range(30_000)] + ["0,0,unknown,0.5"]
    (tmp_path / "t.csv").write_text("\n".join(["source,target,a,b", *rows]))
    with PregelClient(engine="inline", ingest_memory="2MiB", partitions=2) as client:
        assert client.ingest(tmp_path / "t.csv", edge_columns="a,b").edge_columns == {
            "a": "text",
            "b": "float",
        }
        assert client.edges("t", "source = 5").to_pylist() == [
            {"source": 5, "target": 6, "a": "5.50", "b": 5.0}
        ]


def test_what_cannot_be_kept_is_refused(client, tmp_path):
    (tmp_path / "two.csv").write_text("Keys,Values,\nid,risk,age\n1,0.5,30\n")
    with pytest.raises(BadInput, match="line 1: column 3 has no name"):
        client.ingest([(1, 2)], "g", vertices=tmp_path / "two.csv")
    repeated = pd.DataFrame({"source": [1, 1], "target": [2, 2], "n": [3, 4]})
    with pytest.raises(BadInput, match=r'from 1 to 2 is given with 3 and with 4.*repeats="keep"'):
        client.ingest(repeated, "g", edge_columns=["n"], repeats="max")
    with pytest.raises(BadInput, match="several rows with the key 1"):
        client.ingest([(1, 2)], "g", vertices=repeated)
    with pytest.raises(BadInput, match="no column 'm'"):
        client.ingest(repeated, "g", edge_columns=["m"])
    assert client.graphs() == []


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
def test_networkx_attributes_go_both_ways(either, kind):
    network = kind([("a", "b", {"weight": 2.0, "when": dt.date(2025, 1, 1)}), ("a", "b", {"weight": 3.0})])
    network.add_node("alone", tags=["x", "y"], place=[1.5, 2.0])
    network.add_node("a", age=3)
    either.ingest(network, "g")
    back = either.to_networkx("g")
    assert (type(back), nx.utils.graphs_equal(back, network)) == (kind, True)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_any_header_is_a_name_and_an_export_can_be_ingested_again(either, tmp_path, suffix):
    names = ['a, "b"', "../../x", "sum(x); --", "Größe €", "<b>"]
    edges = pd.DataFrame({"source": ["p"], "target": ["q"], **{name: [at] for at, name in enumerate(names)}})
    vertices = pd.DataFrame({"key": ["p", "alone"], **{name: ["u", "v"] for name in names}})
    either.ingest(edges, "g", edge_columns=names, vertices=vertices)
    with pytest.warns(PregelWarning, match="isolated"):
        either.export("g", tmp_path / f"e.{suffix}")
    either.export("g", tmp_path / f"v.{suffix}", vertices=True)
    either.ingest(tmp_path / f"e.{suffix}", "h", edge_columns="*", vertices=tmp_path / f"v.{suffix}")
    assert either.edges("h").to_pylist() == edges.to_dict("records")
    assert either.vertices("h").equals(either.vertices("g"))


def test_a_header_that_is_a_formula_is_exported_as_text(client, tmp_path):
    client.ingest([(1, 2)], "g", vertices=pd.DataFrame({"id": [1], "=1+1": [2], "tags": [["a", "b"]]}))
    with pytest.warns(PregelWarning, match="formulas"):
        client.export("g", tmp_path / "v.csv", vertices=True)
    assert list(csv.reader((tmp_path / "v.csv").read_text().splitlines()))[:2] == [
        ["vertex", "'=1+1", "tags"],
        ["1", "2", '["a", "b"]'],
    ]


def test_a_percent_encoded_key_and_its_plain_spelling_suggest_each_other(client):
    client.ingest([("%C3%81frica", "Éire del Sur"), *((f"K{n}", "M") for n in range(2000))], "g")
    for asked, known in ("África", "%C3%81frica"), ("%C3%89ire_del_Sur", "Éire del Sur"):
        with pytest.raises(UnknownVertex, match=f"did you mean '{known}'"):
            client.neighbors("g", asked)
