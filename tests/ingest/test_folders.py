"""Folders as Spark, Delta Lake and Wikimedia leave them, through an embedded client and through a server."""

import bz2
import datetime
import hashlib
import json
import warnings

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pregel import BadInput, PregelClient
from tests.ingest.dumps import dump, ingested, page
from tests.ingest.files import rows, written
from tests.ingest.mediawiki import sql_dumps

DAYS = [datetime.date(2025, 1, day) for day in (1, 1, 2)]
PAYMENTS = pa.table({"source": ["a b/c", "007", "é=%41"], "target": ["x", "y", "z"], "day": DAYS})


@pytest.fixture
def client(either):
    return either


def listed(table):
    return sorted(list(row.values()) for row in table.to_pylist())


@pytest.mark.parametrize("by", [[], ["day"], ["source", "day"]])
def test_a_delta_table_is_its_newest_version(client, tmp_path, by):
    deltalake.write_deltalake(
        tmp_path / "t", PAYMENTS.set_column(1, "target", [["old"] * 3]), partition_by=by
    )
    deltalake.write_deltalake(tmp_path / "t", PAYMENTS, partition_by=by, mode="overwrite")
    deltalake.DeltaTable(tmp_path / "t").delete("target = 'y'")
    assert rows(client, client.ingest(tmp_path / "t", edge_columns="*")) == listed(PAYMENTS.take([0, 2]))
    if by == ["day"]:
        assert client.ingest(tmp_path / "t" / "day=2025-01-02", edge_columns="*").edges == 1


def test_a_delta_table_whose_files_mislead_is_read_as_advised(client, tmp_path):
    deltalake.write_deltalake(tmp_path / "t", PAYMENTS, configuration={"delta.columnMapping.mode": "name"})
    with pytest.raises(BadInput, match=r"column mapping.*\.scan\(\)"):
        client.ingest(tmp_path / "t")
    assert rows(
        client, client.ingest(deltalake.DeltaTable(tmp_path / "t").scan(), "t", edge_columns="*")
    ) == listed(PAYMENTS)


@pytest.mark.parametrize("by", [["day"], ["source", "day"]])
def test_hive_partitions_are_columns(client, tmp_path, by):
    pq.write_to_dataset(PAYMENTS, tmp_path / "t", by)
    written(
        tmp_path / "t",
        {
            "_SUCCESS": "",
            "_started_1": "",
            "_committed_1": "{}",
            "part-9.parquet": "",
            "_temporary/0/x": "a,b",
        },
    )
    assert rows(client, client.ingest(tmp_path / "t", edge_columns="day")) == listed(PAYMENTS)


def test_subfolders_of_text_are_read_and_uncommitted_parts_are_not(client, tmp_path):
    files = {
        "t/2024/src=a/part-0-tid-1-x.csv": "dst,weight\nb,2\n",
        "t/2024/src=a/part-0-tid-2-x.csv": "dst,weight\nunfinished,1\n",
        "t/2024/src=a/part-0-tid-0-x.csv": "dst,weight\nreplaced,1\n",
        "t/2024/src=a/_committed_1": '{"removed": ["part-0-tid-0-x.csv"]}',
        "t/2024/src=a/_started_1": "",
        "t/2024/src=a/_started_2": "",
        "t/2025/src=b/part-0.csv": "dst,weight\nc,3\n",
        "t/2025/src=b/part-1.csv": "",
    }
    assert rows(client, client.ingest(written(tmp_path, files))) == [["a", "b", 2], ["b", "c", 3]]


def test_a_partitioned_table_of_vertices_keeps_its_partition_columns(client, tmp_path):
    folder = written(
        tmp_path,
        {
            "v/country=NO/0.csv": "id,age\n1,30\n",
            "v/country=SE/0.csv": "id,age\n2,40\n",
            "v/country=SE/1.csv": "id,age\n",
        },
    )
    assert listed(client.vertices(client.ingest([(1, 2)], "g", vertices=folder))) == [
        [1, 30, "NO"],
        [2, 40, "SE"],
    ]


