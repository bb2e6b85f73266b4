"""Answering questions about a graph, on a desktop and on a phone, with names that hold markup."""

import networkx as nx
import pytest
from playwright.sync_api import expect

from tests.web.driving import (
    MARKUP,
    choose,
    choose_file,
    expect_no_overflow,
    expect_status,
    fact,
    fault,
    find,
    follow,
    labelled,
    open_graph,
    press,
    vertices,
)

pytestmark = pytest.mark.slow

TEAM, AGE = '<b>"team"', "age's"
NAMES = {0: MARKUP, 33: "Zürich/Łódź?", 32: "=Zurich"}
CLUB = nx.relabel_nodes(nx.karate_club_graph(), lambda key: NAMES.get(key, f"m{key:02}"))
for number, (_, cells) in enumerate(CLUB.nodes(data=True)):
    cells.update({TEAM: cells.pop("club"), AGE: 1234567.5 if number == 0 else 20.0 + number})
CLUB.add_edge("far", "away", weight=1)
TEAMS = {team: [key for key, own in CLUB.nodes(data=TEAM) if own == team] for team in ("Mr. Hi", "Officer")}


def best_known(keys):
    return sorted(keys, key=lambda key: (-CLUB.degree[key], key))


@pytest.fixture(params=[1280, 360], ids=["desktop", "phone"])
def screen(request, page, server, _no_graphs):
    page.set_viewport_size({"width": request.param, "height": 800})
    server.client.ingest(CLUB, "club")
    yield page
    expect_no_overflow(page)
    expect(page.locator("main img, main b > b, dialog img")).to_have_count(0)


def test_vertices_are_sorted_and_filtered_and_become_a_subgraph_that_was_counted_first(screen, server):
    page = screen
    open_graph(page, "club", "vertices")
    page.get_by_role("button", name=AGE).press("Enter")
    expect(page.locator("tbody tr").first).to_contain_text("1234567.5")
    press(page, "in_degree")
    expect(vertices(page, "Vertices")).to_have_text(best_known(CLUB)[:20])
    press(page, "Add a condition on vertices")
    labelled(page, "Column").select_option(AGE)
    labelled(page, "Test").select_option(">=")
    labelled(page, "Value").fill("thirty")
    page.keyboard.press("Enter")
    expect(fault(page, "Value")).to_contain_text("Give a number")
    labelled(page, "Value").fill("30")
    press(page, "Add a condition on vertices")
    labelled(page, "Column").last.select_option(TEAM)
    labelled(page, "Value").last.fill("OFFIC")
    page.keyboard.press("Enter")
    part = CLUB.subgraph(key for key in TEAMS["Officer"] if CLUB.nodes[key][AGE] >= 30)
    expect(vertices(page, "Vertices")).to_have_text(best_known(part))
    expect_no_overflow(page)

    press(page, "Make a subgraph…")
    press(page, "Count")
    expect(page.get_by_role("dialog")).to_contain_text(
        f"{len(part)} vertices of 36, and {part.size()} edges of 79"
    )
    assert [graph.name for graph in server.client.graphs()] == ["club"]
    labelled(page, "Largest component").check()
    press(page, "Count")
    press(page, "Make the subgraph")
    follow(page, "Open the graph")
    expect(fact(page, "Vertices")).to_have_text(str(max(map(len, nx.connected_components(part)))))
    follow(page, "Data")
    expect(labelled(page, "Made from").locator("strong")).to_have_text(["ingest", "subgraph"])
    expect(labelled(page, "Made from")).to_contain_text("subgraph of club")


def test_groups_are_listed_mapped_opened_and_contracted(screen):
    page = screen
    open_graph(page, "club", "groups")
    discs = labelled(page, "Map").get_by_role("button")
    expect(discs).to_have_count(2)
    expect(labelled(page, "Map").locator("line")).to_have_count(1)
    expect(page.get_by_text("Left out: 2 vertices in no group.")).to_be_visible()
    expect(vertices(page, "Groups")).to_have_text(
        [key for keys in TEAMS.values() for key in best_known(keys)[:5]]
    )
    discs.first.press("Enter")
    members = labelled(page, "Members")
    expect(members.get_by_role("button")).to_have_count(17)
    expect(members.locator("line")).to_have_count(CLUB.subgraph(TEAMS["Mr. Hi"]).size())
    expect(page.get_by_role("button", name="All groups")).to_be_focused()
    page.keyboard.press("Enter")
    expect(discs.first).to_be_focused()
    press(page, "Contract…")
    labelled(page, AGE).select_option("max")
    press(page, "Contract")
    expect_status(page, "succeeded")
    expect(fact(page, "Vertices")).to_have_text("3")  # The vertices of no team are a group too.


