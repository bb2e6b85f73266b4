"""Each file of a folder is read in its own dialect, however many others came before it."""

import codecs
import random
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pregel import BadInput, PregelClient
from pregel.ingest.edgelist.dialect import SEPARATORS, split_records
from pregel.ingest.edgelist.parquet import ParquetList
from pregel.ingest.edgelist.rows import split_rows
from tests.ingest.files import rows, written

USUAL = range(20)  # more than are checked when a job is submitted
EDGES = {f"e/{at:02}.csv": f"source,target\n{at},{at + 1}\n" for at in USUAL}


@pytest.fixture
def client():
    with PregelClient(engine="inline") as client:
        yield client


def test_late_parts_of_the_edges_may_differ(client, tmp_path):
    unlike = {
        "e/20.csv": "source;target\na,b;c\n",
        "e/21.csv": '"target","source"\n"d, e","007"\n',
        "e/22.csv": "source\ttarget\r\né\tf g\r\n",
        "e/23.csv": "# no header\n30 31\n",
        "e/24.csv": codecs.BOM_UTF8 + b"source , target\n h , i \n",
    }
    graph = client.ingest(written(tmp_path, EDGES | unlike))
    others = [["a,b", "c"], ["007", "d, e"], ["é", "f g"], ["30", "31"], ["h", "i"]]
    assert rows(client, graph) == sorted([[str(at), str(at + 1)] for at in USUAL] + others)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("0,1,0\n0,0,1\n1,0,0\n", "line 1: the rows hold many zeros"),
        ("source,target\né,f\n".encode("utf-16"), "line 1: the text is UTF-16"),
        ("source,target\né,f\n".encode("cp1252"), "line 2: the text is not UTF-8"),
    ],
)
def test_a_late_part_that_is_unclear_is_named(client, tmp_path, content, cause):
    with pytest.raises(BadInput, match=f"20.csv, {cause}"):
        client.ingest(written(tmp_path, EDGES | {"e/20.csv": content}))


def test_only_parts_with_another_type_of_key_are_read_again(client, tmp_path, monkeypatch):
    edges = [(1, 2, pa.int64()), (2, 2**63, pa.uint64()), (3, 1, pa.int64())]
    (tmp_path / "e").mkdir()
    for at, (source, target, kind) in enumerate(edges):
        table = pa.table({"source": pa.array([source], kind), "target": pa.array([target], kind)})
        pq.write_table(table, tmp_path / "e" / f"{at}.parquet")
    names, read = [], ParquetList.read
    monkeypatch.setattr(ParquetList, "read", lambda own, *rest: names.append(own.label) or read(own, *rest))
    assert rows(client, client.ingest(tmp_path / "e")) == [[1, 2], [2, 2**63], [3, 1]]
    assert Counter(names) == {"0.parquet": 2, "1.parquet": 1, "2.parquet": 2}


def test_late_parts_of_a_joined_table_may_differ(client, tmp_path):
    graph = client.ingest(written(tmp_path, {"path.csv": "".join(f"{at},{at + 1}\n" for at in range(22))}))
    parts = {f"v/{at:02}.csv": f"vertex,size,town\n{at},{at},Ely\n" for at in USUAL}
    parts["v/20.csv"] = "vertex;size;town\n20;2,5;Bath, Avon\n"
    parts["v/21.csv"] = '"town","size","vertex"\n"St Ives",0.25,21\n'
    parts["v/22.csv"] = "vertex\tsize\ttown\n22\t\tNîmes\n"
    joined = client.vertices(client.join(graph, written(tmp_path, parts)))
    found = {row["vertex"]: (row["size"], row["town"]) for row in joined.to_pylist()}
    others = {20: (2.5, "Bath, Avon"), 21: (0.25, "St Ives"), 22: (None, "Nîmes")}
    assert found == {at: (at, "Ely") for at in USUAL} | others


@pytest.mark.parametrize("separator", SEPARATORS)
def test_a_sample_is_split_as_the_file_will_be(separator):
    pieces = ["a", "7", '"', '"x"', '" x y"', "\v", "\xa0", *SEPARATORS, separator, separator]
    chance = random.Random(1)
    for _ in range(200):
        texts = ["".join(chance.choices(pieces, k=chance.randint(0, 4))) for _ in range(2)]
        fields = split_rows(pa.array(texts, pa.large_string()), separator, '"' in "".join(texts))
        assert split_records(texts, separator) == fields.rows()
