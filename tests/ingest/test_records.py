"""Records that share a value are linked to the smallest key that has it."""

import contextlib
import datetime as dt
import json
import random
import uuid
from collections import defaultdict
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pregel import BadInput, BadParameter, PregelClient, PregelWarning
from pregel.graph.building import linking, ranking, runs
from pregel.graph.building.key_sorting import rank_keys
from pregel.graph.key_objects import to_python
from pregel.graph.stored import StoredGraph, topology
from pregel.ingest import pipeline
from pregel.ingest.options import IngestOptions
from pregel.mapreduce import holding
from pregel.process.listener import Listener
from pregel.settings import Settings
from tests.ingest.files import written

pytestmark = pytest.mark.filterwarnings("error::pregel.PregelWarning")

PEOPLE = "id,email,phone\n4,ann@a.org,\n2,ann@a.org,555\n3,,555\n3,,555\n1,555,\n5,,\n"
PEOPLE_LINKED = [1, 2, 3, 4, 5], [(2, 3), (2, 4)]
KEYS = {
    "integers": (pa.int64(), lambda rng: rng.randrange(-(2**63), 2**63) >> rng.choice([0, 55])),
    "unsigned": (pa.uint64(), lambda rng: rng.getrandbits(64)),
    "text": (pa.string(), lambda rng: "https://" + "".join(rng.choices("aé", k=rng.randrange(14)))),
    "bytes": (pa.binary(), lambda rng: b"\xff" + bytes(rng.choices([0, 1], k=rng.randrange(18)))),
    "uuids": (pa.uuid(), lambda rng: uuid.UUID(int=rng.getrandbits(rng.choice([12, 128])))),
}


@pytest.fixture
def client():
    with PregelClient(engine="inline", partitions=3) as client:
        yield client


def linked(client, graph):
    """The keys, and each edge with its smaller end first."""
    assert not graph.directed
    ends = (to_python(column) for column in client.edges(graph).columns)
    edges = sorted(tuple(sorted(edge)) for edge in zip(*ends, strict=True))
    return to_python(client.vertices(graph)["vertex"]), edges


def holders_of(keys, **columns):
    holders = defaultdict(set)
    for name, cells in columns.items():
        for key, cell in zip(keys, cells, strict=True):
            for value in cell if isinstance(cell, list) else [cell]:
                if value not in (None, "", b""):
                    holders[name, value].add(key)
    return holders


def modelled(keys, holders, max_shared=None):
    groups = [sorted(group) for group in holders.values() if len(group) <= (max_shared or len(group))]
    return sorted(set(keys)), sorted({(first, other) for first, *others in groups for other in others})


def array_of(values, kind):
    return pa.array(
        [getattr(value, "bytes", value) for value in values], getattr(kind, "storage_type", kind)
    ).cast(kind)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("engine", ["inline", pytest.param("tight", marks=pytest.mark.slow)])
def test_the_graph_is_that_of_a_plain_model(seed, engine, tmp_path, monkeypatch):
    """With tight limits, there are many blocks and ranges, a bucket overflows, and the compiled loops run."""
    rng, kinds = random.Random(seed), list(KEYS.values())
    (key_type, new_key), (value_type, new_value) = kinds[seed], kinds[(seed + 1) % 5]
    count, settings = 60, {}
    if engine == "tight":
        count, settings = 5000, {"ingest_memory": 1 << 16}
        monkeypatch.setattr(runs, "BATCH_ITEMS", 100)
        monkeypatch.setattr(ranking, "FEW", 1)
        monkeypatch.setattr(linking, "FEW", 1)
    keys = rng.choices([new_key(rng) for _ in range(count)], k=count)
    pool = [new_value(rng) for _ in range(count)]
    single = [rng.choice([None, pool[0], rng.choice(pool), rng.choice(pool)]) for _ in keys]
    lists = [rng.choice([None, rng.choices([None, *range(count)], k=rng.randrange(3))]) for _ in keys]
    table = pa.table({"id": array_of(keys, key_type), "a": array_of(single, value_type), "b": lists})
    (folder := tmp_path / "parts").mkdir()
    for at, part in enumerate([table[:0], table[:7], table[7:]]):
        pq.write_table(part, folder / f"{at}.parquet", row_group_size=700)
    holders = holders_of(keys, a=single, b=lists)
    sizes = sorted((len(group) for group in holders.values() if len(group) > 1), reverse=True)
    with PregelClient(engine="inline", partitions=seed + 1, **settings) as client:
        for max_shared in None, 2:
            graph = client.ingest(folder, key="id", link_by="a,b", max_shared=max_shared, replace=True)
            assert linked(client, graph) == modelled(keys, holders, max_shared)
            assert [entry["records"] for entry in graph.report["commonest_values"]] == sizes[:10]
    assert (graph.report["rows"], graph.report["shared_values"]) == (count, len(sizes))
    assert graph.report["values_passed_over"] == sum(size > 2 for size in sizes)


