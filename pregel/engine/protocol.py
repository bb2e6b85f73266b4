"""What the coordinator and its workers say to each other. None of it is stored."""

from pathlib import Path
from typing import Any, NamedTuple

from pregel.engine.plan import Superstep
from pregel.program.code import Code


class Tuning(NamedTuple):
    """Thresholds that choose between ways of doing one thing. Tests lower them to reach each way."""

    push_share: float = 0.02
    """A partition pushes its broadcasts if they cover no more than this share of its edges."""
    chunk_work: int = 1 << 17
    """About how many edges a chunk holds."""
    combine_after: int = 1 << 20
    """Once a worker's outboxes hold this many messages, it combines them before the next partition."""
    parallel_vertices: int = 1000
    """A superstep with fewer vertices and messages runs on one thread, unless the last one took long."""


class Assignment(NamedTuple):
    """One worker's part in a job."""

    code: Code
    arguments: dict[str, Any]
    graph: Path
    scratch: Path
    boundaries: list[int]  # Worker w owns the partitions from `boundaries[w]` up to `boundaries[w + 1]`.
    worker: int
    threads: int
    tuning: Tuning


class Order(NamedTuple):
    """What every worker needs to begin a superstep."""

    superstep: int
    values: dict[str, bytes]  # aggregates and shared values, by name
    wake_all: bool
    complete: tuple[bool, ...]  # for each direction, whether the last broadcasts covered every edge


class Report(NamedTuple):
    """What one worker did in a superstep."""

    active: int  # vertices that computed
    awake: int  # those of them that did not halt
    sent: int  # messages, before any were combined
    aggregates: dict[str, bytes]  # for each aggregator, a partial value from each chunk that computed
    complete: tuple[bool, ...]  # for each direction, whether the broadcasts cover all the worker's edges
    seconds: float


class Schedule(NamedTuple):
    """When the superstep loop pauses for a checkpoint, and when it gives up."""

    checkpoint_every: int | None
    checkpoint_seconds: float
    max_supersteps: int | None


class MasterState(NamedTuple):
    """All that the master knows at a barrier."""

    superstep: int  # the next one to run
    values: dict[str, bytes]
    wake_all: bool
    summary: dict[str, Any]


class Pause(NamedTuple):
    """Where the superstep loop stopped: at the job's end, or else for a checkpoint."""

    record: Superstep  # of the last superstep, which has not been reported yet
    state: MasterState
    over: bool
    converged: bool | None
