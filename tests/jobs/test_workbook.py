"""Workbooks that pregel writes, as two other readers see them."""

import datetime
import math
import uuid

import openpyxl
import pyarrow as pa
import pytest
from python_calamine import CalamineWorkbook

from pregel import BadParameter
from pregel.jobs import formats, workbook


@pytest.fixture
def path(tmp_path):
    return tmp_path / "out.xlsx"


def save(columns, path):
    table = pa.table(columns)
    return formats.save(table.schema, table.to_batches(max_chunksize=2), path, False)


def columns_in(path):
    return {name: cells for name, *cells in openpyxl.load_workbook(path).active.iter_cols(values_only=True)}


def test_cells_keep_their_types(path, monkeypatch):
    monkeypatch.setattr(workbook, "_ROWS_AT_ONCE", 2)
    columns = {
        "text": ["007", "Ž <&> ", None],
        "integer": [-999_999_999_999_999, None, 0],
        "float": [18390.94, 1e-300, None],
        "flag": [True, False, None],
        "moment": [datetime.datetime(1969, 12, 31, 23, 59, 58), None, datetime.datetime(2026, 1, 2, 3, 4, 5)],
    }
    days = [datetime.date(1900, 3, 1), datetime.date(2024, 2, 29), datetime.date(9999, 12, 31)]
    save(columns | {"day": days}, path)
    assert columns_in(path) == columns | {
        "day": [datetime.datetime.combine(d, datetime.time()) for d in days]
    }


def test_a_time_with_a_zone_is_given_in_utc(path):
    moment = datetime.datetime(2026, 1, 2, 3, 4, 5)
    save({"at": pa.array([moment], pa.timestamp("us")).cast(pa.timestamp("us", "Europe/Riga"))}, path)
    assert columns_in(path) == {"at": [moment]}


def test_text_stays_text(path):
    texts = ["=1+1", "@cmd", "#N/A", " a\tb\nc ", "\x00\x01\r\uffff", "_x0041_", "]]></t>"]
    texts += ["<r><t>a</t></r>", "{=1}", "https://example.org"]
    assert save({"=name": texts}, path) is None
    assert {cell.data_type for cell in openpyxl.load_workbook(path).active["A"]} == {"s"}
    sheet = CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False)
    cells = [cell for (cell,) in sheet.to_python()]
    assert cells[0] == "=name"
    # This reader decodes only the escapes of the first 256 characters.
    assert [cell.replace("_xFFFF_", "\uffff") for cell in cells[1:]] == texts


def test_values_that_a_spreadsheet_would_change_become_text(path):
    key = uuid.UUID(int=7)
    columns = {
        "id": [2**63 - 1, 1],
        "born": [datetime.date(1850, 1, 2), datetime.date(2000, 1, 1)],
        "distance": [math.inf, 1.5],
        "key": pa.array([key.bytes, None], pa.binary(16)).cast(pa.uuid()),
    }
    save(columns, path)
    assert columns_in(path) == {
        "id": [str(2**63 - 1), "1"],
        "born": ["1850-01-02", "2000-01-01"],
        "distance": ["inf", 1.5],
        "key": [str(key), None],
    }


def test_a_list_has_a_column_for_each_position(path):
    lists = [[1], None, [], list(range(30)), [2, None, 3]]
    save({"n": range(5), "items": pa.array(lists, pa.large_list(pa.int64()))}, path)
    expected = {f"items_{at + 1}": [((cell or []) + [None] * 30)[at] for cell in lists] for at in range(30)}
    assert columns_in(path) == {"n": list(range(5)), **expected}


def test_no_rows_leave_the_header(path):
    kinds = {"a": pa.string(), "b": pa.large_list(pa.int64()), "c": pa.date32(), "d": pa.int64()}
    save(pa.schema(kinds).empty_table(), path)
    assert columns_in(path) == {"a": [], "b_1": [], "c": [], "d": []}


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (pa.nulls(2**20), "1,048,575 rows"),
        (pa.array([[0] * (2**14 + 1)]), "16,384 columns"),
        (pa.array(["a" * 2**15]), "32,767 characters"),
    ],
)
def test_what_a_sheet_cannot_hold_is_refused(path, cells, cause):
    batch = pa.record_batch({"cells": cells})
    with pytest.raises(BadParameter, match=cause):
        formats.save(batch.schema, [batch], path, False)
    assert not path.exists()