@pytest.mark.slow
@pytest.mark.parametrize("name", KEYS)
def test_keys_are_ranked_as_python_sorts_them(name):
    rng, (kind, new_key) = random.Random(1), KEYS[name]
    keys = [key for _ in range(5000) for key in [new_key(rng)] * rng.randrange(1, 3)]
    cells = ranking.sortable(array_of([keys[0], *keys], kind))[1:]
    rows, ranks = rank_keys(cells)
    distinct = [keys[row] for row in rows]
    assert distinct == sorted(set(keys))
    assert [distinct[rank] for rank in ranks] == keys


def test_on_ray(ray_session, tmp_path):
    rng = np.random.default_rng(0)
    keys, values = (rng.integers(0, most, 40_000).tolist() for most in (20_000, 200_000))
    pq.write_table(pa.table({"id": keys, "a": values}), tmp_path / "r.parquet", row_group_size=9000)
    with PregelClient(engine="ray", ingest_memory=1 << 23) as client:
        graph = client.ingest(tmp_path / "r.parquet", key="id", link_by="a")
        assert linked(client, graph) == modelled(keys, holders_of(keys, a=values))


def test_a_value_links_only_within_its_column_in_every_format(either, tmp_path):
    frame = pd.read_csv(written(tmp_path, {"p.csv": PEOPLE}))
    frame.to_parquet(tmp_path / "p.parquet")
    frame.to_excel(tmp_path / "p.xlsx", index=False)
    frame.to_json(tmp_path / "p.json", orient="records")
    frame.to_json(tmp_path / "p.jsonl", orient="records", lines=True)
    (tmp_path / "twice.csv").write_text(PEOPLE * 2)
    in_memory = (
        frame,
        frame.set_index("id"),
        pl.from_pandas(frame),
        frame.to_dict("list"),
        frame.to_dict("records"),
    )
    for source in (*filter(lambda path: path.is_file(), tmp_path.iterdir()), *in_memory):
        graph = either.ingest(source, "p", key="id", link_by=["email", "phone"], replace=True)
        assert linked(either, graph) == PEOPLE_LINKED
        assert graph.report["commonest_values"][0] == {"column": "email", "value": "ann@a.org", "records": 2}


def test_the_command(cli, tmp_path):
    file = written(tmp_path, {"p.csv": PEOPLE})
    done = cli("ingest", file, "--key", "ID", "--link-by", "email,phone", "--max-shared", 2)
    assert "5 vertices, 2 edges (undirected)" in done.stdout
    assert "email 'ann@a.org' (2 records), phone '555' (2 records)" in done.stdout


@pytest.mark.parametrize(
    ("same", "other"),
    [
        (2**64 - 1, 2**64 - 2),
        (b"\0", b"\0\0"),
        ("7", "007"),
        (uuid.UUID(int=1), uuid.UUID(int=2)),
        (dt.date(2025, 1, 2), dt.date(2025, 2, 1)),
        (dt.datetime(2025, 1, 2, 0, 0, 10), dt.datetime(2025, 1, 2, 0, 0, 10, 1)),
        (0.1 + 0.2, 0.3),
        (Decimal("1.10"), Decimal("1.01")),
        (False, True),
        ([2**63 + 1], [2**63 + 2]),
        ({"band": 1, "hash": "a"}, {"band": 2, "hash": "a"}),
    ],
    ids=str,
)
def test_values_are_compared_exactly(client, same, other):
    graph = client.ingest(
        {"id": [1, 2, 3, 4, 5], "v": [same, None, other, same, None]}, key="id", link_by="v"
    )
    assert linked(client, graph) == ([1, 2, 3, 4, 5], [(1, 4)])


