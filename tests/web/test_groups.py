"""From a group to its members, its subgroups, a subgraph and a run inside it."""

from urllib.parse import unquote

import networkx as nx
import pytest
from playwright.sync_api import expect

from tests.web.driving import (
    MARKUP,
    expect_no_overflow,
    expect_status,
    fact,
    follow,
    labelled,
    open_graph,
    press,
    vertices,
)

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("_no_graphs")]

COUNTRY = "Côte d'Ivoire"


def title(page):
    return labelled(page, "Groups").locator("h3")


def test_a_country_is_paged_kept_by_back_and_reload_and_becomes_a_subgraph(page, server):
    page.set_viewport_size({"width": 390, "height": 844})
    graph = nx.gnm_random_graph(80, 300, seed=2, directed=True)
    countries = [COUNTRY] * 25 + [""] * 3 + [MARKUP] * 2 + [f"land {number}" for number in range(10, 60)]
    table = {
        "id": list(graph),
        "score": [0.5] * 80,
        "odd": [key % 2 == 1 for key in graph],
        "land": countries,
    }
    server.client.ingest(list(graph.edges), "world", vertices=table)
    open_graph(page, "world", "groups")
    expect(labelled(page, "Group by").locator("option")).to_have_text(["odd", "land"])
    labelled(page, "Group by").select_option("land")
    press(page, "“”")
    expect(title(page)).to_have_text("“”: 3 vertices")
    page.go_back()

    expect(labelled(page, "Map").locator("text").first).to_have_text(COUNTRY)
    labelled(page, "Page").fill("6")
    page.keyboard.press("Enter")
    press(page, "land 59")
    expect(title(page)).to_have_text("land 59: 1 vertex")
    page.go_back()
    expect(page.get_by_text("51–53 of 53")).to_be_visible()
    expect(labelled(page, "Map").get_by_role("button")).to_have_count(13)
    labelled(page, "Page").fill("1")
    page.keyboard.press("Enter")

    press(page, COUNTRY)
    ranked = [str(key) for key in sorted(range(25), key=lambda key: (-graph.in_degree[key], key))]
    expect(vertices(page, "All members")).to_have_text(ranked[:20])
    press(page, "Next")
    expect(vertices(page, "All members")).to_have_text(ranked[20:])
    page.reload()
    expect(title(page)).to_have_text(f"{COUNTRY}: 25 vertices")
    expect(vertices(page, "All members")).to_have_text(ranked[20:])
    labelled(page, "Colour by").select_option("land")
    expect(labelled(page, "Groups").locator(".legend li")).to_have_text([COUNTRY])
    expect_no_overflow(page)

    press(page, "Make a subgraph…")
    press(page, "Count")
    press(page, "Make the subgraph")
    follow(page, "Open the graph")
    expect(fact(page, "Edges")).to_have_text(str(graph.subgraph(range(25)).size()))


def test_levels_lead_down_and_up_and_a_result_is_stored_on_the_way_to_a_run_inside(page, server):
    ring = nx.relabel_nodes(nx.ring_of_cliques(24, 3), lambda key: f"S%C3%A3o_{key:02}")
    server.client.ingest(ring, "ring")
    result = server.client.run("leiden", "ring", levels=True)
    page.goto(f"/#/jobs/{result.job.id}")
    labelled(page, "Level").select_option("2")
    expect(labelled(page, "All groups").get_by_text("1–10 of 24")).to_be_visible()
    page.reload()
    expect(labelled(page, "Level")).to_have_value("2")

    labelled(page, "All groups").locator("tbody button").first.click()
    triangle = ["São_00", "São_01", "São_02"]
    expect(vertices(page, "All members")).to_have_count(3)
    assert sorted(vertices(page, "All members").all_inner_texts()) == triangle
    communities = result.to_arrow()["community"].to_pylist()
    keys = result.to_arrow()["vertex"].to_pylist()
    community = communities[keys.index("S%C3%A3o_00")]
    name, size = community.replace("%C3%A3", "ã"), communities.count(community)
    press(labelled(page, "Trail"), name)
    expect(title(page)).to_have_text(f"{name}: {size} vertices")
    expect(labelled(page, "Subgroups").locator("circle")).to_have_count(size // 3)
    page.go_back()
    expect(vertices(page, "All members")).to_have_count(3)

    press(page, "Run an algorithm inside…")
    press(page, "Store and go on")
    labelled(page, "Algorithm").select_option("degree")
    press(page, "Run")
    expect_status(page, "succeeded")
    expect(vertices(page)).to_have_count(3)
    assert sorted(map(unquote, vertices(page).all_inner_texts())) == triangle
