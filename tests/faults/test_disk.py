"""A disk that fills, stored files that are damaged, and room that deleting gives back."""

import contextlib
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pregel import DamagedData, PregelClient, PregelError
from tests.interfaces import INBOUND, PREGEL, PROGRAMS, ROOT, stored_files, under_way, until, write_dump

pytestmark = pytest.mark.slow

RING = 20_000
DAMAGES = {
    "cut short": lambda file, data: file.write_bytes(data[: len(data) // 2]),
    "emptied": lambda file, data: file.write_bytes(b""),
    "altered": lambda file, data: file.write_bytes(data[:-9] + bytes([data[-9] ^ 1]) + data[-8:]),
    "missing": lambda file, data: file.unlink(),
}


def ring():
    return pa.table({"source": np.arange(RING), "target": np.roll(np.arange(RING), 1)})


@contextlib.contextmanager
def filled(disk, room):
    """Leaves so many bytes free."""
    with contextlib.suppress(OSError):  # a running job may take the last of it
        (disk / "filler").write_bytes(bytes(max(shutil.disk_usage(disk).free - room, 0)))
    yield
    (disk / "filler").unlink()


def assert_says_full(message):
    assert message.count("no space is left on the disk") == 1, message
    assert "\n" not in message.strip(), message


def fill_the_disk(disk, elsewhere):
    """Runs in a process that sees a small file system at `disk`."""
    home, edges = disk / "home", elsewhere / "ring.parquet"
    pq.write_table(ring(), edges)
    with PregelClient(home=home, engine="inline", program_dir=PROGRAMS) as client:
        graph = client.ingest(edges)
        kept = client.run("inbound-count")
        works = {
            "ingest": lambda: client.ingest(edges, replace=True),
            "ingest from memory": lambda: client.ingest(ring(), "ring", replace=True),
            "checkpoint": lambda: client.run("pagerank", iterations=3, checkpoint_every=1),
            "result": lambda: client.run("pagerank", iterations=0),
        }
        before = stored_files(home)
        for name, work in works.items():
            for room in (0, 40_000, 140_000):
                (home / "pregel.reserve").unlink(missing_ok=True)  # as after an earlier shortage
                print(name, room)
                with filled(disk, room):
                    with pytest.raises(PregelError) as refusal:
                        work()
                    assert_says_full(str(refusal.value))
                    assert not any(job.active for job in client.jobs())
                    assert client.graphs() == [graph]
                    assert set(client.result(kept.job).to_dict().values()) == {1}
        client.delete_job(client.run("inbound-count").job)
        assert stored_files(home) == before

        job = client.submit("tally", rounds=10**9, pause=0.01)
        under_way(client)
        (home / "pregel.reserve").unlink()
        with filled(disk, 0):
            assert_says_full(client.wait(job).error)
        with PregelClient(home=home) as other:
            until(lambda: other.job(job).status == "failed")
        for work in works.values():
            work()

    def command(*arguments):
        return subprocess.run([PREGEL, "--home", home, *arguments], capture_output=True, text=True)

    with filled(disk, 0):
        assert command("delete", "graph", "ring").returncode == 0
    assert list(home.glob("graphs/*")) == []


def test_a_full_disk_is_one_clear_error_and_costs_nothing_stored(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    mounted = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=16m disk "$0" && exec "$@"', disk]
    if not shutil.which("unshare") or subprocess.run([*mounted, "true"]).returncode:
        pytest.skip("this system does not let a process mount a file system of its own")
    command = [*mounted, sys.executable, "-m", "tests.faults.test_disk", disk, tmp_path]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=80)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout + done.stderr


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_file_is_named_by_whatever_needs_it_and_changes_no_answer(damage, home, tmp_path):
    dump = write_dump(tmp_path / "wiki.xml")
    with PregelClient(engine="inline", partitions=1) as client:
        graph = client.ingest(dump)
        job = client.run("inbound-count").job

        def export():
            client.export(graph, tmp_path / "edges.jsonl")
            return (tmp_path / "edges.jsonl").read_text()

        readers = [
            lambda: client.run("inbound-count").to_dict(),
            export,
            lambda: client.neighbors(graph, "c", "both"),
            lambda: client.result(job).to_dict(),
            lambda: client.result(job).top(3),
            lambda: client.result(job)["c"],
        ]
        answers = [read() for read in readers]
        assert answers[0] == INBOUND
        for file in [*home.glob(f"graphs/{graph.id}/*"), *home.glob(f"jobs/{job.id}/result/*")]:
            data, complaints = file.read_bytes(), []
            DAMAGES[damage](file, data)
            for read, answer in zip(readers, answers, strict=True):
                try:
                    assert read() == answer
                except DamagedData as error:
                    complaints.append(str(error))
            assert complaints, file
            assert all(f"{file.name} is damaged" in line and "\n" not in line for line in complaints)
            file.write_bytes(data)


def test_a_running_job_keeps_the_graph_that_was_replaced_under_it(home, tmp_path):
    with PregelClient(engine="inline", program_dir=PROGRAMS) as client:
        old = client.ingest(write_dump(tmp_path / "wiki.xml"))
        job = client.submit("tally", rounds=50, pause=0.03)
        under_way(client)
        new = client.ingest(write_dump(tmp_path / "wiki.xml", {"X": ["Y"], "Y": []}), replace=True)
        assert client.job(job).active
        assert {folder.name for folder in home.glob("graphs/*")} == {old.id, new.id}
        result = client.result(job)
        until(lambda: [folder.name for folder in home.glob("graphs/*")] == [new.id])
        assert {key: row.heard / 50 for key, row in result.items()} == INBOUND


def test_deleting_gives_back_every_file_and_no_worker_holds_one(ray_session, home):
    def held():
        found = []
        for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
            with contextlib.suppress(OSError, psutil.Error):
                found += Path(f"/proc/{process.pid}/maps").read_text().splitlines()
                found += [str(link.readlink()) for link in Path(f"/proc/{process.pid}/fd").iterdir()]
        return [line for line in found if str(home) in line and line.endswith("(deleted)")]

    with PregelClient(engine="ray") as client:
        graph = client.ingest(ring())
        job = client.run("pagerank", iterations=3, checkpoint_every=1).job
        assert len(client.neighbors(graph, 0, "both")) == 2
        client.delete_graph(graph)
        client.delete_job(job)
        assert stored_files(home) == []
        with contextlib.suppress(AssertionError):
            until(lambda: not held(), 5)
        assert held() == []
    assert {path.name for path in home.rglob("*") if path.is_file()} == {
        "lock",
        "pregel.db",
        "pregel.reserve",
    }


if __name__ == "__main__":
    fill_the_disk(*map(Path, sys.argv[1:]))