def test_json_keeps_unsigned_integers_and_lists(client, tmp_path):
    cells = {"a": [2**64 - 1, 3], "b": [2**64 - 2], "c": [2**64 - 1], "d": [], "e": None}
    lines = "".join(json.dumps({"doc": key, "hashes": value}) + "\n" for key, value in cells.items())
    graph = client.ingest(written(tmp_path, {"d.jsonl": lines}), key="doc", link_by="hashes")
    assert linked(client, graph) == ([*cells], [("a", "c")])


def test_parts_of_unlike_types_agree_on_one(client, tmp_path):
    (folder := tmp_path / "parts").mkdir()
    pq.write_table(pa.table({"id": [1, 2], "v": [-1, 7]}), folder / "0.parquet")
    pq.write_table(pa.table({"id": [3, 4], "v": pa.array([2**64 - 1, 7], pa.uint64())}), folder / "1.parquet")
    pq.write_table(pa.table({"id": [5, 6], "v": [7.0, float("nan")]}), folder / "2.parquet")
    (folder / "3.csv").write_text("v,id\n-1.0,x\n")
    graph = client.ingest(folder, key="id", link_by="v")
    assert linked(client, graph) == ([*"123456x"], [("1", "x"), ("2", "4"), ("2", "5")])


def test_tuples_as_keys_and_as_values_with_a_part_from_the_folder(client, tmp_path):
    for band, text in enumerate(["crm,1,x\nweb,1,x\nweb,2,y\n", "web,3,y\nweb,4,\nweb,5,\n"]):
        (tmp_path / f"band={band}").mkdir()
        (tmp_path / f"band={band}/0.csv").write_text(f"dataset,id,hash\n{text}")
    ages = pd.DataFrame({"dataset": ["crm", "crm"], "id": [1, 9], "age": [30, 40]})
    graph = client.ingest(tmp_path, "g", key=("dataset", "id"), link_by="band+hash", vertices=ages)
    keys = [("crm", 1), ("crm", 9), *(("web", number) for number in range(1, 6))]
    assert linked(client, graph) == (keys, [(("crm", 1), ("web", 1))])
    assert client.vertices(graph)["age"].to_pylist() == [30, 40, *[None] * 5]


@pytest.mark.parametrize("column", ["doc", "name"])
@pytest.mark.parametrize("keys", [[1, 2, 3], [1, 2, "x"], [uuid.UUID(int=at) for at in range(3)]], ids=str)
def test_a_table_of_vertices_adds_columns_and_records(client, column, keys):
    all_keys = list(map(str, keys)) if "x" in keys else keys
    table = pd.DataFrame({"length": [20, 30], column: all_keys[1:]})
    graph = client.ingest({"doc": keys[:2], "v": [7, 7]}, key="doc", link_by="v", vertices=table)
    assert linked(client, graph) == (all_keys, [tuple(all_keys[:2])])
    assert client.vertices(graph)["length"].to_pylist() == [None, 20, 30]


