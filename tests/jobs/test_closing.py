import threading
import time

from pregel import PregelClient
from pregel.jobs.home import Home


def test_closing_waits_for_an_ingest_that_is_still_cleaning_up(tmp_path, monkeypatch):
    collect, cleaned = Home.collect_garbage, threading.Event()

    def collect_slowly(home, jobs=True):
        is_job = threading.current_thread().name == "pregel-job"
        time.sleep(1.0 * is_job)
        collect(home, jobs)
        if is_job:
            cleaned.set()

    monkeypatch.setattr(Home, "collect_garbage", collect_slowly)
    (file := tmp_path / "edges.csv").write_text("1,2\n2,3\n")
    with PregelClient(home=tmp_path / "home", engine="inline") as client:
        client.ingest(file)
    assert cleaned.is_set()
