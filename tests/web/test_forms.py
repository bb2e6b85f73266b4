"""The forms follow from the operations' models, and show a refusal beside the field that caused it."""

import subprocess
import sys

import networkx as nx
import pytest
from playwright.sync_api import expect

from pregel import PregelClient
from tests.web import extended_server
from tests.web.driving import choose, fault, labelled, press

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    """The URL of a server whose models have more options than the page's scripts know of."""
    home = tmp_path_factory.mktemp("extended")
    command = [sys.executable, extended_server.__file__, "serve", "--port", "0", "--engine", "inline"]
    with subprocess.Popen([*command, "--home", home], stderr=subprocess.PIPE, text=True) as process:
        try:
            url = process.stderr.readline().split()[-1]
            with PregelClient(url) as client:
                client.ingest(nx.karate_club_graph(), "club")
            yield url
        finally:
            process.terminate()


@pytest.mark.parametrize(
    ("address", "opener", "files", "submit", "route"),
    [
        ("upload", None, "Files", "Upload and ingest", "graphs"),
        ("graphs/club?tab=data", None, "Table", "Upload and join", "join"),
        ("graphs/club?tab=vertices", "Make a subgraph…", None, "Count", "subgraph"),
        ("graphs/club?tab=groups", "Contract…", None, "Contract", "contract"),
        ("graphs/club?tab=run", None, None, "Run", "jobs"),
    ],
)
def test_an_option_added_to_a_model_gets_a_field_and_is_sent(
    browser, extended, tmp_path, address, opener, files, submit, route
):
    with browser.new_page() as page:
        page.goto(f"{extended}/#/{address}")
        if opener:
            press(page, opener)
        if files:
            (tmp_path / "rows.csv").write_text("source,target\n1,2\n")
            labelled(page, files).set_input_files(tmp_path / "rows.csv")
        for name in extended_server.OPTIONS:
            expect(page.get_by_text(f"All about {name}.")).to_be_attached()
        if route == "jobs":
            page.get_by_text("Paint", exact=True).click()
        labelled(page, "Paint colour").select_option("blue")
        labelled(page, "Primed").uncheck()
        for label, text in {"Coats": "3", "Brand": " Acme ", "Widths": "2.5", "Prices": '{"tin": 7}'}.items():
            labelled(page, label).fill(text)
        with page.expect_request(
            lambda sent: sent.method == "POST" and sent.url.split("?")[0].endswith(route)
        ) as sent:
            press(page, submit)
        body = sent.value.post_data_json
    assert {name: body[name] for name in extended_server.OPTIONS} == {
        "paint_colour": "blue",
        "coats": 3,
        "primed": False,
        "brand": "Acme",
        "widths": [2.5],
        "prices": {"tin": 7},
    }
    assert not {"replace", "encoding", "hops", "workers"} & set(body)  # Defaults are not sent.


def test_a_refusal_is_shown_beside_the_option_or_the_parameter_at_fault(page, server, refusals):
    refusals += ["409", "422"]
    server.client.ingest(nx.karate_club_graph(), "club", replace=True)
    choose(page, "club", "pagerank")
    labelled(page, "Save graph").fill("club")
    press(page, "Run")
    expect(fault(page, "Save graph")).to_contain_text("choose another “Save graph”, or use “Replace”")
    labelled(page, "Save graph").fill("")
    labelled(page, "Algorithm").select_option("cycles")
    labelled(page, "within").fill("3")
    press(page, "Run")
    expect(fault(page, "within")).to_contain_text("needs the parameter time")
    expect(page.get_by_role("alert")).to_have_count(1)
