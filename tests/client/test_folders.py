"""A result that is saved as a folder of Parquet parts."""

import errno
import uuid

import duckdb
import networkx as nx
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pregel import BadParameter, PregelClient, PregelError, cluster
from pregel.jobs import parquet_parts
from pregel.jobs.parts_folder import PartsFolder
from pregel.mapreduce.runner import Runner
from tests.client.test_wide_keys import COMPONENTS, KINDS, column, edge_table, listed
from tests.interfaces import ROOT

GRAPH = nx.gnm_random_graph(50, 120, seed=3, directed=True)
RANKED = sorted(GRAPH.in_degree, key=lambda pair: (-pair[1], pair[0]))
KEYS = {"text": list("abcdef"), "integer": [-5, 0, 1, 2, 9, 2**40]} | {k: v[0] for k, v in KINDS.items()}


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(parquet_parts, "GROUP_ROWS", 2)
    monkeypatch.setattr(parquet_parts, "GROUPS_IN_PART", 2)


@pytest.fixture
def client():
    with PregelClient(engine="inline", partitions=3) as client:
        yield client


@pytest.fixture
def result(client):
    return client.run("inbound-count", client.ingest(GRAPH, "g"), compiled=False)


def rows(folder):
    return list(zip(*map(listed, pq.read_table(folder).columns), strict=True))


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.slow
def test_every_reader_gets_each_row_once_and_in_order(either, tmp_path):
    either.run("inbound-count", either.ingest(GRAPH, "g")).save(folder := f"{tmp_path}/new/counts/")
    assert len(contents(tmp_path / "new/counts")) == 13
    assert rows(folder) == pl.read_parquet(folder).rows() == RANKED
    assert list(pd.read_parquet(folder).itertuples(index=False)) == RANKED
    assert duckdb.read_parquet(f"{folder}*.parquet").fetchall() == RANKED
    either.join("g", folder)
    assert either.vertices("g")["inbound_count"].to_pylist() == [count for _, count in sorted(RANKED)]


@pytest.mark.slow
@pytest.mark.parametrize("kind", KEYS)
def test_keys_keep_their_type_and_read_back(client, kind, tmp_path):
    keys = KEYS[kind]
    is_plain = kind in ("text", "integer")
    edges = [(keys[4], keys[1]), (keys[1], keys[3]), (keys[5], keys[2]), (keys[2], keys[0])]
    client.ingest(edges if is_plain else edge_table(keys), "g")
    client.run("connected-components", compiled=False, workers=3).save(folder := tmp_path / "parts")
    expected = [(key, keys[first]) for key, first in zip(keys, COMPONENTS, strict=True)]
    assert rows(folder) == expected
    assert len(contents(folder)) == 3
    if not is_plain:
        assert pq.read_table(folder).schema.types == [column(keys).type] * 2
    if isinstance(keys[0], uuid.UUID):
        assert duckdb.read_parquet(f"{folder}/*.parquet").fetchall() == expected
    assert client.join("g", folder).report["matched"] == 6
    assert client.vertices(client.ingest(folder, "again"))["vertex"] == client.vertices("g")["vertex"]


def test_a_save_replaces_earlier_parts_and_keeps_hidden_files(client, result, tmp_path):
    result.save(tmp_path)
    (tmp_path / ".gitignore").write_text("*")
    client.run("inbound-count", client.ingest([(1, 2)], "small"), compiled=False).save(str(tmp_path))
    assert rows(tmp_path) == [(2, 1), (1, 0)]
    assert (tmp_path / ".gitignore").read_text() == "*"


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ("mine/", "it holds 'part-00000.parquet'"),
        ("mine/part-00000.parquet/", "is not a folder"),
        ("mine/part-00000.parquet/inner/", "is not a folder"),
        ("other", "or in / for a folder"),
    ],
)
def test_a_bad_folder_is_refused_before_the_job(client, cli, tmp_path, output, message):
    client.ingest(GRAPH, "g")
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/part-00000.parquet").write_bytes(b"mine")
    refused = cli("run", "inbound-count", "-o", f"{tmp_path}/{output}")
    assert (refused.exit_code, message in refused.stderr) == (2, True)
    assert client.jobs() == []
    assert contents(tmp_path / "mine") == {"part-00000.parquet": b"mine"}


