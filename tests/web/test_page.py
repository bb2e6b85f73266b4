"""The web page, driven in Chromium against a real server that has a token."""

import csv
import re

import httpx
import networkx as nx
import pyarrow.parquet as pq
import pytest
from playwright.sync_api import expect

from pregel import PregelClient
from tests.interfaces import serving, under_way, write_dump
from tests.web.driving import (
    MARKUP,
    choose,
    expect_status,
    fact,
    find,
    follow,
    labelled,
    press,
    upload,
    vertices,
)

pytestmark = pytest.mark.slow

ODD = 2**53 + 1  # a double rounds it to 2**53
LEAVES = [f"Leaf {number:02}" for number in range(14)]
LINKS = {"Hub & co?": ["=1+1", "Leaf 00"], "=1+1": ["Leaf 00"]} | {leaf: ["Hub & co?"] for leaf in LEAVES}


def download(page, button):
    with page.expect_download() as started:
        press(page, button)
    return started.value.path()


def first_column(file):
    return {row[0] for row in csv.reader(file.read_text(encoding="utf-8-sig").splitlines()[1:])}


@pytest.fixture(scope="module")
def wiki(server, tmp_path_factory):
    server.client.ingest(write_dump(tmp_path_factory.mktemp("dump") / "wiki.xml", LINKS))
    return "wiki"


@pytest.fixture(scope="module")
def ranked(server, wiki):
    return server.client.run("pagerank", graph=wiki).job


def test_the_files_need_no_token_and_come_with_a_strict_policy(server):
    for path, media_type in (("/", "text/html"), ("/static/app.js", "text/javascript")):
        response = httpx.get(server.url + path).raise_for_status()
        assert response.headers["Content-Type"].startswith(media_type)
        assert response.headers["X-Content-Type-Options"] == "nosniff"
        policy = response.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy
        assert "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy
    assert httpx.get(f"{server.url}/static/page.py").status_code == 404


def test_it_asks_for_the_token_until_it_is_right(page, server, refusals):
    refusals.append("401")
    press(page, "Token")
    labelled(page, "Access token").fill("")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Overview", exact=True).click()
    expect(page.get_by_role("heading", name="This server needs its token")).to_be_visible()
    page.keyboard.type("wrong\n")
    expect(page.get_by_role("alert")).to_contain_text("refused that token")
    labelled(page, "Access token").fill(server.token)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Graphs and jobs")).to_be_visible()


def test_an_empty_server_without_a_token_says_what_to_do_and_its_loss_is_shown(browser, tmp_path):
    with browser.new_page() as page:
        with serving(home=tmp_path / "home", engine="inline") as url:
            page.goto(url)
            expect(page.get_by_text("No jobs yet")).to_be_visible()
            page.get_by_role("link", name="Choose a file").click()
            labelled(page, "Files").set_input_files(write_dump(tmp_path / "small.xml"))
            press(page, "Upload and ingest")
            expect_status(page, "succeeded")
        page.get_by_role("link", name="Overview", exact=True).click()
        expect(page.get_by_text("The server does not answer")).to_be_visible()


def test_a_dump_goes_in_and_shows_its_size_report_and_degrees(page, tmp_path):
    links = LINKS | {"Lonely": ["Missing"]}
    graph = nx.DiGraph(links)
    upload(page, write_dump(tmp_path / "dump.xml", links), Name="50% #1?", **{"Keep red links": True})
    page.get_by_role("link", name="Open the graph").click()
    expect(page.locator("h1")).to_have_text("50% #1?")
    expect(fact(page, "Vertices")).to_have_text(str(len(graph)))
    expect(fact(page, "Edges")).to_have_text(str(graph.size()))

    chart = labelled(page, "Degree distribution")
    expect(chart.locator("svg")).to_be_visible()
    for key in ("Home", "ArrowRight", "ArrowRight"):
        chart.get_by_role("group").press(key)
    out, into = (sum(2 <= degree <= 3 for _, degree in side) for side in (graph.out_degree, graph.in_degree))
    expect(chart.locator(".readout")).to_have_text(f"Vertices of degree 2–3: {out} / {into}")

    follow(page, "Data")
    expect(fact(page, "Articles")).to_have_text(str(len(links)))
    page.once("dialog", lambda question: question.accept())
    press(page, "Delete")
    expect(page.get_by_role("heading", name="Graphs and jobs")).to_be_visible()
    expect(labelled(page, "Graphs")).not_to_contain_text("50% #1?")


