import json
import subprocess
import sys

import pytest

from pregel import PregelClient
from tests.interfaces import (
    ASCII_LOCALE,
    ENDLESS,
    INBOUND,
    LINKS,
    PREGEL,
    PROGRAMS,
    ROOT,
    serving,
    write_dump,
)

pytestmark = pytest.mark.lowest


@pytest.fixture(autouse=True)
def _inline(monkeypatch):
    monkeypatch.setenv("PREGEL_ENGINE", "inline")
    monkeypatch.setenv("PREGEL_PROGRAM_DIR", str(PROGRAMS))


@pytest.fixture(params=["embedded", "remote"])
def wiki(request, cli, monkeypatch, tmp_path):
    with serving() as url:
        if request.param == "remote":
            monkeypatch.setenv("PREGEL_URL", url)
        assert "wiki: 5 vertices, 6 edges" in cli("ingest", write_dump(tmp_path / "wiki.xml")).stdout
        yield


def test_a_run_prints_its_top_rows_and_saves_them_all(cli, wiki, tmp_path):
    done = cli("run", "inbound-count", "--top", 2, "-o", tmp_path / "out.tsv")
    table = [line.split() for line in done.stdout.splitlines()[-3:]]
    assert table == [["vertex", "inbound_count"], ["C", "3"], ["A", "1"]]
    assert "--raw" in done.stderr
    assert len((tmp_path / "out.tsv").read_text().splitlines()) == 6


@pytest.mark.slow
def test_keys_are_printed_whole_in_a_locale_that_lacks_their_letters(cli, monkeypatch, tmp_path):
    cli("ingest", write_dump(tmp_path / "wiki.xml"))
    for name, value in ASCII_LOCALE.items():
        monkeypatch.setenv(name, value)
    assert 'Ž, "x"' in subprocess.check_output([PREGEL, "run", "inbound-count"], encoding="utf-8")
    (job,) = json.loads(cli("jobs", "--json").stdout)
    rows = json.loads(subprocess.check_output([PREGEL, "results", job["id"], "--json"]))
    assert {row["vertex"]: row["inbound_count"] for row in rows} == INBOUND


def test_json_stands_alone_on_standard_output(cli, wiki):
    def record(*arguments):
        done = cli(*arguments, "--json")
        assert done.exit_code == 0, done.stderr
        return json.loads(done.stdout)

    job = record("run", "inbound-count")
    assert record("jobs") == [job] == json.loads(cli("--json", "jobs").stdout)
    assert {row["vertex"]: row["inbound_count"] for row in record("results", job["id"])} == INBOUND
    best = [{"vertex": "C", "inbound_count": 3}]
    assert record("results", job["id"], "--top", 1) == record("results", job["id"], "--vertex", "C") == best
    assert "pagerank" in [algorithm["name"] for algorithm in record("algorithms")]
    assert record("delete", "job", job["id"]) == job
    assert record("graphs") == [record("delete", "graph", "wiki")]
    assert record("graphs") == record("jobs") == []


def test_export_resume_and_cancel(cli, wiki, tmp_path):
    assert "6 edges" in cli("export", "wiki", "-o", tmp_path / "edges.jsonl").stdout
    edges = [json.loads(line) for line in (tmp_path / "edges.jsonl").read_bytes().splitlines()]
    assert {(edge["source"], edge["target"]) for edge in edges} == {(a, b) for a in LINKS for b in LINKS[a]}
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PREGEL_URL", raising=False)
        with PregelClient(max_running=1) as closing:
            endless, waiting = closing.submit("tally", **ENDLESS), closing.submit("inbound-count")
    assert cli("resume", waiting.id, "--top", 1).stdout.split()[-2:] == ["C", "3"]
    assert cli("cancel", endless.id).stdout == f"job {endless.id} cancelled\n"
    assert cli("resume", endless.id).exit_code == 1


def test_lists_and_warnings_are_readable(cli, wiki):
    done = cli("run", "tally", "-p", "rounds=9", "--max-supersteps", 2)
    assert (done.exit_code, done.stderr.count("did not converge")) == (0, 1)
    assert "succeeded, not converged" in cli("jobs").stdout
    assert cli("graphs").stdout.splitlines()[1].split()[:3] == ["wiki", "5", "6"]
    assert "-p damping=0.85" in cli("algorithms").stdout
    alone = cli("algorithms", "clusters").stdout
    assert "whose greatest cell marks the survivor" in alone
    assert "damping" not in alone


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        ("ingest absent.xml", 1, "absent.xml"),
        ("run pagerank", 1, "pregel ingest"),
        ("run pagernak", 2, "did you mean pagerank"),
        ("algorithms pagernak", 2, "did you mean pagerank"),
        ("run pagerank -p damping", 2, "KEY=VALUE"),
        ("run pagerank -o ranks.xls", 2, ".parquet"),
        ("run absent.py", 2, "absent.py"),
        ("results 123", 1, "pregel jobs"),
        ("cancel 123", 1, "pregel jobs"),
        ("resume 123", 1, "pregel jobs"),
        ("delete graph wiki", 1, "wiki"),
        ("jobs --config absent.toml", 2, "absent.toml"),
        ("serve --host 0.0.0.0", 2, "PREGEL_TOKEN"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(cli, home, arguments, code, cause):
    done = cli(*arguments.split())
    [line] = done.stderr.splitlines()
    assert (done.exit_code, done.stdout) == (code, "")
    assert cause in line
    assert not home.exists()


def test_a_port_in_use_is_named(cli):
    with serving() as url:
        done = cli("serve", "--port", url.rpartition(":")[2])
    assert (done.exit_code, "--port" in done.stderr) == (1, True)


def test_the_demos_dump_has_three_components(cli):
    cli("ingest", ROOT / "examples" / "demo-wiki.xml")
    job = json.loads(cli("run", "connected-components", "--json").stdout)
    assert job["summary"] == {"components": 3, "largest": 20}  # the sky, bread, and the sandbox


def test_help_loads_no_heavy_library():
    printed = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "pregel", "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    loaded = {line.split("|")[-1].strip() for line in printed.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "pyarrow", "ray", "numba"}
