"""The command-line door. What a command needs is imported when it runs, so that `--help` is quick."""

import io
import sys

from pregel.cli import process
from pregel.cli.commands import app


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")  # keys need not fit the locale
    process.collect_less_often()
    app(prog_name="pregel", obj={"owns_process": True})
