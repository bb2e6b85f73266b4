"""The CPUs and the memory that this process can use now. In a container, those are its cgroup's."""

import contextlib
import functools
import math
import os
import re
from collections.abc import Iterator
from pathlib import Path

import psutil

CGROUPS, MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def local_cpus() -> int:
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for quota, period in (
        *_cgroup_values("", "cpu.max"),
        *_cgroup_values("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us"),
    ):
        cpus = min(cpus, math.ceil(quota / period)) if quota > 0 else cpus
    return cpus


def free_memory() -> int:
    """In bytes. Cached files count as free, since the system drops them when it needs the memory."""
    free = int(psutil.virtual_memory().available)
    for limit, used, *cached in (
        *_cgroup_values("", "memory.max", "memory.current", "memory.stat"),
        *_cgroup_values("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "memory.stat"),
    ):
        free = min(free, max(limit - used + sum(cached), 0))
    return free


def _cgroup_values(controller: str, *names: str) -> Iterator[list[int]]:
    """The numbers in these files, for our cgroup and each of its parents. Cgroups v2 has no `controller`."""
    cached = rf"(?m)^{'total_' * bool(controller)}(?:in)?active_file (\d+)"
    for group in _groups(CGROUPS, MEMBERSHIP, controller):
        # A group without a limit has no file, or says "max".
        with contextlib.suppress(OSError, ValueError):
            numbers: list[int] = []
            for name in names:
                text = (group / name).read_bytes().decode()
                numbers += map(int, re.findall(cached, text) if name == "memory.stat" else text.split())
            yield numbers


@functools.cache
def _groups(root: Path, membership: Path, controller: str) -> list[Path]:
    """The folders of our cgroup and its parents. Only the numbers in them change as a process runs."""
    lines = membership.read_text().splitlines() if membership.exists() else []
    return [
        Path(f"{root / controller}{group}")
        for _, controllers, path in (line.split(":", 2) for line in lines)
        if controller in controllers.split(",")
        for group in (Path(path), *Path(path).parents)
    ]