def test_each_item_of_a_list_column_is_a_group(screen, server):
    tags = {"id": [1, 2, 3, 4], "tags": [["a", "b"], ["a", "b"], ["a"], []]}
    server.client.ingest([(1, 2), (2, 3)], "tagged", vertices=tags)
    open_graph(screen, "tagged", "groups")
    expect(labelled(screen, "Groups").locator("td.number")).to_have_text(["3", "2", "2", "1"])
    expect(screen.get_by_text("Left out: 1 vertex in no group.")).to_be_visible()
    expect(screen.get_by_role("button", name="Contract…")).to_have_count(0)
    server.client.delete_graph("tagged")


def test_a_vertex_is_found_without_its_accents_and_has_a_page(screen):
    page, key = screen, NAMES[33]
    open_graph(page, "club")
    labelled(page, "Vertex").press_sequentially("ZURICH")
    expect(labelled(page, "Look at a vertex").get_by_role("option")).to_have_text([key, "=Zurich"])
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text(key)
    expect(fact(page, "in_degree")).to_have_text(str(CLUB.degree[key]))
    discs = labelled(page, "Drawing").get_by_role("button")
    expect(discs).to_have_count(1 + CLUB.degree[key])
    expect(labelled(page, "Neighbourhood").locator(".legend li")).to_have_text(["Officer", "Mr. Hi"])
    labelled(page, "Size by").select_option(AGE)
    expect(discs.first).to_have_accessible_name(f"{key}, {AGE} 53, {TEAM} Officer")
    scores = nx.jaccard_coefficient(CLUB, [(key, other) for other in CLUB if other != key])
    expect(vertices(page, "Similar vertices").first).to_have_text(max(scores, key=lambda own: own[2])[1])
    expect_no_overflow(page)
    discs.nth(1).press("Enter")
    expect(page.locator("h1")).to_have_text(best_known(CLUB[key])[0])
    labelled(page, "Vertex").fill("lodz")
    labelled(page, "Suggestions").get_by_role("option").click()
    expect(page.locator("h1")).to_have_text(key)


def test_components_are_shown_as_groups_and_stored_and_a_file_is_joined(screen, server, tmp_path):
    page = screen
    choose(page, "club", "connected-components")
    expect(
        labelled(page, "Algorithm").locator("optgroup[label='Which vertices belong together?']")
    ).to_contain_text("leiden")
    press(page, "Run")
    expect(labelled(page, "Groups").locator("td.number:not(.minor)")).to_have_text(["34", "2"])
    press(page, "Store as a column…")
    labelled(page, "Store").fill("<i>part")
    page.keyboard.press("Enter")
    expect(page.get_by_role("columnheader", name="<i>part")).to_be_attached()
    follow(page, "Data")
    (tmp_path / "more.csv").write_text("who,<u>rich\nfar,3\n")
    labelled(page, "Table").set_input_files(tmp_path / "more.csv")
    press(page, "Upload and join")
    expect_status(page, "succeeded")
    assert server.client.vertices("club", '"<u>rich" = 3')["<i>part"].to_pylist() == ["away"]
    choose(page, "club", "pagerank")
    expect(labelled(page, "personalization").locator("option")).to_have_text(["", AGE, "<u>rich"])


def test_a_file_is_joined_onto_the_edges(screen, server, tmp_path):
    page = screen
    open_graph(page, "club", "data")
    (tmp_path / "fees.csv").write_text("fee,one,other\n7,far,away\n")
    labelled(page, "Table").set_input_files(tmp_path / "fees.csv")
    form = labelled(page, "Join a file")
    labelled(form, "Key").fill("one")
    expect(labelled(form, "Columns")).to_be_hidden()
    labelled(form, "Edges").check()
    expect(labelled(form, "Key")).to_be_hidden()
    labelled(form, "Columns").fill("one,other")
    press(page, "Upload and join")
    expect_status(page, "succeeded")
    fees = server.client.to_networkx("club").edges(data="fee")
    assert [({a, b}, fee) for a, b, fee in fees if fee is not None] == [({"far", "away"}, 7)]


