"""The page never acts on what it does not show, loses work, hides an error, or shows a wrong figure."""

import re

import pytest
from playwright.sync_api import expect

from pregel import PregelClient
from tests.interfaces import serving, until
from tests.web.driving import (
    choose,
    choose_file,
    expect_status,
    fact,
    fault,
    follow,
    labelled,
    open_graph,
    press,
    upload,
)

pytestmark = pytest.mark.slow


@pytest.fixture
def client(server, _no_graphs):
    server.client.ingest([("a", "b")], "sales")
    return server.client


@pytest.fixture
def file(tmp_path):
    (tmp_path / "sales.2025.csv").write_text("1,2\n2,3\n")
    return tmp_path / "sales.2025.csv"


def test_a_graph_that_was_replaced_elsewhere_is_not_hit_and_not_linked(page, client, refusals):
    refusals += ["404", "409"]
    job = client.run("inbound-count").job
    choose(page, "sales", "inbound-count")
    link = page.get_by_role("link", name="Vertices").get_attribute("href")
    new = client.ingest([("x", "y"), ("y", "z")], "sales", replace=True)
    press(page, "Run")
    page.once("dialog", lambda question: question.accept())
    press(page, "Delete")
    expect(page.get_by_role("alert")).to_have_text([re.compile("changed or replaced since you saw it")] * 2)
    assert (client.graphs(), client.jobs()[0].id) == ([new], job.id)
    press(page, "Show it as it is now")
    expect(fact(page, "Edges")).to_have_text("2")

    page.goto(f"/#/jobs/{job.id}")
    expect(page.locator("h1")).to_have_text("inbound-count on sales (since replaced or deleted)")
    expect(page.locator("tbody tr")).to_have_count(2)
    expect(page.locator("main a")).to_have_count(0)
    page.goto(f"/{link}")
    expect(page.get_by_role("alert")).to_contain_text("another is now named sales")


def test_a_name_is_the_files_own_and_a_clash_is_found_before_any_upload(page, client, file):
    choose_file(page, file)
    expect(labelled(page, "Name")).to_have_value("sales.2025")
    expect(labelled(page, "First rows")).to_be_visible()
    with page.route("**/uploads", lambda route: pytest.fail("it was uploaded")):
        labelled(page, "Name").fill(" sales ")
        press(page, "Upload and ingest")
        expect(fault(page, "Name")).to_contain_text("already named sales")
    expect(page.get_by_text("which has 2 vertices and 1 edge.")).to_be_visible()
    labelled(page, "Replace").check()
    press(page, "Upload and ingest")
    expect_status(page, "succeeded")
    assert [(graph.name, graph.edges) for graph in client.graphs()] == [("sales", 2)]


def test_a_refused_upload_is_kept_when_the_form_is_left(page, client, tmp_path, refusals):
    refusals.append("422")
    (tmp_path / "towns.csv").write_bytes("Rīga,Ogre\n".encode("utf-16"))
    upload(page, tmp_path / "towns.csv")
    expect(fault(page, "Encoding")).to_contain_text("“Encoding” as utf-16")
    follow(page, "Overview")
    expect(page.get_by_role("heading", name="Graphs and jobs")).to_be_visible()
    page.go_back()
    labelled(page, "Encoding").fill("utf-16")
    labelled(page, "Encoding").blur()
    expect(labelled(page, "First rows")).to_contain_text("Rīga")
    with page.route("**/uploads", lambda route: pytest.fail("it was uploaded again")):
        press(page, "Upload and ingest")
        expect_status(page, "succeeded")


def test_stop_pressed_after_the_server_has_it_all_replaces_nothing(page, client, file, refusals):
    before, jobs, held = client.graphs(), client.jobs(), []
    file.write_text("1,2\n" * 600_000)  # A smaller file would be uploaded as soon as it is chosen.
    choose_file(page, file, Name="sales")
    expect(labelled(page, "First rows")).to_be_visible()
    labelled(page, "Name").blur()
    labelled(page, "Replace").check()
    with page.route("**/uploads", lambda route: held.append(route)):
        press(page, "Upload and ingest")
        until(lambda: page.wait_for_timeout(20) or held)
        body = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.csv"\r\n\r\n1,2\r\n--b--\r\n'
        headers = held[0].request.headers | {"content-type": "multipart/form-data; boundary=b"}
        assert held[0].fetch(post_data=body, headers=headers).status == 201
        press(page, "Stop")
        expect(page.get_by_role("alert")).to_contain_text("nothing has changed")
    assert (client.graphs(), client.jobs()) == (before, jobs)


