"""What a person at a terminal gets: progress, examples, hints and completion."""

import io
import re

import pytest
import typer
from typer.testing import CliRunner

from pregel import PregelClient
from pregel.cli import app
from pregel.cli.progress import ProgressLine
from pregel.schema.records import Job, Progress, now


def drawn(monkeypatch, terminal):
    """An ingest that reads 2 MB of 100 MB each second, by a clock of our own."""
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "120")
    screen = io.StringIO()
    screen.isatty = lambda: terminal
    second = 0
    with monkeypatch.context() as patch:
        patch.setattr("sys.stderr", screen)
        patch.setattr("rich.console.monotonic", lambda: second)
        line = ProgressLine()
        job = Job(id="1", algorithm="ingest", graph="g", graph_id=None, params={}, created=now())
        for second in range(6):
            job.progress = Progress(stage="Reading", done=2 * second * 10**6, total=10**8, unit="bytes")
            line.show(job)
        line.close()
    return screen.getvalue()


def test_progress_has_a_rate_and_the_time_left(monkeypatch):
    assert "10.0 MB of 100.0 MB, 2.0 MB/s, 0:00:45 left" in drawn(monkeypatch, terminal=True)


def test_progress_is_quiet_in_a_pipe(monkeypatch):
    assert drawn(monkeypatch, terminal=False) == ""


def test_every_commands_help_has_an_example(cli):
    names = [*(set(typer.main.get_command(app).commands) - {"delete"}), "delete job", "delete graph"]
    assert len(names) > 10
    for name in names:
        assert re.search(rf"^ +pregel {name} ", cli(*name.split(), "--help").stdout, re.MULTILINE), name


@pytest.mark.parametrize(
    ("typed", "meant"), [("rnu", "run"), ("delete grpah", "graph"), ("jobs --jsno", "--json")]
)
def test_a_mistyped_command_or_option_gets_a_hint(cli, typed, meant):
    done = cli(*typed.split())
    assert (done.exit_code, meant in done.stderr.splitlines()[-1]) == (2, True)


def test_the_shell_completes_commands_algorithms_and_graphs_with_plain_names(tmp_path):
    def completed(line):
        words = {"COMP_WORDS": line, "COMP_CWORD": str(line.count(" ")), "_PREGEL_COMPLETE": "complete_bash"}
        return CliRunner().invoke(app, env=words, prog_name="pregel").stdout.split()

    (edges := tmp_path / "edges.txt").write_text("1 2\n")
    with PregelClient(engine="inline", home=tmp_path / "other", partitions=1) as client:
        for name in ("roads", "r;ls"):
            client.ingest(edges, name)
    assert completed("pregel res") == ["results", "resume"]
    assert completed("pregel run pa") == ["pagerank", "path-query"]
    assert completed(f"pregel --home {tmp_path}/other run pagerank --graph r") == ["roads"]
    assert completed("pregel cancel ") == []
