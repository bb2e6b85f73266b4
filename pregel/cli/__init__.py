"""The command-line door. What a command needs is imported when it runs, so that `--help` is quick."""

from pregel.cli.commands import app


def main() -> None:
    app(prog_name="pregel")
