"""The command-line door. What a command needs is imported when it runs, so that `--help` is quick."""

from pregel.cli import process, streams
from pregel.cli.commands import app


def main() -> None:
    process.collect_less_often()
    with process.leaving_workers_behind(), streams.forgiving():
        app(prog_name="pregel", obj={"owns_process": True})
