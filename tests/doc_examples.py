"""Runs the commands and snippets of a page of the docs as a reader would, in a new folder and home.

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

from pregel import PregelClient
from tests.interfaces import ROOT

BLOCK = re.compile(r'^ *```(sh|python)(?: title="(.+?)")?\n(.*?)^ *```', re.MULTILINE | re.DOTALL)

# These install, run this very suite or the benchmarks, or start a Ray that reaches beyond loopback.
NOT_RUN = re.compile(
    r"^ *(pip install|make (test|lint|docs|bench)|python -m benchmarks|ray start).*", re.MULTILINE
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


def write_inputs(folder, root):
    """Writes the files that the pages take for granted. Each dump is the demo's."""
    for name in ("examples", "configs"):
        shutil.copytree(root / name, folder / name)
    shutil.copy(ROOT / "Makefile", folder)
    for name in ("service.toml", "cluster.toml"):
        shutil.copy(root / "configs" / name, folder)
    for name in ("enwiki-parts", "edges-parquet"):
        (folder / name).mkdir()
    for name in ("simplewiki-latest-pages-articles", "dump", "enwiki-parts/1"):
        (folder / f"{name}.xml.bz2").write_bytes(bz2.compress((root / "examples/demo-wiki.xml").read_bytes()))
    (folder / "roads.csv.gz").write_bytes(gzip.compress(b"from,to,km\nRiga,Ogre,37\nOgre,Sigulda,52\n"))
    (folder / "flights.tsv").write_text("dest\torigin\tmiles\nRIX\tOSL\t523\nRIX\tOSL\t530\n")
    (folder / "ratings.csv").write_text("userId,movieId,rating\n1,1,4.0\n2,1,3.5\n")
    with pd.ExcelWriter(folder / "book.xlsx") as book:
        pd.DataFrame({"payer": ["a"], "payee": ["b"]}).to_excel(book, sheet_name="Payments", index=False)
        pd.DataFrame({"account": ["a"], "land": ["LV"]}).to_excel(book, sheet_name="Accounts", index=False)
    (folder / "movies.csv").write_text("movieId,title\n1,Up\n")
    pq.write_table(pa.table({"source": [1, 2], "target": [2, 3]}), folder / "edges-parquet/0.parquet")


def follow(page, folder, root=ROOT):
    """Runs the page's blocks in `folder`, beside copies of the examples/ and configs/ under `root`."""
    write_inputs(folder, root)
    with PregelClient(engine="inline") as client:
        client.ingest(folder / "examples/demo-wiki.xml", "earlier")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    settings = {
        "ENGINE": "inline",
        "HOST": "127.0.0.1",
        "PORT": port,
        "IMPORT_DIR": folder,
        "PROGRAM_DIR": folder,
    }
    if page.name == "operating.md":  # Its example names a bucket.
        settings |= {"STORAGE": f"file://{folder}/bucket", "CACHE_DIR": folder / "cache"}
    env = os.environ | {f"PREGEL_{name}": str(value) for name, value in settings.items()}
    env |= {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}", "VIRTUAL_ENV": sys.prefix}

    scripts = {"sh": "", "python": ""}
    for language, title, code in BLOCK.findall(page.read_text()):
        if title:
            (folder / title).write_text(code)
        else:
            scripts[language] += code
    shell = SHELL + NOT_RUN.sub("", scripts["sh"]).replace("localhost:8000", f"localhost:{port}")
    for command in (["sh", "-ec", shell], [sys.executable, "-c", scripts["python"]]):
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-1000:] + done.stderr
        assert "uncompiled" not in done.stderr
