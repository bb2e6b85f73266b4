import http.server
import threading

import httpx
import pyarrow.parquet as pq
import pytest
from playwright.sync_api import expect

from tests.interfaces import INBOUND, write_dump
from tests.web.driving import expect_status, follow, labelled, press

pytestmark = pytest.mark.slow

PREFIX = "/tools/graphs"


@pytest.fixture
def proxy(server):
    """Serves pregel under a prefix, and nothing outside it. Yields its address and the paths that strayed."""
    strays = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if not self.path.startswith(f"{PREFIX}/"):
                strays.append(self.path)
                return self.send_error(404)
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            address = server.url + self.path.removeprefix(PREFIX)
            answer = httpx.request(
                self.command, address, headers=dict(self.headers), content=body, timeout=60
            )
            self.send_response(answer.status_code)
            for name, value in answer.headers.items():
                if name != "transfer-encoding":
                    self.send_header(name, value)
            self.end_headers()
            return self.wfile.write(answer.content)

        do_POST = do_DELETE = do_GET

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{listener.server_port}{PREFIX}/", strays
        listener.shutdown()


def test_everything_works_under_a_proxys_prefix(browser, server, proxy, tmp_path):
    address, strays = proxy
    with browser.new_page() as page:
        page.goto(address)
        labelled(page, "Access token").fill(server.token)
        page.keyboard.press("Enter")
        follow(page, "Choose a file")
        labelled(page, "Files").set_input_files(write_dump(tmp_path / "wiki.xml"))
        press(page, "Upload and ingest")
        follow(page, "Open the graph")
        labelled(page, "Algorithm").select_option("inbound-count")
        press(page, "Run")
        expect_status(page, "succeeded")
        with page.expect_download() as started:
            press(page, "Download Parquet")
        assert started.value.url.startswith(address)
        assert dict(zip(*pq.read_table(started.value.path()).to_pydict().values(), strict=True)) == INBOUND
        follow(page, "C")
        expect(labelled(page, "Drawing").get_by_role("button")).to_have_count(4)
    assert strays == []
