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
from pregel.ingest.folders import list_files
from tests.ingest.dumps import dump, ingested, page
from tests.ingest.files import rows, written
from tests.ingest.mediawiki import sql_dumps

pytestmark = pytest.mark.lowest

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


def parts(folder, *kinds):
    contents = [bz2.compress(dump(page(f"P{n}", "[[P0]]"))) for n in range(len(kinds))]
    return written(folder, {f"d/xxwiki-{kind}.bz2": own for kind, own in zip(kinds, contents, strict=True)})


OLD, NEW = "20260101-pages-articles", "2026-01-01-"


@pytest.mark.parametrize(
    ("kinds", "cause"),
    [
        ((f"{OLD}1.xml-p1p1", f"{OLD}3.xml-p3p3"), "no part 2"),
        ((f"{OLD}1.xml", f"{OLD}3.xml"), "no part 2"),
        ((f"{OLD}1.xml-p1p9000", f"{OLD}2.xml-p9501p20000"), "ids from 9001 to 9500"),
        ((f"{OLD}1.xml-p1p9000",), "only its first part"),
        ((f"{NEW}p1p100.xml", f"{NEW}p201p300.xml"), "ids from 101 to 200"),
        ((f"{NEW}p101p200.xml",), "ids from 1 to 100"),
    ],
)
def test_a_dump_with_a_part_missing_is_refused_unless_a_part_is_asked_for(client, tmp_path, kinds, cause):
    folder = parts(tmp_path, *kinds)
    with pytest.raises(BadInput, match=f"{cause}.* partial=True"):
        client.ingest(folder)
    graph = client.ingest(folder, partial=True)
    assert (graph.vertices, graph.report["partial"], graph.report["warnings"]) == (len(kinds), True, [])


@pytest.mark.parametrize(
    "kinds",
    [
        (f"{OLD}1.xml-p000000010p000030302", f"{OLD}2.xml-p000030304p000088444"),
        (f"{NEW}p10p1141529.xml", f"{NEW}p1141934p3974033.xml"),
        (f"{NEW}p1p5000.xml",),
    ],
)
def test_the_ids_of_deleted_pages_are_no_missing_part(tmp_path, kinds):
    graph = ingested(tmp_path, parts(tmp_path, *kinds))
    assert (graph.vertices, graph.report["warnings"]) == (len(kinds), [])


def test_named_parts_are_held_to_the_list_beside_them(client, tmp_path):
    files = sorted(parts(tmp_path, f"{NEW}p1p4.xml", f"{NEW}p5p8.xml", f"{NEW}p9p12.xml").iterdir())
    sums = "".join(f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.name}\n" for file in files)
    (tmp_path / "d" / "SHA256SUMS").write_text(sums)
    with pytest.raises(BadInput, match=r"p9p12\.xml\.bz2, which the input lacks.* partial=True"):
        client.ingest(files[:2])
    assert client.ingest(files[:2], partial=True).vertices == 2


def test_parts_of_different_dates_are_refused(tmp_path):
    with pytest.raises(BadInput, match="different dates"):
        ingested(tmp_path, parts(tmp_path, f"{OLD}1.xml", "20260201-pages-articles2.xml"))


def test_a_dump_that_lacks_some_texts_is_a_part(tmp_path):
    content = dump(page("A", "[[B]]"), page("B", revisions='<revision><text bytes="9" /></revision>'))
    with pytest.raises(BadInput, match="text of 1 of its 2 pages"):
        ingested(tmp_path, content)
    assert ingested(tmp_path, content, partial=True).edges == 1


def test_no_data_is_passed_over_for_the_start_of_its_name(tmp_path):
    data = ["LICENSEES.csv", "LICENSE.csv", "LICENCE/0.csv", "LICENSE_HOLDERS.txt", "README_links.tsv"]
    data += ["_started_trips.csv", "index.html.csv", "out.csv", "rel.csv"]
    others = ["LICENSE", "LICENSE-2.0.txt", "LICENSE-MIT", "readme.txt", "README.de.md", "_started_1"]
    folder = written(tmp_path, {f"g/{name}": "a,b\n" for name in data + others})
    assert sorted(str(file.relative_to(folder)) for file in list_files([folder])) == sorted(data)


def spark_batch(**actions):
    entries = [
        {"path": f"s3a://old/run=1/town=a%20b/{name}.csv", "isDir": False, "action": action}
        for name, action in actions.items()
    ]
    return "\n".join(["v1", *map(json.dumps, entries)])


def test_sparks_log_decides_which_files_count(client, tmp_path):
    names = ["kept", "compacted", "deleted", "later", "uncommitted"]
    files = {f"t/town=a b/{name}.csv": f"source,target\n{name},x\n" for name in names}
    files |= {
        "t/_spark_metadata/8": spark_batch(compacted="add"),
        "t/_spark_metadata/9.compact": spark_batch(kept="add", deleted="add"),
        "t/_spark_metadata/10": spark_batch(later="add"),
        "t/_spark_metadata/11": spark_batch(deleted="delete"),
        "t/_spark_metadata/.12.tmp": spark_batch(uncommitted="add"),
    }
    folder = written(tmp_path, files)
    graph = client.ingest(folder, edge_columns="town")
    assert rows(client, graph) == [["kept", "x", "a b"], ["later", "x", "a b"]]
    assert len(list_files([folder / "town=a b"])) == 2
    with pytest.raises(BadInput, match="give its folder"):
        list_files([*folder.iterdir()])
    for lost, cause in ("town=a b/later.csv", r"lacks later\.csv"), ("_spark_metadata/10", "lacks batch 10"):
        (folder / lost).unlink()
        with pytest.raises(BadInput, match=cause):
            list_files([folder])


def test_a_small_whole_wiki_is_not_taken_for_a_part(tmp_path, data):
    with PregelClient(engine="inline") as client:
        graph = client.ingest(data / "wiki" / "ltgwiki-pages-articles.xml.bz2", page_columns=True)
        assert 2 * graph.report["red_links"] > graph.report["links"]
        assert graph.report["warnings"] == []
        assert len(client.vertices(graph, "len(categories) > 0")) > graph.vertices / 2
