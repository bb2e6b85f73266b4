"""The upload form asks before the job, and never loses a file or a choice."""

from datetime import date

import pytest
from playwright.sync_api import expect

from tests.web.driving import choose_file, expect_no_overflow, expect_status, fault, labelled, press

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("_no_graphs")]

PAYMENTS = """id;date;from;to;amount;Gebühr
1;01/02/2025;Ana;Bo;1.200,50;rent
2;03/02/2025;Ana;Bo;-20,00;refund
3;04/02/2025;Bo;Zoë;7,25;
"""


def test_payments_and_their_people_go_in_with_every_choice_kept(page, server, tmp_path):
    (tmp_path / "payments.csv").write_text(PAYMENTS, encoding="cp1252")
    (tmp_path / "people.csv").write_text("nick,full,town\nAna,Bo,Riga\nBo,Al,Oslo\nCy,Di,Bern\n")
    page.set_viewport_size({"width": 390, "height": 844})
    choose_file(page, tmp_path / "payments.csv")
    labelled(page, "Source").select_option("to")
    labelled(page, "Target").select_option("from")
    labelled(page, "Edge columns: id").uncheck()
    expect(fault(page, "Encoding")).to_be_visible()
    labelled(page, "Encoding").fill("cp1252")
    labelled(page, "Encoding").blur()
    expect(labelled(page, "First rows").locator("th")).to_have_text(
        ["id", "date", "from · Target", "to · Source", "amount", "Gebühr"]
    )
    press(page, "Upload and ingest")
    expect(fault(page, "Date order")).to_contain_text("01/02/2025")
    assert server.client.jobs() == []
    labelled(page, "Date order").select_option("dmy")

    page.get_by_text("Add a table of vertices").click()
    labelled(page, "Vertices").set_input_files(tmp_path / "people.csv")
    expect(page.get_by_text("2 of 3 rows have a key")).to_be_visible()
    expect(labelled(page, "First rows of the vertices")).to_contain_text("nick · Key")
    labelled(page, "Key").filter(visible=True).select_option("full")
    expect(page.get_by_text("1 of 3 rows has a key")).to_be_visible()
    expect_no_overflow(page)

    page.reload()
    expect(page.get_by_text("1 of 3 rows has a key")).to_be_visible()
    with page.route("**/uploads", lambda route: pytest.fail("it was uploaded again")):
        press(page, "Upload and ingest")
        expect_status(page, "succeeded")
    assert sorted(tuple(edge.values()) for edge in server.client.edges("payments").to_pylist()) == [
        ("Bo", "Ana", date(2025, 2, 1), 1200.5, "rent"),
        ("Bo", "Ana", date(2025, 2, 3), -20.0, "refund"),
        ("Zoë", "Bo", date(2025, 2, 4), 7.25, None),
    ]
    assert server.client.to_networkx("payments").nodes["Bo"] == {"nick": "Ana", "town": "Riga"}


def test_a_failed_job_leaves_the_form_its_files_and_shows_the_error_beside_the_field(page, server, tmp_path):
    """Only the last row, which is beyond the sample, is not UTF-8."""
    rows = "".join(f"a{n % 9},b,{'note ' * 200}\n" for n in range(2200))
    (tmp_path / "late.csv").write_text(f"from,to,note\n{rows}Zoë,b,last\n", encoding="cp1252")
    choose_file(page, tmp_path / "late.csv", Name="mended")
    expect(page.get_by_text("A sample from the start makes")).to_be_visible()
    press(page, "Upload and ingest")
    expect(fault(page, "Encoding")).to_contain_text("late.csv")
    page.reload()
    expect(fault(page, "Encoding")).to_contain_text("late.csv")
    labelled(page, "Encoding").fill("cp1252")
    with page.route("**/uploads", lambda route: pytest.fail("it was uploaded again")):
        press(page, "Upload and ingest")
        expect_status(page, "succeeded")
    assert [(graph.name, graph.edges) for graph in server.client.graphs()] == [("mended", 2201)]
    page.go_back()
    expect(labelled(page, "Name")).to_have_value("")
