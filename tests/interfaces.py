"""Small wikis, real servers and real commands, for the tests of the interfaces."""

import contextlib
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path
from xml.sax.saxutils import escape

from pregel.api.server import create_server

from pregel.jobs.service import Service
from pregel.settings import Settings

ROOT = Path(__file__).parents[1]
PROGRAMS = ROOT / "tests" / "programs"
PREGEL = str(Path(sys.executable).with_name("pregel"))

LINKS = {"A": ["B", "C"], "B": ["C"], "C": ["A"], "=1+1": ["C", 'Ž, "x"'], 'Ž, "x"': []}
INBOUND = {"C": 3, "A": 1, "B": 1, 'Ž, "x"': 1, "=1+1": 0}
ASCII_LOCALE = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
ENDLESS = {"rounds": 10**9, "pause": 0.01}


def write_dump(path, links=LINKS):
    pages = "".join(
        f"<page><title>{escape(title)}</title><ns>0</ns><id>{number}</id><revision><id>{number}</id>"
        f"<text>Text. {escape(' '.join(f'[[{target}]]' for target in targets))}</text></revision></page>\n"
        for number, (title, targets) in enumerate(links.items(), 1)
    )
    head = (ROOT / "examples" / "demo-wiki.xml").read_text().partition("  <page>")[0]
    path.write_text(f"{head}{pages}</mediawiki>\n", encoding="utf-8")
    return path


@contextlib.contextmanager
def serving(port=0, **settings):
    """A server on a thread of this process. Yields its URL."""
    service = Service(Settings(**settings), served=True)
    service.resume_all()
    server = create_server(service)
    with socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP) as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(("127.0.0.1", port))
        listener.listen()
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            until(lambda: server.started)
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = server.force_exit = True
            thread.join()
            service.close()


@contextlib.contextmanager
def started(*arguments):
    """The pregel command, running in the background."""
    command = [PREGEL, *map(str, arguments)]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A background shell ignores it.
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return found


def under_way(client, supersteps=2):
    """The newest job, once it has done some supersteps."""

    def look():
        for job in client.jobs()[:1]:
            assert job.active, job
            return job if job.status == "running" and job.supersteps >= supersteps else None
        return None

    return until(look)


def stored_files(home):
    return sorted(path for folder in ("graphs", "jobs") for path in home.glob(f"{folder}/**/*"))