@pytest.mark.slow
@pytest.mark.parametrize("note", ["plain", '"two\nlines"'])
def test_a_text_file_is_read_in_splits_that_agree_on_keys_and_lines(client, tmp_path, note):
    keys, values = [*map(str, range(30_000)), "last"], [str(at // 3) for at in range(30_001)]
    text = "id,v,note\n" + "".join(f"{key},{value},{note}\n" for key, value in zip(keys, values, strict=True))
    graph = client.ingest(written(tmp_path, {"r.csv": text}), key="id", link_by="v")
    assert linked(client, graph) == modelled(keys, holders_of(keys, v=values))
    with pytest.raises(BadInput, match=f"line {text.count(chr(10)) + 1}: 'id' is empty"):
        client.ingest(written(tmp_path, {"s.csv": f"{text},1,x\n"}), key="id", link_by="v")


def test_words_for_null_link_nothing_in_a_text_file(client, tmp_path):
    with pytest.warns(PregelWarning, match="2 values such as NA"):
        graph = client.ingest(written(tmp_path, {"p.csv": "id,v\n1,NA\n2,NA\n3,a\n"}), key="id", link_by="v")
    assert linked(client, graph) == ([1, 2, 3], [])


def test_records_are_not_appended_but_named_pairs_are(client, tmp_path):
    graph = client.ingest(file := written(tmp_path, {"p.csv": PEOPLE}), key="id", link_by="email,phone")
    for records in file, pd.DataFrame({"id": [6], "phone": [555]}):
        with pytest.raises(BadInput, match="records cannot be appended"):
            client.append(graph, records)
    graph = client.append(graph, pd.DataFrame({"a": [1], "b": [6]}), columns="a,b")
    assert linked(client, graph) == ([1, 2, 3, 4, 5, 6], [(1, 6), (2, 3), (2, 4)])


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (PEOPLE, {"key": None}, "needs the column that names each record"),
        (PEOPLE, {"link_by": None, "max_shared": 2}, "limits the values"),
        (PEOPLE, {"max_shared": 0}, "max_shared"),
        (PEOPLE, {"link_by": "mail"}, "no column 'mail': link_by"),
        (PEOPLE, {"link_by": "id"}, "names the key"),
        (PEOPLE, {"link_by": "email,Email"}, "twice"),
        (PEOPLE, {"vertices": {"id": [8, 9]}}, "matches no vertex"),
        (PEOPLE, {"vertices": {"id": [1, 1]}}, "several rows with the key 1"),
        ({"id": [b"\xff"], "email": ["a"]}, {"vertices": {"id": [b"\xff"] * 2}}, "with the key '0xff'"),
        (PEOPLE, {"columns": "id,email"}, "does not apply"),
        ("a,x\nb,x\n", {"key": "1", "link_by": "2"}, "names from a header"),
        ("id,email\n1,a\n\n,b\n", {}, "line 4: 'id' is empty"),
        ("id,email\n1,4.47911E+11\n", {}, "line 2: .* lost its last digits"),
        ("id,email\n1,a\nTotal,1\n", {}, "line 3: .* row of totals"),
        ("id,email\n", {}, "has no records"),
        ("id,email\n1,\"['a', 'b']\"\n", {}, "line 2: 'email' has a list"),
        ('{"id": 1, "email": "a"}\n{"id": 2, "email": 3}\n', {}, "line 2"),
        ({"id": [1, None], "email": ["a", "a"]}, {}, "row 2: 'id' is empty"),
        ({"id": [dt.date(2025, 1, 1)], "email": ["a"]}, {}, "keys are integers or text"),
        ({"id": [1], "email": [2.0**60]}, {}, "too large to tell"),
        ({"id": [1], "email": [dt.timedelta(1)]}, {}, "cannot link records"),
        ({"id": [1, 2], "email": ["a", 1]}, {}, "one type"),
    ],
)
def test_what_is_wrong_is_named_and_nothing_is_stored(client, tmp_path, source, options, message):
    source = written(tmp_path, {"p.txt": source}) if isinstance(source, str) else source
    with pytest.raises((BadInput, BadParameter), match=message):
        client.ingest(source, **{"key": "id", "link_by": "email"} | options)
    assert not client.graphs()


def test_an_ingest_that_is_interrupted_after_each_task_gives_the_same_graph(tmp_path, monkeypatch):
    class Interrupting(Listener):
        def progress(self, stage, done, total, unit):
            if done and (stage, done) not in seen:
                seen.add((stage, done))
                raise KeyboardInterrupt

    def attempt(name, listener):
        (folder := tmp_path / name).mkdir(exist_ok=True)
        pipeline.ingest([people], options, folder, tmp_path / f"{name}-scratch", settings, listener, [ages])
        return StoredGraph(folder)

    monkeypatch.setattr(holding, "MAX_SECONDS", 0)
    (people := tmp_path / "people.csv").write_text(PEOPLE)
    (ages := tmp_path / "ages.csv").write_text("id,age\n2,30\n6,40\n")
    options, settings = (
        IngestOptions(key="id", link_by="email,phone"),
        Settings(engine="inline", partitions=2),
    )
    seen, resumed = set(), None
    while resumed is None:
        with contextlib.suppress(KeyboardInterrupt):
            resumed = attempt("resumed", Interrupting())
    assert resumed.report["resumed_tasks"] >= 10
    assert topology(resumed.checksums) == topology(attempt("whole", Listener()).checksums)
    assert resumed.vertex_column("age").to_pylist() == [None, 30, None, None, None, 40]
