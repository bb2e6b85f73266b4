import os

from pregel import storage
from pregel.jobs.job_store import JobStore


def test_only_what_lies_in_a_disposable_folder_is_never_forced_to_disk(tmp_path, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", synced.append)
    inside, beside = tmp_path / "home" / "file", tmp_path / "home-2" / "file"
    for file in inside, beside:
        file.parent.mkdir()
        file.write_text("text")
    with storage.disposable(inside.parent):
        checksums = storage.sync(inside)
        storage.fsync(inside.parent)
        assert not synced
        assert storage.sync(beside) == checksums
        assert len(synced) == 1
    storage.sync(inside)
    assert len(synced) == 2


def test_only_the_records_in_a_disposable_folder_are_committed_without_a_sync(tmp_path):
    off, full = 0, 2
    with storage.disposable(tmp_path / "scratch"):
        for home, expected in ("scratch", off), ("real", full):
            store = JobStore(tmp_path / home / "pregel.db")
            with store.writing():
                assert store._column("PRAGMA synchronous") == [expected]
            store.close()
