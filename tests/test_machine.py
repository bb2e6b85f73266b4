import os

import psutil
import pytest

from pregel.process import resources

VERSION_2 = {
    "pod/cpu.max": "50000 100000",
    "pod/memory.max": "9000",
    "pod/memory.current": "7000",
    "pod/memory.stat": "anon 6000\nactive_file 300\ninactive_file 700",
    "pod/box/cpu.max": "max 100000",
    "pod/box/memory.max": "max",
}
VERSION_1 = {
    "cpu/cpu.cfs_quota_us": "100000",
    "cpu/cpu.cfs_period_us": "100000",
    "memory/memory.limit_in_bytes": "9000",
    "memory/memory.usage_in_bytes": "7000",
    "memory/memory.stat": "active_file 1\ntotal_active_file 300\ntotal_inactive_file 700",
}


@pytest.fixture
def cgroups(tmp_path, monkeypatch):
    monkeypatch.setattr(resources, "CGROUPS", tmp_path)
    monkeypatch.setattr(resources, "MEMBERSHIP", tmp_path / "membership")

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    return write


@pytest.mark.parametrize(
    ("membership", "files"),
    [("0::/pod/box", VERSION_2), ("4:cpu,cpuacct:/docker/1\n5:memory:/docker/1", VERSION_1)],
)
def test_a_containers_limits_are_seen(cgroups, membership, files):
    cgroups(files | {"membership": membership})
    assert (resources.local_cpus(), resources.free_memory()) == (1, 9000 - 7000 + 300 + 700)


def test_without_limits_the_machine_counts(cgroups):
    cgroups({"membership": "1:cpu:/", "cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000})
    assert resources.local_cpus() == len(os.sched_getaffinity(0))
    assert resources.free_memory() == pytest.approx(psutil.virtual_memory().available, rel=0.3)
