import contextlib
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright

from pregel import Conflict, PregelClient
from tests.interfaces import serving

TOKEN = "open-sesame"
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no chromium on PATH")
    expect.set_options(timeout=60_000)  # a program's first run compiles it
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    settings = {
        "home": tmp_path_factory.mktemp("served"),
        "engine": "inline",
        "program_dir": Path(__file__).with_name("programs"),
    }
    with serving(token=TOKEN, **settings) as url, PregelClient(url, token=TOKEN) as client:
        yield SimpleNamespace(url=url, token=TOKEN, client=client, settings=settings)


@pytest.fixture
def _no_graphs(server):
    """A page starts jobs by itself, so the last test's graph may have one, or get one even now."""
    while graphs := server.client.graphs():
        for job in server.client.jobs():
            if job.active:
                with contextlib.suppress(Conflict):  # It has ended meanwhile.
                    server.client.cancel(job)
                server.client.wait(job)
        for graph in graphs:
            with contextlib.suppress(Conflict):
                server.client.delete_graph(graph)


@pytest.fixture(scope="module")
def tab(browser, server):
    page = browser.new_page(base_url=server.url)
    page.goto("/")
    return page


@pytest.fixture
def refusals():
    """What the test expects Chromium to log of failed requests, such as "404"."""
    return []


@pytest.fixture
def page(tab, server, refusals):
    """A tab that knows the token. It fails the test on any console error or request to another origin."""
    tab.set_viewport_size({"width": 1280, "height": 800})
    tab.evaluate("token => sessionStorage.setItem('pregel-token', token)", server.token)
    tab.goto("/#/nowhere")
    expect(tab.get_by_role("heading", name="Not found")).to_be_visible()
    tab.evaluate("sessionStorage.removeItem('pregel-draft #/upload ingest')")
    faults = []

    def logged(message):
        failed = message.text.startswith("Failed to load resource")
        if message.type == "error" and not (failed and any(cause in message.text for cause in refusals)):
            faults.append(message.text)

    def requested(request):
        if not request.url.removeprefix("blob:").startswith(f"{server.url}/"):
            faults.append(request.url)

    listeners = {"console": logged, "request": requested, "pageerror": lambda error: faults.append(error)}
    for event, listener in listeners.items():
        tab.on(event, listener)
    yield tab
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert faults == []