def test_a_running_ingest_shows_how_far_it_is(page, ranked):
    progress = {"stage": "reading", "done": 1_500_000, "total": 6_000_000, "unit": "bytes"}
    record = ranked.model_dump(mode="json") | {
        "algorithm": "ingest",
        "status": "running",
        "progress": progress,
    }
    with page.route(re.compile(rf"/jobs/{ranked.id}"), lambda route: route.fulfill(json=record)):
        page.goto(f"/#/jobs/{ranked.id}")
        expect(page.get_by_role("progressbar", name="Reading")).to_have_js_property("position", 0.25)
        expect(page.get_by_text("1.5 MB of 6 MB")).to_be_visible()


def test_refusals_are_shown_and_the_form_keeps_what_was_typed(page, wiki, tmp_path, refusals):
    refusals += ["404", "409", "422"]
    dump = write_dump(tmp_path / "cut.xml")
    upload(page, dump, Name=wiki)
    expect(page.get_by_role("alert")).to_contain_text("already named")
    expect(labelled(page, "Name")).to_have_value(wiki)
    dump.write_bytes(dump.read_bytes()[:-40])
    labelled(page, "Files").set_input_files(dump)
    labelled(page, "Name").fill("cut")
    press(page, "Upload and ingest")
    expect(page.get_by_role("alert")).to_contain_text("cut.xml")
    expect(labelled(page, "Name")).to_have_value("cut")

    choose(page, wiki, "pagerank")
    labelled(page, "damping").fill("2")
    press(page, "Run")
    expect(page.get_by_role("alert")).to_contain_text("at most 1")
    page.goto("/#/jobs/unknown")
    expect(page.get_by_role("alert")).to_contain_text("Not found")


def test_pagerank_runs_from_its_form_and_is_charted(page, wiki):
    choose(page, wiki, "pagerank")
    labelled(page, "damping").fill("0.5")
    labelled(page, "tolerance").fill("1e-10")
    labelled(page, "source").fill("Leaf 01")
    press(page, "Add another source")
    page.keyboard.type("leaf_02")
    labelled(page, "Workers").fill("2")
    labelled(page, "Checkpoint every").fill("10")
    press(page, "Run")
    expect_status(page, "succeeded")

    graph = nx.DiGraph(LINKS)
    ranks = nx.pagerank(graph, 0.5, {"Leaf 01": 1, "Leaf 02": 1}, tol=1e-13)
    best = max(ranks, key=ranks.get)
    expect(vertices(page).first).to_have_text(best)
    assert float(page.locator("td.number").first.inner_text()) == pytest.approx(ranks[best], rel=1e-5)

    for title, amount in (("Active vertices", len(graph)), ("Messages", graph.size()), ("Convergence", 1)):
        chart = labelled(page, title)
        chart.get_by_role("group").press("Home")
        expect(chart.locator(".readout")).to_have_text(f"Superstep 0: {amount}")
        expect(chart.locator("path.checkpoint")).to_be_visible()
    labelled(page, "Aggregate").select_option("sink_rank")
    labelled(page, "Convergence").get_by_role("group").press("Home")
    expect(labelled(page, "Convergence").locator(".readout")).to_have_text(
        "Superstep 0: 0"
    )  # It has no sink.
    shares = labelled(page, "Workers' share of the time").locator(".legend b").all_inner_texts()
    assert len(shares) == 2
    assert sum(int(share.rstrip("%")) for share in shares) == pytest.approx(100, abs=1)