def test_every_fault_is_shown_at_once_beside_its_field_and_in_view(page, client, refusals):
    refusals.append("404")
    page.set_viewport_size({"width": 360, "height": 500})
    client.ingest([("Moon", "Mars")], "sky")
    choose(page, "sky", "pagerank")
    for label, text in {"damping": "2", "iterations": "1.5", "source": "Mooon", "Workers": "999"}.items():
        labelled(page, label).fill(text)
    page.get_by_text("Workers and checkpoints").click()
    press(page, "Run")
    expect(fault(page, "damping")).to_have_text("It must be at least 0 and at most 1.")
    expect(fault(page, "damping")).to_be_in_viewport()
    expect(fault(page, "iterations")).to_contain_text("whole number")
    expect(fault(page, "Workers")).to_be_visible()
    press(fault(page, "source"), "Moon")
    expect(labelled(page, "source")).to_have_value("Moon")


def test_a_picture_and_an_edited_file_are_called_that(page, client, tmp_path, file, refusals):
    refusals.append("422")
    page.screenshot(path=tmp_path / "graph.png")
    choose_file(page, tmp_path / "graph.png")
    expect(page.get_by_role("alert")).to_have_text(re.compile(r"^graph\.png is a picture"))
    labelled(page, "Files").set_input_files(file)
    expect(labelled(page, "First rows")).to_be_visible()
    page.wait_for_timeout(1100)  # Chromium compares the times of a file in whole seconds.
    file.write_text("1,2\n2,3\n3,4\n")
    press(page, "Upload and ingest")
    expect(page.get_by_role("alert")).to_contain_text("has been changed or moved since you chose it")


def test_an_error_goes_when_the_connection_is_back(page, client, refusals):
    refusals.append("ERR_FAILED")
    open_graph(page, "sales")
    expect(labelled(page, "Algorithm")).to_be_visible()
    for act, shown in (
        (lambda: press(page, "Run"), "The server is back"),
        (lambda: follow(page, "Data"), "Made from"),
    ):
        with page.route("**/*", lambda route: route.abort()):
            act()
            expect(page.get_by_role("alert")).to_contain_text("does not answer")
        expect(page.get_by_text(shown)).to_be_visible()
        expect(page.get_by_text("does not answer")).to_have_count(0)


def test_emptying_the_last_page_shows_the_one_before(browser, tmp_path):
    with (
        serving(home=tmp_path, engine="inline") as url,
        PregelClient(url) as client,
        browser.new_page() as page,
    ):
        for number in range(11):
            client.ingest([(1, 2)], f"g{number}")
        page.goto(url)
        press(labelled(page, "Graphs"), "Next")
        expect(labelled(page, "Graphs").locator("tbody a")).to_have_text(["g0"])
        client.delete_graph("g0")
        expect(labelled(page, "Graphs").locator("tbody a")).to_have_count(10)


def test_figures_keep_their_digits_and_zero_has_no_place_on_a_log_scale(page):
    numbers = [1234567.5, 0.123456789, 99999.999, 0.99999999, 1e-7, -20000.25]
    shown = page.evaluate("async (all) => all.map((await import('./static/format.js')).value)", numbers)
    assert shown == ["1234567.5", "0.123457", "≈100000", "≈1", "1e-7", "-20000.25"]
    path = page.evaluate("""async () => {
        const drawn = (await import('./static/chart.js')).chart('Falling');
        document.querySelector('main').append(drawn.node);
        const series = [{ values: [10000, 100, 1, 0] }];
        drawn.show({ kind: 'line', xs: [0, 1, 2, 3], series, tick: String, describe: String });
        return drawn.node.querySelector('path.line').getAttribute('d');
    }""")
    assert len(re.findall("[ML]", path)) == 3
    expect(page.get_by_text("log scale, zeros left out")).to_be_visible()


def test_the_form_can_answer_what_a_table_leaves_unclear(page, client, tmp_path):
    (file := tmp_path / "unclear.csv").write_text(
        "tree,bush,wood,day\nash,elm,oak,01/02/2025\nfir,yew,box,02/02/2025\n"
    )
    choose_file(page, file)
    expect(page.get_by_text("it is not clear which")).to_be_visible()
    for label, choice in {
        "Source": "tree",
        "Target": "wood",
        "Bipartite": "true",
        "Date order": "mdy",
    }.items():
        labelled(page, label).select_option(choice)
    press(page, "Upload and ingest")
    until(lambda: "unclear" in [graph.name for graph in client.graphs()])
    edge = client.edges("unclear", "bush = 'elm'").to_pylist()[0]
    assert (edge["source"], edge["target"], str(edge["day"])) == ("left:ash", "right:oak", "2025-01-02")