def test_a_save_that_fails_leaves_what_was_there(result, tmp_path, monkeypatch):
    result.save(tmp_path / "old")
    before, write = contents(tmp_path / "old"), parquet_parts._write_part

    def fill_the_disk(rows, starts, *others):
        if starts.start > 20:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(rows, starts, *others)

    monkeypatch.setattr(parquet_parts, "_write_part", fill_the_disk)
    for name in "old", "new":
        with pytest.raises(PregelError, match=f"cannot write .*{name}: No space"):
            result.save(tmp_path / name)
    assert contents(tmp_path / "old") == before
    assert not (tmp_path / "new").exists()


def test_no_reader_takes_the_folder_of_a_killed_save_for_whole(client, result, tmp_path):
    killed = PartsFolder(tmp_path, 2).__enter__()
    pq.write_table(result.head(3), killed.parts[0])
    with pytest.raises(pa.ArrowInvalid, match="unfinished"):
        pq.read_table(tmp_path)
    with pytest.raises(duckdb.Error, match="unfinished"):
        duckdb.read_parquet(f"{tmp_path}/*.parquet").fetchall()
    with pytest.raises(PregelError, match="unfinished"):
        client.join("g", tmp_path)
    result.save(tmp_path)
    assert rows(tmp_path) == RANKED
    with pytest.raises(PregelError, match="another save"):  # It was only slow, and the later save has won.
        killed.__exit__(None)
    assert rows(tmp_path) == RANKED


def test_an_empty_path_is_not_the_working_folder(result, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(BadParameter):
        result.save("")


def test_a_table_without_rows_has_one_part_with_its_columns(client, tmp_path):
    client.ingest(nx.empty_graph(3, nx.DiGraph), "g")
    client.run(ROOT / "tests/web/programs/list_links.py", compiled=False).tables.save("links", tmp_path)
    assert pq.read_table(tmp_path).to_pydict() == {"source": [], "target": []}


@pytest.mark.parametrize("engine", ["inline", "ray"])
def test_the_commands_write_a_result_and_its_table(client, cli, tmp_path, engine, request, monkeypatch):
    if engine == "ray":
        request.getfixturevalue("ray_session")
        monkeypatch.delattr(parquet_parts, "_writer_options")  # Now only other processes can write a part.
    client.ingest(GRAPH, "g")
    ran = cli("run", "inbound-count", "--no-compiled", "-o", f"{tmp_path}/counts/", "--engine", engine)
    assert "wrote 50 rows" in ran.stderr
    assert rows(tmp_path / "counts") == RANKED
    job = client.run(ROOT / "tests/web/programs/list_links.py", compiled=False).job
    cli("results", job.id, "--table", "links", "-o", f"{tmp_path}/links/", "--engine", engine)
    assert sorted(rows(tmp_path / "links")) == sorted(GRAPH.edges)


def test_threads_write_a_folder_that_a_node_cannot_see(result, ray_session, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster.Connection, "is_private", False)
    monkeypatch.setattr(Runner, "unseen", lambda self, paths: dict.fromkeys(paths, "another node"))
    monkeypatch.delattr(cluster, "run_tasks")
    with PregelClient(engine="ray") as client:
        client.result(result.job).save(tmp_path)
    assert rows(tmp_path) == RANKED


def test_an_export_replaces_the_parts_of_an_earlier_one(client, tmp_path):
    client.ingest(GRAPH, "g")
    assert client.export("g", tmp_path / "edges") == 120
    assert sorted(rows(tmp_path / "edges")) == sorted(GRAPH.edges)
    assert len(contents(tmp_path / "edges")) > 1
    assert client.export("g", tmp_path / "edges", where="source < 0") == 0
    assert pq.read_table(tmp_path / "edges").to_pydict() == {"source": [], "target": []}
