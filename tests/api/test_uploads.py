"""Uploads to a server in a process of its own, which are cut, outlast it, or are larger than it may grow."""

import contextlib
import re
import socket
from pathlib import Path

import httpx
import pytest

from tests.interfaces import started, until

pytestmark = pytest.mark.slow

HEAD = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.csv"\r\n\r\n'
TAIL = b"\r\n--b--\r\n"
FORM = {"Content-Type": "multipart/form-data; boundary=b"}


@pytest.fixture
def served():
    with started("serve", "--port", 0, "--engine", "inline") as process:
        yield process, httpx.URL(process.stderr.readline().split()[-1])


@contextlib.contextmanager
def half_sent(url, path, home):
    with socket.create_connection((url.host, url.port)) as connection:
        head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999999\r\n"
        connection.sendall(
            f"{head}Content-Type: {FORM['Content-Type']}\r\n\r\n".encode() + HEAD + b"1,2\n" * 9999
        )
        until(lambda: list(home.rglob("a.csv")))
        yield connection


def test_a_cut_upload_leaves_nothing_and_stopping_during_one_prints_no_traceback(served, home):
    process, url = served
    for path in ("/graphs", "/uploads"):
        with half_sent(url, path, home):
            pass
        until(lambda: not list(home.rglob("a.csv")))
    assert httpx.get(url.join("/jobs")).json()["total"] == 0
    with half_sent(url, "/graphs", home) as connection:
        process.terminate()
        assert connection.recv(99).startswith(b"HTTP/1.1 503")
    assert (process.wait(), "Traceback" in process.stderr.read()) == (0, False)
    assert not list(home.rglob("a.csv"))


def test_a_gigabyte_is_uploaded_in_bounded_memory(served, home):
    process, url = served

    def peak():
        return 1024 * int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1])

    httpx.post(url.join("/uploads"), files={"file": ("small.csv", b"1,2\n")}).raise_for_status()
    before, chunks = peak(), [HEAD, *[b"1,2\n" * (1 << 18)] * 1024, TAIL]
    held = httpx.post(url.join("/uploads"), content=iter(chunks), headers=FORM, timeout=200).json()
    assert peak() - before < 50 << 20
    assert [file.stat().st_size for file in home.rglob("a.csv")] == [1 << 30]
    httpx.delete(url.join(f"/uploads/{held['id']}"))
    assert not list(home.rglob("a.csv"))
