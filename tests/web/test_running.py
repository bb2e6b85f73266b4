"""The run form: its filters and errors, and what it keeps when the page, the graph or the server changes."""

import datetime

import pyarrow as pa
import pytest
from playwright.sync_api import expect

from pregel import PregelClient
from tests.interfaces import serving
from tests.web.driving import choose, expect_no_overflow, expect_status, fault, labelled, open_graph, press

pytestmark = pytest.mark.slow

NOTE = "Rechnungsnummer" * 6


def ingest_payments(client):
    edges = {"source": list("abca"), "target": list("bcad"), "amount": [5, 50, 500, 1], "note": [NOTE] * 4}
    edges["day"] = [datetime.date(2025, 1, day) for day in (1, 2, 3, 4)]
    vertices = pa.table({"vertex": list("abcd"), "country": ["fr", "fr", "de", NOTE], "risk": [0.1] * 4})
    client.ingest(pa.table(edges), "pay", vertices=vertices, edge_columns=["amount", "note", "day"])


@pytest.fixture
def client(server, _no_graphs):
    ingest_payments(server.client)
    return server.client


def offered(page, label):
    return labelled(page, label).locator("option")


def test_errors_stand_beside_their_fields_and_lists_fit(page, client, refusals):
    refusals.append("422")
    choose(page, "pay", "cycles")
    expect(offered(page, "time")).to_have_text(["", "amount", "day"])
    labelled(page, "min_length").fill("6")
    press(page, "Run")
    expect(fault(page, "max_length")).to_have_text("It cannot be less than min_length, which is 6")

    labelled(page, "Algorithm").select_option("pagerank")
    expect(offered(page, "weight")).to_have_text(["", "amount"])
    expect(offered(page, "personalization")).to_have_text(["", "risk"])
    page.get_by_text("Part of the graph").click()
    page.get_by_text("Or write SQL").last.click()
    labelled(page, "SQL on edges").fill("day > 2025-01-01")
    page.get_by_text("Part of the graph").click()
    press(page, "Run")
    expect(fault(page, "SQL on edges")).to_be_visible()
    expect(fault(page, "SQL on edges")).to_contain_text("A date cannot be compared with a whole number")
    expect(labelled(page, "SQL on edges")).to_have_attribute("aria-invalid", "true")

    labelled(page, "SQL on edges").fill("")
    labelled(page, "Store").fill("in_degree")
    press(page, "Run")
    expect(fault(page, "Store")).to_contain_text("cannot be named 'in_degree'")
    expect(page.get_by_role("alert")).to_have_count(1)


def test_the_form_outlasts_a_reload_a_stored_column_and_back(page, client, refusals):
    refusals.append("409")
    choose(page, "pay", "inbound-count")
    page.get_by_text("Part of the graph").click()
    press(page, "Add a condition on edges")
    labelled(page, "Column").select_option("amount")
    labelled(page, "Test").select_option(label="is at least")
    labelled(page, "Value").fill("50")
    labelled(page, "Store").fill("large")
    page.reload()
    expect(labelled(page, "Value")).to_be_visible()

    client.run("inbound-count", store="all")
    expect(page.get_by_text("A column has been stored")).to_be_visible()
    press(page, "Run")
    expect_status(page, "succeeded")
    assert client.vertices("pay")["large"].to_pylist() == [1, 0, 1, 0]
    page.go_back()
    expect(labelled(page, "Algorithm")).to_have_value("inbound-count")
    expect(labelled(page, "Value")).to_have_value("50")

    open_graph(page, "pay", "vertices")
    page.set_viewport_size({"width": 390, "height": 844})
    cell = page.get_by_role("cell", name=NOTE)
    assert cell.bounding_box()["height"] < 45  # It is one line, and the table scrolls.
    expect_no_overflow(page)


def test_after_a_restart_with_another_token_it_asks_and_goes_on(browser, tmp_path):
    settings = {"home": tmp_path, "engine": "inline"}
    with PregelClient(**settings) as client:
        ingest_payments(client)
    with browser.new_page() as page:
        with serving(token="old", **settings) as url:
            page.goto(f"{url}/#/graphs/pay")
            labelled(page, "Access token").fill("old")
            page.keyboard.press("Enter")
            labelled(page, "Algorithm").select_option("inbound-count")
            labelled(page, "Store").fill("kept")
        expect(page.get_by_text("The server does not answer")).to_be_visible()
        with serving(token="new", port=int(url.rpartition(":")[2]), **settings):
            expect(page.get_by_role("heading", name="This server needs its token")).to_be_visible()
            expect(page.get_by_text("The server does not answer")).to_have_count(0)
            page.keyboard.type("new\n")
            expect(labelled(page, "Store")).to_have_value("kept")
            press(page, "Run")
            expect_status(page, "succeeded")
