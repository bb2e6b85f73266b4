"""Patterns, cycles and clusters on the web page."""

import networkx as nx
import pyarrow as pa
import pytest
from playwright.sync_api import expect

from tests.web.driving import MARKUP, expect_no_overflow, fact, fault, follow, labelled, open_graph, press

pytestmark = pytest.mark.slow


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def arrows(drawing):
    """The labels of the two vertices that each arrow joins, as they are seen on the screen."""
    script = """drawing => {
        const discs = [...drawing.querySelectorAll(".vertex")];
        const nearest = (x, y) => discs.find((disc) => {
            const { cx, cy } = disc.querySelector("circle");
            return Math.hypot(cx.baseVal.value - x, cy.baseVal.value - y) < 20;
        }).querySelector("tspan").textContent;
        return [...drawing.querySelectorAll(".edge:not(.absent):has(polygon)")].map((edge) => {
            const start = edge.firstChild.getPointAtLength(0);
            const tip = edge.querySelector("polygon").points[0];
            return [nearest(start.x, start.y), nearest(tip.x, tip.y)];
        });
    }"""
    expect(drawing).to_be_visible()
    return {tuple(ends) for ends in drawing.evaluate(script)}


@pytest.mark.parametrize("refusals", [["422"]])
def test_a_search_goes_from_a_ready_pattern_to_a_drawn_match_and_back(page, server):
    paid = [("A", "B", 3), ("B", "S%C3%A3o", 1), ("S%C3%A3o", "A", 2), ("B", "D", 4)]
    server.client.ingest(nx.DiGraph((a, b, {"pay day": day}) for a, b, day in paid), name="paid")
    open_graph(page, "paid", "patterns")
    labelled(page, "Pattern").fill("(a)->b")
    press(page, "Search")
    expect(fault(page, "Pattern")).to_contain_text("^")
    press(page, "Rings in order of pay day")
    expect(fault(page, "Pattern")).to_have_count(0)
    expect(labelled(page, "The pattern").locator("polygon")).to_have_count(3)
    expect(region(page, "Names for Where and Select")).to_contain_text('z."pay day"')
    press(page, "Search")
    expect(fact(page, "Matches")).to_have_text("1")
    assert arrows(labelled(page, "Match 1")) == {("A", "B"), ("B", "São"), ("São", "A")}
    expect(labelled(page, "Match 1")).to_contain_text("pay day: 3")
    expect(region(page, "Matches")).to_contain_text("ran to its end")

    page.go_back()
    expect(labelled(page, "Pattern")).to_have_value("(a)-[x]->(b)-[y]->(c)-[z]->(a)")
    page.set_viewport_size({"width": 390, "height": 844})
    press(page, "A missing link")
    labelled(page, "Where").fill("d = 'A'")
    labelled(page, "Select").fill("a, c")
    labelled(page, "Limit").fill("2")
    page.reload()
    press(page, "Search")
    expect(fault(page, "Where")).to_contain_text("no vertex or edge 'd'")
    expect_no_overflow(page)
    labelled(page, "Where").fill("")
    press(page, "Search")
    expect(region(page, "Matches")).to_contain_text("stopped at its limit of 2")
    press(page, "Draw row 2")
    page.reload()
    expect(labelled(page, "Match 2").locator(".absent")).to_have_count(1)
    expect(labelled(page, "Match 2").get_by_text("?")).to_be_visible()
    expect_no_overflow(page)
    follow(page, "Count them all…")
    expect(labelled(page, "Select")).to_have_value("a, c")
    press(page, "Search")
    expect(fact(page, "Matches")).to_have_text("4")  # There are four paths of two edges, and no shortcut.


def test_a_cycle_is_drawn_as_its_edges_point_even_if_the_run_reversed_them(page, server):
    graph = nx.cycle_graph("ABCDE", nx.DiGraph)
    server.client.ingest(graph, name="ring")
    page.goto(f"/#/jobs/{server.client.run('cycles', 'ring', max_length=5, reverse=True).job.id}")
    assert arrows(labelled(page, "Cycle 1")) == set(graph.edges)
    expect(region(page, "Table cycles").locator("tbody a")).to_have_text(list("AEDCB"))


def test_a_cluster_of_linked_records_opens_to_its_members_and_stays_open(page, server):
    shared = pa.table({"doc": ["a", "b", "c", "d", "d", MARKUP], "bucket": [1, 1, 2, 2, 3, 3]})
    lengths = pa.table({"doc": ["a", "b", "c", "d", MARKUP], "length": [5, 6, 7, 9, 8]})
    server.client.ingest(shared, "docs", key="doc", link_by="bucket", vertices=lengths)
    page.goto(f"/#/jobs/{server.client.run('clusters', 'docs', keep='length').job.id}")
    cells = region(page, "Clusters").locator("td:not(.place)")
    expect(cells).to_have_text([MARKUP, "3", "d", "a", "2", "b"])
    press(region(page, "Clusters"), MARKUP)
    members = region(page, f"Cluster {MARKUP}")
    follow(members, "c")
    expect(page.get_by_role("heading", level=1)).to_have_text("c")
    page.go_back()
    expect(members.locator("td:not(.place)")).to_have_text(["d survivor", "9", MARKUP, "8", "c", "7"])
