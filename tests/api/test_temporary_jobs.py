"""Jobs that a caller marks as temporary leave nothing behind."""

import contextlib
from pathlib import Path

import httpx
import pytest

from pregel import PregelClient
from pregel.jobs import temporary
from tests.interfaces import serving, until

ENDLESS = {"algorithm": "dawdle", "graph": "g"}
TEMPORARY = {"temporary": True}


@pytest.fixture
def home(tmp_path):
    (tmp_path / "g.csv").write_text("source,target\na,b\nb,c\n")
    with PregelClient(home=tmp_path / "home", engine="inline") as client:
        client.ingest(tmp_path / "g.csv")
    return tmp_path / "home"


@contextlib.contextmanager
def served(home):
    programs = Path(__file__).parents[1] / "web" / "programs"
    with serving(home=home, engine="inline", program_dir=programs) as url, httpx.Client(base_url=url) as http:
        yield http


def submit_both(http):
    """The addresses of a count that has ended, and of a run that never will."""
    body = {"name": "part", "edges": "source = 'a'", "preview": True}
    count = http.post("/graphs/g/subgraph", params=TEMPORARY, json=body).headers["Location"]
    assert http.get(count, params={"wait": 60}, timeout=70).json()["summary"]["edges"] == 1
    run = http.post("/jobs", params=TEMPORARY, json=ENDLESS).headers["Location"]
    until(lambda: http.get(run).json()["supersteps"])
    return count, run


def test_a_temporary_job_is_unlisted_and_lasts_only_while_it_is_asked_about(home, monkeypatch):
    monkeypatch.setattr(temporary, "LOOK_SECONDS", 0.02)
    with served(home) as http:
        listed = http.get("/jobs").json()
        _, run = submit_both(http)
        assert http.get("/jobs").json() == listed

        # The metrics count every job without asking about any.
        monkeypatch.setattr(temporary, "KEEP_SECONDS", 1.5)
        ended = f'pregel_jobs{{status="succeeded"}} {listed["total"]}.0'
        until(lambda: http.get(run).json()["status"] == "running" and ended in http.get("/metrics").text)
        assert http.delete("/graphs/g").status_code == 200  # A job that nobody sees is in nobody's way.
        monkeypatch.setattr(temporary, "KEEP_SECONDS", 0)
        until(lambda: http.get(run).status_code == 404)
        until(lambda: not any((home / "jobs").iterdir()))


def test_a_restart_deletes_temporary_jobs(home):
    with served(home) as http:
        jobs = submit_both(http)
    with served(home) as http:
        assert [http.get(job).status_code for job in jobs] == [404, 404]
    assert not any((home / "jobs").iterdir())