def test_a_path_is_the_headline_and_a_search_that_stopped_early_says_so(screen):
    page, headline = screen, screen.locator(".headline")
    choose(page, "club", "bfs")
    labelled(page, "source").fill("m16")
    labelled(page, "target").fill("m04")
    press(page, "Run")
    expect(headline).to_have_text(" — ".join(nx.shortest_path(CLUB, "m16", "m04")))
    find(page, "far")
    expect(page.locator("tr[aria-current]")).to_contain_text("not searched")

    for changed, verdict, cell in (
        ({"target": "far"}, "There is no path from m16 to far.", "unreachable"),
        (
            {"max_depth": "2"},
            "No path from m16 to far was found within 2 hops. There may be a longer one.",
            "not searched",
        ),
    ):
        follow(page, "Run again…")
        expect(labelled(page, "source")).to_have_value("m16")
        for name, text in changed.items():
            labelled(page, name).fill(text)
        press(page, "Run")
        expect(headline).to_have_text(verdict)
        labelled(page, "Page").fill("4")
        page.keyboard.press("Enter")
        expect(page.locator("tbody tr").last).to_contain_text(cell)


def test_a_run_on_part_of_a_graph_shows_that_part_and_keeps_it_when_run_again(screen):
    page, kept = screen, "vertex IN ('m01', 'm02', 'm03')"
    choose(page, "club", "degree")
    page.get_by_text("Part of the graph").click()
    page.get_by_text("Or write SQL").first.click()
    labelled(page, "SQL on vertices").fill(kept)
    press(page, "Run")
    expect_status(page, "succeeded")
    expect(page.get_by_text(f"This job ran on the vertices where {kept}.")).to_be_visible()
    assert sorted(vertices(page).all_inner_texts()) == ["m01", "m02", "m03"]
    follow(page, "Run again…")
    expect(labelled(page, "SQL on vertices")).to_have_value(kept)
    expect(labelled(page, "SQL on vertices")).to_be_visible()


def test_an_upload_shows_its_first_rows_and_lets_the_columns_be_changed(screen, server, tmp_path):
    page = screen
    (tmp_path / "pay.csv").write_text(
        "<s>id,from,to,<i>sum\n" + "".join(f"{n},a{n},b,{n / 2}\n" for n in range(9))
    )
    (tmp_path / "people.csv").write_text("who,town\nb,Riga\nalone,Oslo\n")
    choose_file(page, tmp_path / "pay.csv")
    rows = labelled(page, "First rows")
    expect(rows.locator("th")).to_have_text(["<s>id", "from · Source", "to · Target", "<i>sum"])
    expect(rows.locator("tbody tr").last.locator("td")).to_have_text(["4", "a4", "b", "2.0"])
    labelled(page, "Weight").select_option(label="<i>sum")
    page.get_by_text("Add a table of vertices").click()
    labelled(page, "Vertices").set_input_files(tmp_path / "people.csv")
    expect_no_overflow(page)
    press(page, "Upload and ingest")
    expect_status(page, "succeeded")
    stored = server.client.to_networkx("pay")
    assert (stored["a3"]["b"]["weight"], stored.nodes["alone"]) == (1.5, {"town": "Oslo"})


def test_records_are_uploaded_without_choosing_two_ends(page, server, tmp_path):
    (tmp_path / "people.csv").write_text("id,email,town\n1,a@x.org,Riga\n2,a@x.org,Oslo\n3,b@x.org,Oslo\n")
    choose_file(page, tmp_path / "people.csv")
    expect(labelled(page, "First rows")).to_be_visible()
    labelled(page, "Each row is").select_option("records")
    labelled(page, "Link by: email").check()
    labelled(page, "Key").filter(visible=True).select_option("id")
    expect(labelled(page, "Source")).to_be_hidden()
    press(page, "Upload and ingest")
    expect_status(page, "succeeded")
    assert list(server.client.to_networkx("people").edges) == [(1, 2)]
