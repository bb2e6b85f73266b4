"""No conversion merges or splits values, and a filter compares them as they were written."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pregel import BadInput, BadParameter

pytestmark = pytest.mark.slow

BIG = 2**53


def decimals(texts, scale):
    return pa.array([text and Decimal(text) for text in texts], pa.decimal128(38, scale))


@pytest.fixture(params=["parquet", "frame"])
def source(request, tmp_path):
    def make(cells):
        if request.param == "frame":
            return pa.table(cells)
        pq.write_table(pa.table(cells), file := tmp_path / f"{len(list(tmp_path.iterdir()))}.parquet")
        return file

    return make


def chain(cells):
    return {"source": range(len(cells)), "target": range(1, len(cells) + 1), "x": cells}


@pytest.mark.parametrize("kind", [np.float32, np.float16])
def test_narrow_floats_pass_the_filters_that_they_pass_in_numpy(client, source, kind):
    scores = (np.arange(101) / 100).astype(kind)
    cells = chain(scores) | {"weight": scores}
    vertices = {"id": range(101), "x": scores, "xs": pa.FixedSizeListArray.from_arrays(scores, 1)}
    client.ingest(source(cells), "g", edge_columns="x", vertices=source(vertices))
    for limit in 0.1, 0.7, 0.95:
        for operator, expected in (">=", scores >= kind(limit)), ("<=", scores <= kind(limit)):
            counts = [len(client.edges("g", f"{name} {operator} {limit}")) for name in ("x", "weight")]
            counts += [len(client.vertices("g", f"{name} {operator} {limit}")) for name in ("x", "xs[1]")]
            assert counts == [expected.sum()] * 4


@pytest.mark.parametrize(
    ("written", "scale", "expected"),
    [
        ([str(BIG), str(BIG + 1), None], 0, [BIG, BIG + 1, None]),
        (["0.95", "0", "-0.00000001", None], 18, [0.95, 0.0, -1e-8, None]),
        (["1", str(10**30), str(10**30 + 1)], 0, ["1", str(10**30), str(10**30 + 1)]),
        (["1.000000000000000001", "10", "0", "-0.00000001", None], 18, None),
    ],
)
def test_decimal_cells_keep_their_values(client, source, tmp_path, written, scale, expected):
    cells, expected = decimals(written, scale), expected or written
    client.ingest(source(chain(cells)), "g", edge_columns="x", repeats="max")
    client.append("g", source(chain(cells)))
    client.join("g", source({"id": range(len(cells)), "x": cells}))
    client.export("g", tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet").sort_by("source")["x"].to_pylist() == expected
    assert client.vertices("g")["x"].to_pylist() == [*expected, None]


def test_decimals_that_fit_a_float_in_only_one_file_become_text_in_all(client, tmp_path):
    for name, written in ("a", ["0.00000001", "2.5"]), ("b", ["0.00000001", "2.5", "2.500000000000000001"]):
        pq.write_table(pa.table(chain(decimals(written, 18))), tmp_path / f"{name}.parquet")
    client.ingest([tmp_path / "a.parquet", tmp_path / "b.parquet"], "g", edge_columns="x", repeats="max")
    assert client.edges("g").sort_by("source")["x"].to_pylist() == written


def test_a_decimal_key_is_one_vertex_whatever_its_scale(client, source):
    client.ingest(source({"source": decimals(["8", "8.5"], 1), "target": decimals(["9", "8"], 0)}), "g")
    client.append("g", source({"source": decimals(["8.50"], 2), "target": decimals(["9"], 3)}))
    client.join("g", source({"id": decimals(["8", "8.5", "9"], 4), "x": [1, 2, 3]}))
    assert client.vertices("g").to_pydict() == {"vertex": ["8", "8.5", "9"], "x": [1, 2, 3]}
    keys = decimals([str(BIG), str(BIG + 1)], 0)
    client.ingest(source({"source": keys, "target": [1, 1]}), "h", vertices=source({"id": keys, "x": [1, 2]}))
    assert client.vertices("h").to_pydict() == {"vertex": [1, BIG, BIG + 1], "x": [None, 1, 2]}


def test_conversions_that_would_merge_values_are_refused(client):
    client.ingest(
        pa.table(chain([BIG, BIG + 1])), "g", edge_columns="x", vertices={"id": [0], "y": [BIG + 1]}
    )
    with pytest.raises(BadInput, match="'x' has both floats, and integers"):
        client.append("g", pd.DataFrame({"source": [7], "target": [8], "x": [0.5]}))
    with pytest.raises(BadInput, match="'y' has both floats, and integers"):
        client.append("g", [(7, 8)], vertices={"id": [7], "y": [0.5]})
    with pytest.raises(BadInput, match="less than a microsecond"):
        client.join("g", {"id": [0, 1], "at": pa.array([1, 2], pa.timestamp("ns"))})


@pytest.fixture
def passing(client):
    cells = {
        "vertex": ["a", "b", "c"],
        "seen": [dt.datetime(2025, 1, 1, hour, tzinfo=dt.UTC) for hour in (8, 10, 23)],
        "day": [dt.date(2025, 1, day) for day in (1, 2, 3)],
        "stamp": ["2025-01-01T10:00:00+02:00", "2025-01-01T10:00:00Z", None],
        "code": ["9", "10", "200"],
        "n": [0, 2, 3],
        "x": [0.0, 0.12345678901234567, 0.9999999999999999],
        "out_degree": [7, 7, 7],
    }
    client.ingest([("b", "c")], "g", vertices=cells)
    return lambda where: "".join(client.vertices("g", where)["vertex"].to_pylist())


def test_a_constant_is_read_whole(passing):
    expected = {
        "seen = '2025-01-01T10:00:00+02:00'": "a",
        "seen = '2025-01-01 10:00+02:00'": "a",
        "seen = '2025-01-01 10:00'": "b",
        "seen = TIMESTAMP '2025-01-01T05:00:00-05:00'": "b",
        "seen = TIMESTAMPTZ '2025-01-01T05:00:00-05:00'": "b",
        "seen IN ('2025-01-02T00:00:00+01:00', '2025-01-01T08:00:00Z')": "ac",
        "seen BETWEEN '2025-01-01T11:00:00+02:00' AND '2025-01-02T00:00:00+01:00'": "bc",
        "date_diff('hour', seen, '2025-01-01T12:00:00+02:00'::TIMESTAMP) = 2": "a",
        "seen::TIME = '10:00:00+02:00'": "a",
        "stamp::TIMESTAMP = seen": "ab",
        "TRY_CAST(vertex AS DATE) IS NULL": "abc",
        "stamp = '2025-01-01T10:00:00+02:00'": "a",
        "day < '2025-01-02 10:00'": "ab",
        "n > '2.6'": "c",
        "n = '2.6'": "",
        "x IN (0.12345678901234567, 0.9999999999999999)": "bc",
        "x < 0.9999999999999999": "ab",
    }
    assert {where: passing(where) for where in expected} == expected


def test_a_nan_that_a_filter_computes_counts_as_null(passing):
    expected = {"x / n > 0.1": "c", "sqrt(n - 1) > 0": "bc", "x / n IS NULL": "a", "isnan(x / n)": "a"}
    assert {where: passing(where) for where in expected} == expected


def test_text_is_not_compared_with_numbers_or_dates(passing):
    for where in [
        "code > '50'",
        "'50' <= code",
        "code BETWEEN '1' AND '50'",
        "code > '1,000.50'",
        "trim(code) > '50'",
        "code > 50",
        "code = 9",
        "code IN (9, 10)",
        "code > n",
        "stamp >= '2025-01-01'",
        "stamp < '31.01.2025'",
        "stamp > DATE '2025-01-01'",
        "stamp = seen",
    ]:
        with pytest.raises(BadParameter, match=r"'(code|stamp)' is of the type text"):
            passing(where)
    expected = {"code::INTEGER > 50": "c", "code > '50'::TEXT": "a", "code = '9'": "a", "vertex > 'a'": "bc"}
    assert {where: passing(where) for where in expected} == expected


def test_a_column_does_not_pass_for_the_degrees(client, passing):
    with pytest.raises(BadParameter, match="rename the column"):
        passing("out_degree > 0")
    client.rename_column("g", "out_degree", "claimed")
    assert passing("out_degree > 0 AND claimed = 7") == "b"
