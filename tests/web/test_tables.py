"""A result's tables on the web page."""

import networkx as nx
import pyarrow.parquet as pq
import pytest
from playwright.sync_api import expect

from tests.web.driving import MARKUP, press

pytestmark = pytest.mark.slow


def test_a_table_is_paged_and_downloaded_and_its_text_stays_text(page, server):
    edges = [(MARKUP, f"Leaf {number}") for number in range(13)]
    server.client.ingest(nx.DiGraph(edges), name="listed")
    page.goto(f"/#/jobs/{server.client.run('list-links', 'listed').job.id}")
    card = page.get_by_role("region", name="Table links", exact=True)
    expect(card.get_by_text(MARKUP, exact=True)).to_have_count(10)
    press(card, "Next")
    expect(card.locator("tbody tr")).to_have_count(3)
    page.reload()
    expect(card.locator("tbody a")).to_have_count(6)
    with page.expect_download() as started:
        press(card, "Download Parquet")
    assert {tuple(row.values()) for row in pq.read_table(started.value.path()).to_pylist()} == set(edges)


def test_a_match_is_listed_and_shows_its_rows_or_its_count(page, server):
    edges = [(MARKUP, f"Leaf {number}") for number in range(13)]
    server.client.ingest(nx.DiGraph(edges), name="matched")
    counted = server.client.match("matched", "(a)->(b), (a)->(c)", count=True)
    server.client.match("matched", "(a)->(b)")
    page.goto("/")
    page.get_by_role("link", name="match", exact=True).first.click()
    card = page.get_by_role("region", name="Matches", exact=True)
    expect(card.locator("tbody").get_by_text(MARKUP, exact=True)).to_have_count(10)
    with page.expect_download() as started:
        press(card, "Download Parquet")
    assert {tuple(row.values()) for row in pq.read_table(started.value.path()).to_pylist()} == set(edges)
    page.goto(f"/#/jobs/{counted.job.id}")
    expect(card).to_contain_text("only counted")
    expect(page.get_by_text(str(13 * 12), exact=True)).to_be_visible()
    expect(page.get_by_text("(a)->(b), (a)->(c)", exact=True)).to_be_visible()