def test_results_are_paged_searched_and_downloaded(page, ranked, refusals):
    refusals.append("404")
    ranks = nx.pagerank(nx.DiGraph(LINKS), max_iter=1000)
    order = sorted(ranks, key=lambda key: (-round(ranks[key], 9), key))
    page.goto(f"/#/jobs/{ranked.id}")
    expect(vertices(page)).to_have_text(order[:10])
    press(page, "Next")
    expect(vertices(page)).to_have_text(order[10:])
    find(page, "leaf_03")
    higher = sum(rank > ranks["Leaf 03"] + 1e-9 for rank in ranks.values())
    expect(page.get_by_text(f"Leaf 03 is in place {higher + 1} of 16")).to_be_visible()
    find(page, "Laef 12")
    press(page.get_by_role("alert"), "Leaf 12")
    expect(page.locator("tr[aria-current] a")).to_have_text("Leaf 12")
    expect(vertices(page)).to_have_text(order[10:])

    assert pq.read_table(download(page, "Download Parquet"))["vertex"].to_pylist() == order
    assert first_column(download(page, "Download CSV")) == set(LINKS) - {"=1+1"} | {"'=1+1"}
    expect(page.get_by_text("would run as formulas")).to_be_visible()
    assert first_column(download(page, "Download raw CSV")) == set(LINKS)


def test_the_keyboard_walks_from_a_row_through_its_neighbours(page, ranked):
    page.goto(f"/#/jobs/{ranked.id}")
    row = vertices(page).filter(has_text="Hub & co?")
    row.press("Enter")
    drawn = labelled(page, "Edges")
    incoming, outgoing = (labelled(drawn, side).get_by_role("link") for side in ("Incoming", "Outgoing"))
    expect(incoming).to_have_text(LEAVES[:12])
    expect(outgoing).to_have_text(LINKS["Hub & co?"])
    expect(drawn.locator("svg path")).to_have_count(12 + 2)
    expect(page.get_by_role("link", name="Open the article")).to_have_attribute(
        "href", "https://wiki.example/wiki/Hub_%26_co%3F"
    )
    drawn.get_by_role("button", name="Next").press("Enter")
    expect(incoming).to_have_text(LEAVES[12:])
    incoming.last.press("Enter")
    expect(outgoing).to_have_text(["Hub & co?"])
    page.go_back()
    expect(incoming).to_have_text(LEAVES[12:])


def test_an_article_is_linked_only_over_http(page, server, wiki):
    record = server.client.graph(wiki).model_dump(mode="json") | {"base_url": "javascript:alert(1)//"}
    page.goto(f"/#/graphs/{wiki}")
    labelled(page, "Vertex").fill("Leaf 01")
    with page.route(re.compile(rf"/graphs/{wiki}\??$"), lambda route: route.fulfill(json=record)):
        press(page, "Show")
        expect(labelled(page, "Outgoing")).to_have_text("Hub & co?")
    expect(page.get_by_role("link", name="Open the article")).to_have_count(0)


def test_64_bit_keys_stay_exact(page, tmp_path):
    (tmp_path / "big.csv").write_text(f"{ODD},{ODD + 2}\n{ODD + 2},{-ODD}\n{ODD - 1},{ODD}\n")
    upload(page, tmp_path / "big.csv")
    expect_status(page, "succeeded")
    choose(page, "big", "bfs")
    labelled(page, "source").fill(str(ODD))
    labelled(page, "target").fill(str(-ODD))
    press(page, "Run")
    expect(fact(page, "source")).to_have_text(str(ODD))
    expect(page.locator(".headline")).to_have_text(f"{ODD} → {ODD + 2} → {-ODD}")
    each_with_its_parent = ODD, ODD + 2, ODD, -ODD, ODD + 2, ODD - 1
    expect(vertices(page)).to_have_text(list(map(str, each_with_its_parent)))
    find(page, str(ODD + 2))
    expect(page.locator("tr[aria-current] td")).to_have_text(["2", str(ODD + 2), "1", str(ODD)])
    vertices(page).nth(1).click()
    expect(labelled(page, "Outgoing")).to_have_text(str(-ODD))
    follow(labelled(page, "Incoming"), str(ODD))
    expect(labelled(page, "Incoming")).to_have_text(str(ODD - 1))


