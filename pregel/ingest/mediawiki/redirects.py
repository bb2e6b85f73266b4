"""Follows a wiki's redirects to their ends, a partition of titles at a time.

This is pointer jumping. A table, which every task maps, has the number of each title's target. Each round of
tasks makes the next table by following the last for a few steps, so the length of a jump grows geometrically.
"""

import itertools
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pregel.graph.building.blocks import Scratch
from pregel.graph.spooling import concatenated
from pregel.mapreduce.runner import Runner
from pregel.mapreduce.shuffle import read_bucket

Numbers = NDArray[np.int32]

ELIGIBLE = 2  # This flag says that an article could have the title. If none does, a link to it is a red link.
ARTICLE = -1  # This stands for the target of a title that is not a redirect.

_STEPS_PER_ROUND = 8


def write_targets(scratch: Scratch, partition: int, targets: Numbers, round: int = 0) -> None:
    """`targets` has an entry for each of the partition's titles."""
    scratch.write(f"targets-{round}", partition, target=targets)


def follow_redirects(runner: Runner, scratch: Scratch) -> int:
    """Returns the number of the last table, where a redirect leads to a redirect only if it is in a loop."""
    unfinished = None
    for round in itertools.count():
        runner.run("Following redirects", _share_table, [(scratch, round)])
        tasks = [(scratch, partition, round) for partition in range(scratch.partitions)]
        left, changed = map(sum, zip(*runner.reduce("Following redirects", _jump, tasks), strict=True))
        # Of the chains that have an end, some reach it in every round. So those that remain are loops.
        if not changed or left == unfinished:
            break
        unfinished = left
    return round


def ends_of(scratch: Scratch, table: int, titles: Numbers) -> Numbers:
    """Where each title leads, which for most is to itself."""
    targets = scratch.read_shared("redirects", table)["target"].take(titles)
    return np.where(targets == ARTICLE, titles, targets)


def partition_targets(scratch: Scratch, table: int, partition: int) -> Numbers:
    return scratch.read(f"targets-{table}", partition)["target"]


def _share_table(scratch: Scratch, round: int) -> None:
    files = (scratch.file(f"targets-{round}", partition) for partition in range(scratch.partitions))
    parts: Sequence[pa.Array] = [read_bucket(file)["target"] for file in files]
    scratch.write("redirects", round, target=concatenated(parts, scratch.folder))


def _jump(scratch: Scratch, partition: int, round: int) -> tuple[int, int]:
    """Returns how many of the partition's titles still lead to a redirect, and how many now lead further."""
    table = scratch.read_shared("redirects", round)["target"]
    before = partition_targets(scratch, round, partition)
    targets, moving = before.copy(), np.flatnonzero(before != ARTICLE)
    moving = moving[table[targets[moving]] != ARTICLE]
    for _ in range(_STEPS_PER_ROUND):
        targets[moving] = table[targets[moving]]
        moving = moving[table[targets[moving]] != ARTICLE]
    write_targets(scratch, partition, targets, round + 1)
    return len(moving), int(np.count_nonzero(targets != before))
