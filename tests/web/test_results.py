"""What the page says of a result: paths, ranks, stored columns, and keys that are percent-encoded."""

from urllib.parse import quote

import networkx as nx
import pyarrow as pa
import pytest
from playwright.sync_api import expect

from tests.web.driving import (
    choose,
    expect_no_overflow,
    expect_status,
    fault,
    find,
    follow,
    labelled,
    press,
    vertices,
)

pytestmark = pytest.mark.slow

SAO, DVORAK = quote("São_Paulo"), quote("Antonín_Dvořák")
LEAVES = [f"leaf{number:02}" for number in range(12)]
LINKS = [(SAO, "hub", 1.5), (DVORAK, "hub", 2.0), (DVORAK, "100%", 4.0), ("100%", DVORAK, 4.0)]
LINKS += [("hub", leaf, 1.0) for leaf in LEAVES]
GRAPH = nx.DiGraph([(source, target, {"weight": weight}) for source, target, weight in LINKS])


@pytest.fixture
def client(server, _no_graphs):
    server.client.ingest(pa.table(list(zip(*LINKS, strict=True)), ["source", "target", "weight"]), "wiki")
    return server.client


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def test_a_path_shows_its_real_edges_and_its_total_between_keys_typed_loosely(page, client):
    choose(page, "wiki", "sssp")
    labelled(page, "source").fill("sao paulo")
    labelled(page, "target").fill("100%")
    labelled(page, "direction").select_option("both")
    press(page, "Run")
    expect(page.locator(".headline")).to_have_text("São_Paulo → hub ← Antonín_Dvořák ↔ 100%")
    expect(region(page, "Path")).to_contain_text("3 hops, with a total weight of 7.5.")
    expect(region(page, "Parameters")).to_contain_text("São_Paulo")
    with page.expect_download() as download:
        press(page, "Download CSV")
    assert download.value.suggested_filename == "wiki-sssp.csv"
    assert SAO in download.value.path().read_text()
    follow(page, "Run again…")
    expect(labelled(page, "source")).to_have_value("São_Paulo")
    labelled(page, "Vertex").fill("dvořák")
    labelled(page, "Suggestions").get_by_role("option", name="Antonín_Dvořák").click()
    expect(page.locator("h1")).to_have_text("Antonín_Dvořák")


def test_ranks_are_kept_stored_and_explained(page, client, refusals):
    refusals += ["409", "422"]
    job = client.run("pagerank", "wiki", edges="weight < 4", store="rank").job
    page.goto(f"/#/jobs/{job.id}")
    expect(page.get_by_text("This job ran on the edges where weight < 4.")).to_be_visible()
    expect(page.get_by_text("The result was stored as the column rank of wiki.")).to_be_visible()
    expect(region(page, "Results").locator("td.place")).to_have_text(["1"] + ["2"] * 9)
    press(page, "Next")
    expect(vertices(page).first).to_have_text("leaf09")
    page.reload()
    expect(vertices(page).first).to_have_text("leaf09")

    client.run("inbound-count", "wiki", store="taken")
    press(page, "Store as a column…")
    for name, cause in ("vertex", "cannot be named"), ("taken", "a result of inbound-count"):
        labelled(page, "Store").fill(name)
        page.keyboard.press("Enter")
        expect(fault(page, "Store")).to_contain_text(cause)
    page.keyboard.press("Escape")

    find(page, "LEAF 03")
    place = "leaf03 is in place 2 of 16, tied with 11 others."
    expect(page.get_by_text(place)).to_be_visible()
    follow(page, "leaf03")
    expect(region(page, "Result of pagerank")).to_contain_text(place)
    page.go_back()
    expect(page.locator("tr[aria-current] a")).to_have_text("leaf03")

    client.subgraph("wiki", name="part", vertices="vertex <> '100%'")
    page.goto("/#/graphs/part/vertices/hub")
    note = "By pagerank, computed on the graph wiki, not on this one, on the edges where weight < 4"
    expect(region(page, "Columns").get_by_text(note)).to_be_visible()


def test_lists_and_groups_are_shown_as_what_they_are(page, client):
    page.set_viewport_size({"width": 390, "height": 844})
    job = client.run("similarity", "wiki", source=[SAO], top=13).job
    page.goto(f"/#/jobs/{job.id}")
    expect(region(page, "Results").locator("tbody tr")).to_have_count(1)
    ((_, _, score),) = nx.jaccard_coefficient(GRAPH.to_undirected(), [(SAO, DVORAK)])
    page.get_by_text("and 3 more").click()
    expect(page.locator(".scored li").last).to_have_text(f"Antonín_Dvořák {score}")
    expect_no_overflow(page)
    find(page, "hub")
    expect(page.get_by_text("This job did not look at hub.")).to_be_visible()

    page.goto(f"/#/jobs/{client.run('connected-components', 'wiki').job.id}")
    expect_status(page, "succeeded")
    find(page, "hub")
    expect(page.locator("tr[aria-current] a").first).to_have_text("hub")
    expect(page.get_by_text("in place")).to_have_count(0)

    lines, folded = page.evaluate("""async () => {
        const { resultCell } = await import(new URL("cells.js", document.querySelector("[type=module]").src));
        const walks = resultCell([["a", "b"], ["a", "c"]], String)[0];
        const vector = resultCell(Array(128).fill(0.5));
        return [[...walks.children].map((line) => line.textContent), vector.textContent];
    }""")
    assert (lines, folded) == (["a, b", "a, c"], "128 numbers")
