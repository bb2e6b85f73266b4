import csv
import json
import math

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pregel import BadParameter, DamagedData
from pregel.jobs import formats

PLAIN = ["a,b", 'say "x"', "tab\there", "two\nlines", "007", "-5", "", "a;=1", "#tag", "Ž"]
FORMULAS = ["=1+1", "+1", "-1+1", "@cmd", "\t=1", " =1"]


def save(table, path, raw=False):
    return formats.save(table.schema, table.to_batches(max_chunksize=3), path, raw)


@pytest.mark.parametrize("text", [pa.string(), pa.large_string()])
@pytest.mark.parametrize(("suffix", "separator"), formats.SEPARATORS.items())
def test_text_comes_back_as_it_was_but_for_formulas(tmp_path, suffix, separator, text):
    keys = PLAIN + FORMULAS
    table = pa.table({"vertex": pa.array(keys, text), "value": [-(2**62) - 1] * len(keys)})
    path = tmp_path / f"out{suffix}"
    for raw, expected in ((False, PLAIN + [f"'{key}" for key in FORMULAS]), (True, keys)):
        warning = save(table, path, raw)
        with path.open(newline="", encoding="utf-8") as file:
            rows = list(csv.reader(file, delimiter=separator))
        assert rows == [["vertex", "value"], *([key, str(-(2**62) - 1)] for key in expected)]
        assert warning is None if raw else warning.startswith(f"{len(FORMULAS)} ")


def test_floats_keep_every_bit_and_json_stays_valid(tmp_path):
    values = [0.1 + 0.2, 1e-300, math.inf, math.nan, None]
    table = pa.table({"vertex": range(5), "value": values})
    for suffix in formats.SUFFIXES:
        save(table, tmp_path / f"out{suffix}")
    lines = (tmp_path / "out.csv").read_text().splitlines()
    assert lines[1:] == ["0,0.30000000000000004", "1,1e-300", "2,inf", "3,nan", "4,"]
    lines = (tmp_path / "out.jsonl").read_text().splitlines()
    assert [json.loads(line)["value"] for line in lines] == [*values[:2], None, None, None]
    assert repr(pq.read_table(tmp_path / "out.parquet")["value"].to_pylist()) == repr(values)


def test_a_failed_save_leaves_the_old_file(tmp_path):
    table = pa.table({"vertex": [1]})
    (path := tmp_path / "out.csv").write_text("old")

    def failing():
        yield from table.to_batches()
        raise DamagedData("cut short")

    with pytest.raises(DamagedData):
        formats.save(table.schema, failing(), path, False)
    for refused in (tmp_path / "out.xls", tmp_path / "absent" / "out.csv"):
        with pytest.raises(BadParameter):
            save(table, refused)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
