"""The table of edges, and the ways to export a graph, add to it and change its columns."""

import csv
from datetime import datetime

import pyarrow as pa
import pytest
from playwright.sync_api import expect

from tests.web.driving import expect_no_overflow, expect_status, fault, follow, labelled, open_graph, press

pytestmark = pytest.mark.slow

CITY = "S%C3%A3o_Paulo"
TIMES = ["2025-01-30 23:59:59", "2025-01-31 00:00:00", "2025-01-31 14:30:20", "2025-02-01 00:00:00"]
MOMENTS = list(map(datetime.fromisoformat, [*TIMES, *["2025-03-01 12:00:00"] * 21]))
PAYMENTS = pa.table(
    {
        "source": [CITY, *(f"p{number:02}" for number in range(1, 25))],
        "target": ["bank"] * 25,
        "amount": range(25),
        "at": MOMENTS,
        "day": [moment.date() for moment in MOMENTS],
    }
)


@pytest.fixture(autouse=True)
def _payments(server, _no_graphs):
    server.client.ingest(PAYMENTS, "pay")


def expect_amounts(page, amounts):
    expect(labelled(page, "Edges").locator("td.number")).to_have_text(list(map(str, amounts)))


def set_condition(scope, column, test, value):
    labelled(scope, "Column").select_option(column)
    labelled(scope, "Test").select_option(label=test)
    labelled(scope, "Value").fill(value)


def test_edges_are_sorted_filtered_and_exported_and_the_table_is_kept(page, refusals):
    refusals.append("422")
    open_graph(page, "pay", "edges")
    press(page, "amount")
    expect_amounts(page, range(24, 4, -1))
    press(page, "Next")
    expect_amounts(page, range(4, -1, -1))
    page.reload()
    expect_amounts(page, range(4, -1, -1))

    press(page, "Add a condition on edges")
    for *condition, amounts in [
        ("at", "is at most", "2025-01-31", [2, 1, 0]),
        ("at", "is", "2025-01-31", [2, 1]),
        ("at", "is below", "2025-01-31", [0]),
        ("at", "is", "2025-01-31 14:30", [2]),
        ("at", "is at most", "2025-01-31T14:30", [2, 1, 0]),
        ("at", "is", "2025-01-31T15:30:20+01:00", [2]),
        ("at", "is not", "2025-03-01", [3, 2, 1, 0]),
        ("day", "is", "2025-01-31", [2, 1]),
        ("source", "is", "São_Paulo", [0]),
        ("source", "contains", "SÃO paulo", [0]),
    ]:
        set_condition(page, *condition)
        press(page, "Filter")
        expect_amounts(page, amounts)
    for column, value, advice in [
        ("day", "2025-01-31 14:30", "no time of day"),
        ("at", "2025-02-30", "no such"),
    ]:
        set_condition(page, column, "is", value)
        press(page, "Filter")
        expect(fault(page, "Value")).to_contain_text(advice)

    set_condition(page, "at", "is above", "2025-01-31")
    page.get_by_text("Or write SQL").click()
    labelled(page, "SQL on edges").fill("amont < 5")
    press(page, "Filter")
    expect(fault(page, "SQL on edges")).to_contain_text("amont")
    labelled(page, "SQL on edges").fill("amount < 5")
    page.reload()
    expect_amounts(page, [0])
    press(page, "Export…")  # It applies what was only typed.
    with page.expect_download() as download:
        press(page, "Download CSV")
    assert download.value.suggested_filename == "pay-edges.csv"
    rows = csv.DictReader(download.value.path().read_text().splitlines())
    assert [row["amount"] for row in rows] == ["4", "3"]
    press(page, "Close")

    follow(page, "p04")
    expect(page.locator("h1")).to_have_text("p04")
    expect(labelled(page, "Edges").locator("tbody td")).to_contain_text(["p04", "bank", "4", "2025-03-01"])
    follow(page, "Filter and sort them")
    expect(page.get_by_text("1 edge of 25 passes.")).to_be_visible()
    page.go_back()
    page.go_back()
    expect_amounts(page, [4, 3])
    expect(labelled(page, "Value")).to_have_value("2025-01-31")


def test_a_subgraph_takes_a_typed_condition_and_its_form_outlasts_a_reload(page, server, refusals):
    refusals.append("422")
    page.set_viewport_size({"width": 390, "height": 844})
    open_graph(page, "pay", "vertices")
    press(page, "Add a condition on vertices")
    set_condition(page, "vertex", "is not", "p24")
    press(page, "Make a subgraph…")
    dialog = page.get_by_role("dialog")
    dialog.get_by_text("Or write SQL").click()
    labelled(dialog, "SQL on edges").fill("amont >= 20")
    press(dialog, "Count")
    expect(fault(page, "SQL on edges")).to_contain_text("amont")
    expect(page.get_by_role("alert")).to_have_count(1)
    labelled(dialog, "SQL on edges").fill("amount >= 20")
    labelled(dialog, "Name").fill("large")
    page.reload()
    expect(labelled(dialog, "Name")).to_have_value("large")
    with page.expect_response(lambda answer: "/subgraph" in answer.url) as answer:
        press(dialog, "Count")
    assert answer.value.json()["temporary"]
    expect(dialog).to_contain_text("25 vertices of 26, and 4 edges of 25")
    expect_no_overflow(page)


def test_columns_are_renamed_dropped_and_replaced_and_rows_are_appended(page, server, tmp_path):
    page.set_viewport_size({"width": 390, "height": 844})
    open_graph(page, "pay", "data")
    press(page, "Rename amount of the edges")
    for name, advice in [("source", "uses source itself"), ("day", "already have a column day")]:
        labelled(page, "New name").fill(name)
        press(page, "Rename")
        expect(fault(page, "New name")).to_contain_text(advice)
    labelled(page, "New name").fill("sum")
    press(page, "Rename")
    expect(labelled(page, "Drop sum of the edges")).to_be_visible()
    page.once("dialog", lambda question: question.accept())
    press(page, "Drop day of the edges")
    expect(page.get_by_role("region", name="Columns").locator("td:first-child")).to_have_text(["sum", "at"])
    expect_no_overflow(page)

    def send(label, text, verb):
        (tmp_path / "rows.csv").write_text(text)
        labelled(page, label).set_input_files(tmp_path / "rows.csv")
        press(page, f"Upload and {verb}")
        expect_status(page, "succeeded")

    send("More edges", "source,target,sum\nbank,new,99\n", "append")
    assert server.client.edges("pay", "sum = 99")["target"].to_pylist() == ["new"]
    open_graph(page, "pay", "data")
    page.get_by_text("Append vertices").click()
    send("More vertices", "id,owner\nalone,Ann\nbank,Bob\nnew,Cy\n", "append")
    assert server.client.vertices("pay", "owner = 'Ann'")["vertex"].to_pylist() == ["alone"]

    open_graph(page, "pay", "data")
    labelled(page, "Replace").check()
    page.reload()
    expect(labelled(page, "Join a file")).to_contain_text("empty for every vertex that the table lacks")
    send("Table", "id,owner\nbank,Di\n", "join")
    expect(page.get_by_text("emptied it for 2 of the vertices").first).to_be_visible()
