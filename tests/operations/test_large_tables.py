"""Tables in many files, and tables that a small budget cuts into pieces and ranges."""

import datetime
import random

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from pregel import BadInput, PregelClient, PregelWarning

pytestmark = pytest.mark.slow

COUNT = 12_000
KEYS = random.Random(1).sample([f"v{number}" for number in range(COUNT)], COUNT)
WRITERS = {"csv": pyarrow.csv.write_csv, "parquet": pq.write_table}


@pytest.fixture
def client():
    with PregelClient(engine="inline", partitions=3, ingest_memory="1MB") as client:
        client.ingest(pa.table({"source": KEYS[:-1], "target": KEYS[1:]}), "g")
        yield client


def saved(file, **columns):
    file.parent.mkdir(exist_ok=True)
    WRITERS[file.suffix[1:]](pa.table(columns), file)
    return file


def column(client, name, graph="g"):
    table = client.vertices(graph)
    return dict(zip(table["vertex"].to_pylist(), table[name].to_pylist(), strict=True))


def test_the_last_rows_of_a_file_decide_the_types_of_the_first(client, tmp_path):
    rest = COUNT - 1
    file = saved(
        tmp_path / "late.csv",
        name=KEYS,
        number=[*map(str, range(rest)), "0.5"],
        code=[*["NA"] * 4000, *map(str, range(4000, rest)), "x"],
        day=[*["01/02/2025"] * rest, "31/01/2025"],
        rare=[*[""] * rest, "7"],
    )
    client.join("g", file)
    assert column(client, "number") == dict(zip(KEYS, [*range(rest), 0.5], strict=True))
    assert [column(client, "code")[KEYS[at]] for at in (0, 4000, -1)] == ["NA", "4000", "x"]
    assert column(client, "day")[KEYS[0]] == datetime.date(2025, 2, 1)
    assert column(client, "rare") == dict.fromkeys(KEYS) | {KEYS[-1]: 7}


@pytest.mark.parametrize("suffix", WRITERS)
def test_rows_that_are_far_apart_meet_at_their_vertex(client, tmp_path, suffix):
    file = saved(tmp_path / f"twice.{suffix}", name=[*KEYS, KEYS[0]], n=[1] * (COUNT + 1))
    with pytest.raises(BadInput, match=f"several rows with the key '{KEYS[0]}'"):
        client.join("g", file)
    client.join("g", file, repeats="sum")
    assert column(client, "n") == dict.fromkeys(KEYS, 1) | {KEYS[0]: 2}


def test_one_matching_row_among_thousands_is_found(client, tmp_path):
    names = [f"other{number}" for number in range(COUNT)]
    names[7777] = KEYS[5]
    with pytest.warns(PregelWarning, match=f"{COUNT - 1:,} of its {COUNT:,} rows .* the key 'other0'"):
        report = client.join("g", saved(tmp_path / "rare.parquet", n=range(COUNT), name=names)).report
    assert column(client, "n") == dict.fromkeys(KEYS) | {KEYS[5]: 7777}
    assert (report["matched"], report["ends_without_row"]) == (1, COUNT - 1)


def test_the_files_of_a_folder_are_merged_by_the_rule_and_an_append_takes_the_last(client, tmp_path):
    for at, value in enumerate([1, 1, 2.5, 1]):
        saved(tmp_path / "parts" / f"{at}.parquet", name=[KEYS[0], KEYS[at + 1]], n=[value, at])
    others = dict.fromkeys(KEYS) | dict(zip(KEYS[1:5], range(4), strict=True))
    with pytest.raises(BadInput, match=f"'{KEYS[0]}' already has a value"):
        client.join("g", tmp_path / "parts")
    client.join("g", tmp_path / "parts", repeats="sum")
    assert column(client, "n") == others | {KEYS[0]: 5.5}
    client.append("g", [], vertices=tmp_path / "parts")
    assert column(client, "n") == others | {KEYS[0]: 1}


def test_an_ingest_gets_lists_and_isolated_vertices_from_a_table_in_pieces(client, tmp_path):
    lists = [None if at % 7 == 0 else [key] * (at % 3) for at, key in enumerate(KEYS)]
    file = saved(tmp_path / "lists.parquet", name=KEYS, copies=lists)
    report = client.ingest([(KEYS[0], KEYS[1]), (KEYS[1], "more")], "h", vertices=file).report
    assert column(client, "copies", "h") == dict(zip(KEYS, lists, strict=True)) | {"more": None}
    assert (report["matched"], report["ends_without_row"]) == (2, 1)


def test_edges_get_their_rows_from_large_and_small_files(client, tmp_path):
    saved(tmp_path / "parts" / "a.parquet", source=KEYS[:-1], target=KEYS[1:], n=range(COUNT - 1))
    saved(tmp_path / "parts" / "b.parquet", source=KEYS[:1], target=KEYS[1:2], n=[10])
    saved(tmp_path / "parts" / "c.parquet", source=KEYS[:2], target=[KEYS[1], KEYS[0]], n=[20, 30])
    with pytest.warns(PregelWarning, match=f"c.parquet: 1 of its 2 rows .* from '{KEYS[1]}' to '{KEYS[0]}'"):
        client.join("g", tmp_path / "parts", edges=True, repeats="sum")
    found = {row["source"]: row["n"] for row in client.edges("g").to_pylist()}
    assert found == dict(zip(KEYS, range(COUNT - 1), strict=False)) | {KEYS[0]: 30}