def test_an_iceberg_table_is_refused(client, tmp_path):
    with pytest.raises(BadInput, match="Iceberg"):
        client.ingest(written(tmp_path, {"t/metadata/v1.metadata.json": "{}", "t/data/0.csv": "a,b\n"}))


PARTS = [bz2.compress(dump(page("A", "[[B]] [[X]] [[Y]] [[Z]]"))), bz2.compress(dump(page("B", "[[W]]")))]


def export():
    files = dict(
        zip(["xxwiki-2026-01-01-p1p5.xml.bz2", "xxwiki-2026-01-01-p9p12.xml.bz2"], PARTS, strict=True)
    )
    sums = "".join(f"{hashlib.sha256(content).hexdigest()}  {name}\n" for name, content in files.items())
    return files | {"SHA256SUMS": sums.encode(), "_SUCCESS": b""}


def older_dump(date="20260101", status="done"):
    names = [f"xxwiki-{date}-pages-articles{n}.xml-p{n}p{n}.bz2" for n in (1, 2)]
    files = dict(zip(names, PARTS, strict=True))
    pages = [(0, "A"), (0, "B")]
    made = sql_dumps.tables(pages, {}, [pages, pages[::-1]])
    files |= {f"xxwiki-{date}-{name}.sql.gz": content for name, content in made.items()}
    files[f"xxwiki-{date}-stub-articles.xml.gz"] = b"unread"
    jobs = {
        name: {"status": status, "files": {name: {"sha1": hashlib.sha1(content).hexdigest()}}}
        for name, content in files.items()
    }
    jobs[names[0]]["files"] |= jobs.pop(names[1])["files"]
    return files | {
        "dumpstatus.json": json.dumps({"jobs": jobs}).encode(),
        f"{names[0]}-rss.xml": b"<?xml?><rss/>",
        "index.html": b"<html>",
    }


@pytest.mark.parametrize("make", [export, older_dump])
def test_a_downloaded_folder_is_checked_and_ingested_as_it_is(client, tmp_path, make):
    written(tmp_path / "d", files := make())
    with warnings.catch_warnings(action="error"):
        assert rows(client, client.ingest(tmp_path / "d", "whole")) == [["A", "B", 1]]
    first, second = (tmp_path / "d" / name for name in list(files)[:2])
    second.write_bytes(PARTS[0])
    with pytest.raises(BadInput, match=f"{second.name} does not match its checksum"):
        client.ingest(tmp_path / "d")
    second.unlink()
    with pytest.raises(BadInput, match=f"names {second.name}, which the input lacks"):
        client.ingest(tmp_path / "d")
    with pytest.warns(match="part of a wiki"):
        assert client.ingest(first).vertices == 1


def test_links_chooses_between_a_folders_text_and_its_tables(client, tmp_path):
    written(tmp_path / "d", older_dump())
    assert rows(client, client.ingest(tmp_path / "d", links="tables")) == [["A", "B"], ["B", "A"]]


def test_a_gap_between_parts_is_noticed_without_a_list(tmp_path):
    written(
        tmp_path / "d",
        {
            f"xxwiki-20260101-pages-articles{n}.xml-p{n}p{n}.bz2": part
            for n, part in zip((1, 3), PARTS, strict=True)
        },
    )
    assert "page ids from 2 to 2" in ingested(tmp_path, tmp_path / "d").report["warnings"][-1]


def test_a_small_whole_wiki_is_not_taken_for_a_part(tmp_path, data):
    with PregelClient(engine="inline") as client:
        graph = client.ingest(data / "wiki" / "ltgwiki-pages-articles.xml.bz2", page_columns=True)
        assert 2 * graph.report["red_links"] > graph.report["links"]
        assert graph.report["warnings"] == []
        assert len(client.vertices(graph, "len(categories) > 0")) > graph.vertices / 2
