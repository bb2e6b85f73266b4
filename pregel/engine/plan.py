"""What the job service gives the engine, and what it gets back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pregel.graph.part import WHOLE, Part
from pregel.process.listener import Listener, Stopped
from pregel.program.code import Code
from pregel.schema import records
from pregel.storage import Location

ALL_SUPERSTEPS = 1000
CHECKPOINTS = "checkpoints"


class JobFolder:
    """Where the engine writes, in the folder of a job."""

    folder: Location

    @property
    def checkpoints(self) -> Location:
        return self.folder / CHECKPOINTS

    @property
    def result(self) -> Location:
        return self.folder / "result"


@dataclass(frozen=True)
class Plan(JobFolder):
    """One job. Running the same plan again continues from its last intact checkpoint."""

    code: Code
    params: dict[str, Any]  # as `parameters.check` returned them
    graph: Location
    folder: Location
    workers: int | None = None
    threads: int | None = None  # in each worker
    checkpoint_every: int | None = None
    checkpoint_seconds: float | None = None
    max_supersteps: int | None = None
    keeps_graph: bool = False  # whether to write `final_graph`
    compiled: bool = True  # If not, it runs as Python in the coordinator's thread, on inline workers.
    python_needs_ray: bool = False  # whether inline workers give up a program that they cannot compile
    part: Part = WHOLE

    @property
    def final_graph(self) -> Location:
        """The edges as the job left them, until they have been stored as a graph."""
        return self.folder / "final-graph"


@dataclass(frozen=True)
class Query:
    """A pattern, and what a user asks of its matches."""

    pattern: str
    where: str | None = None
    select: Sequence[str] | None = None
    limit: int | None = None
    count: bool = False


@dataclass(frozen=True)
class MatchPlan(JobFolder):
    """One search for a pattern. Running the same plan again continues from its last intact checkpoint."""

    query: Query
    graph: Location
    folder: Location
    workers: int | None = None
    threads: int | None = None  # in each worker
    checkpoint_seconds: float | None = None


def parameter_file(job_folder: Location, parameter: str) -> Location:
    """If it exists, it holds a vertex column by id, which stands in for one of the graph's."""
    return job_folder / f"parameter-{parameter}.arrow"


class Superstep(NamedTuple):
    superstep: int
    active: int  # vertices that computed
    messages: int  # sent, before any were combined
    aggregates: dict[str, Any]  # fits in JSON: what is not finite is None
    seconds: list[float]  # each worker's
    checkpoint: bool  # whether one was written after this superstep


def is_recorded(superstep: Any) -> Any:
    """Whether a superstep's statistics are recorded. It also takes an array of supersteps.

    All of the first thousand are, then every second one up to 2,000, every fourth up to 4,000, and so on.
    """
    return superstep % (1 << np.frexp(superstep // ALL_SUPERSTEPS)[1].astype(np.int64)) == 0


class Outcome(NamedTuple):
    supersteps: int
    converged: bool | None
    summary: dict[str, Any]
    startup: float
    compute: float
    write: float
    warnings: Sequence[str] = ()
    tables: Mapping[str, int] = {}  # how many rows each has


class Suspended(Stopped):
    """Raised by a listener to have the job write a checkpoint at the next barrier, and then stop."""


class MemoryInUse(Exception):
    """The job would fit in memory if other jobs of this process had ended. Run it again when one has."""


class NeedsRay(Exception):
    """The program runs as Python, which holds the GIL. Run it again on Ray, with a worker for each core."""


class JobListener(Listener):
    def started(self, workers: list[records.Worker], uncompiled: str | None) -> None:
        """Workers are ready, at first and after each recovery. `uncompiled` says why, or is empty."""

    def recovering(self, cause: str) -> None:
        """A worker was lost, and the job is about to roll back."""

    def resumed(self, superstep: int) -> None:
        """The job goes on with this superstep, from a checkpoint or (0) from the start."""

    def checkpointing(self, record: Superstep) -> None:
        """A checkpoint is about to follow this superstep. A job that resumes there repeats none up to it."""

    def superstep(self, record: Superstep) -> None:
        """Called for each superstep that `is_recorded`, and for others now and then."""
