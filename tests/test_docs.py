"""Runs the manual's commands and snippets as a reader would, a page at a time, in a new folder and home.

A page's files are written first, then its shell blocks run in one shell, then its Python in one interpreter.
"""

import bz2
import gzip
import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pregel import PregelClient
from tests.doors import ROOT

BLOCK = re.compile(r'^ *```(sh|python)(?: title="(.+?)")?\n(.*?)^ *```', re.MULTILINE | re.DOTALL)
PAGES = [path.relative_to(ROOT) for path in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"))]

# These install, run this very suite or the benchmarks, or start a Ray that reaches beyond loopback.
NOT_RUN = re.compile(
    r"^ *(pip install|make (test|lint|bench)|python -m benchmarks|ray start).*", re.MULTILINE
)

SHELL = """
trap 'kill $server 2>/dev/null && wait $server; true' EXIT
make() { command make --assume-old=install VENV="$VIRTUAL_ENV" "$@"; }
curl() { command curl --silent --show-error --fail-with-body "$@"; }
pregel() {
    if [ "$1" != serve ]; then command pregel "$@"; return; fi
    env pregel "$@" & server=$!
    until curl "localhost:$PREGEL_PORT/health" >/dev/null 2>&1; do kill -0 $server; sleep 0.2; done
}
"""


@pytest.fixture
def desk(tmp_path):
    """A folder with what the pages take for granted. Each dump is the demo's."""
    for name in ("examples", "configs"):
        shutil.copytree(ROOT / name, tmp_path / name)
    shutil.copy(ROOT / "Makefile", tmp_path)
    for name in ("service.toml", "cluster.toml"):
        shutil.copy(ROOT / "configs" / name, tmp_path)
    for name in ("enwiki-parts", "edges-parquet"):
        (tmp_path / name).mkdir()
    for name in ("simplewiki-latest-pages-articles", "dump", "enwiki-parts/1"):
        (tmp_path / f"{name}.xml.bz2").write_bytes(
            bz2.compress((ROOT / "examples/demo-wiki.xml").read_bytes())
        )
    (tmp_path / "roads.csv.gz").write_bytes(gzip.compress(b"from,to,km\nRiga,Ogre,37\nOgre,Sigulda,52\n"))
    (tmp_path / "flights.tsv").write_text("dest\torigin\tmiles\nRIX\tOSL\t523\nRIX\tOSL\t530\n")
    (tmp_path / "ratings.csv").write_text("userId,movieId,rating\n1,1,4.0\n2,1,3.5\n")
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"payer": ["a"], "payee": ["b"]}).to_excel(book, sheet_name="Payments", index=False)
        pd.DataFrame({"account": ["a"], "land": ["LV"]}).to_excel(book, sheet_name="Accounts", index=False)
    (tmp_path / "movies.csv").write_text("movieId,title\n1,Up\n")
    pq.write_table(pa.table({"source": [1, 2], "target": [2, 3]}), tmp_path / "edges-parquet/0.parquet")
    return tmp_path


@pytest.mark.parametrize(
    "page", [page for page in sorted(PAGES) if BLOCK.search((ROOT / page).read_text())], ids=str
)
def test_a_page_can_be_followed(page, desk):
    with PregelClient(engine="inline") as client:
        client.ingest(desk / "examples/demo-wiki.xml", "earlier")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    settings = {
        "ENGINE": "inline",
        "HOST": "127.0.0.1",
        "PORT": port,
        "IMPORT_DIR": desk,
        "PROGRAM_DIR": desk,
    }
    if page.name == "operating.md":  # Its example names a bucket.
        settings |= {"STORAGE": f"file://{desk}/bucket", "CACHE_DIR": desk / "cache"}
    env = os.environ | {f"PREGEL_{name}": str(value) for name, value in settings.items()}
    env |= {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}", "VIRTUAL_ENV": sys.prefix}

    scripts = {"sh": "", "python": ""}
    for language, title, code in BLOCK.findall((ROOT / page).read_text()):
        if title:
            (desk / title).write_text(code)
        else:
            scripts[language] += code
    shell = SHELL + NOT_RUN.sub("", scripts["sh"]).replace("localhost:8000", f"localhost:{port}")
    for command in (["sh", "-ec", shell], [sys.executable, "-c", scripts["python"]]):
        done = subprocess.run(command, cwd=desk, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-1000:] + done.stderr
        assert "uncompiled" not in done.stderr


@pytest.mark.parametrize("page", sorted(PAGES), ids=str)
def test_links_lead_to_files_and_headings(page):
    for file, heading in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", (ROOT / page).read_text()):
        target = (ROOT / page).parent / (file or page.name)
        assert target.exists()
        if heading:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in headings]


def test_the_tutorial_shows_the_example_as_it_is():
    assert (ROOT / "examples/hits.py").read_text().split("\n", 2)[2] in (
        ROOT / "docs/tutorial.md"
    ).read_text()