def test_markup_stays_text_and_a_capped_run_warns(page, tmp_path):
    with (tmp_path / "marked.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("source", "target"), (MARKUP, "<b>b"), (MARKUP, "c")])
    upload(page, tmp_path / "marked.csv", Name="<i>name", Undirected=True)
    expect_status(page, "succeeded")
    choose(page, "<i>name", "pagerank")
    labelled(page, "Max supersteps").fill("2")
    press(page, "Run")
    expect(page.locator(".notice.warning")).to_contain_text("did not converge")
    expect(fact(page, "Converged")).to_have_text("No")
    expect(page.locator("h1")).to_have_text("pagerank on <i>name")
    expect(vertices(page)).to_have_text([MARKUP, "<b>b", "c"])
    vertices(page).first.click()
    expect(page.locator("h1")).to_have_text(MARKUP)
    expect(page.locator(".neighbors li")).to_have_text(["<b>b", "c"])
    expect(page.locator("main img, dialog img")).to_have_count(0)


def test_a_users_program_gets_a_form_and_is_watched_live_and_cancelled(page, server, wiki):
    choose(page, wiki, "dawdle")
    labelled(page, "pace").select_option("2")
    labelled(page, "limit").fill("")
    labelled(page, "eager").select_option("false")
    labelled(page, "Remove this sizes").first.click()
    press(page, "Run")
    expect(page.locator(".notice.warning")).to_contain_text("runs uncompiled")
    assert server.client.jobs()[0].params == {"pace": 2, "limit": None, "sizes": [2.0], "eager": False}
    readout = labelled(page, "Active vertices").locator(".readout")
    expect(readout).to_contain_text(f": {len(LINKS)}")
    expect(readout).not_to_have_text(readout.inner_text())
    expect(labelled(page, "Convergence")).to_contain_text("no aggregates")
    press(page, "Cancel")
    expect_status(page, "cancelled")


def test_an_interrupted_job_resumes_and_the_place_is_marked(page, server, wiki):
    with PregelClient(**server.settings) as other:
        job = other.submit("dawdle", graph=wiki)
        under_way(other)
    page.goto(f"/#/jobs/{job.id}")
    expect_status(page, "interrupted")
    done = server.client.job(job.id).supersteps
    press(page, "Resume")
    expect(fact(page, "Resumed from")).to_have_text(f"superstep {done}")
    expect(fact(page, "Recoveries")).to_have_text("1")
    expect(page.locator("line.recovery")).to_have_count(3)
    press(page, "Cancel")
    expect_status(page, "cancelled")


def test_it_fits_a_narrow_screen_and_follows_the_colour_scheme(page, wiki, ranked):
    page.set_viewport_size({"width": 340, "height": 700})
    for address, shown in (
        ("", "table"),
        ("upload", "form"),
        (f"graphs/{wiki}", "rect"),
        (f"jobs/{ranked.id}", "td a"),
    ):
        page.goto(f"/#/{address}")
        expect(page.locator(shown).last).to_be_attached()
        assert page.evaluate("document.documentElement.scrollWidth") <= 340, address

    def brightness(scheme):
        page.emulate_media(color_scheme=scheme)
        colour = page.evaluate("getComputedStyle(document.documentElement).backgroundColor")
        return max(map(int, re.findall(r"\d+", colour)))

    assert brightness("dark") < 64 < 192 < brightness("light")
