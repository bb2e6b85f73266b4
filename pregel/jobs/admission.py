"""Decides which queued jobs may start, and what each of the others waits for."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pregel.schema.records import Job

LEAST_SMALL_JOBS = 4  # This many small jobs may run at once even on fewer cores.


class Demand(NamedTuple):
    """What a job takes while it runs."""

    is_small: bool  # A small job ends so soon that it shares the cores of large ones.
    workers: int | None = None
    threads: int | None = None
    writes: frozenset[str] = frozenset()  # the names of the graphs that it makes or changes
    in_caller: bool = False  # whether it runs in the thread that waits for it, instead of one of its own

    def cores(self, nodes: Sequence[int]) -> int:
        """How many cores the job takes, given the number of cores on each node."""
        return min((self.workers or len(nodes)) * self.threads, sum(nodes)) if self.threads else sum(nodes)


Entry = tuple[Job, Demand]


def reason_to_wait(
    entry: Entry,
    running: Sequence[Entry],
    ahead: Sequence[Entry],
    nodes: Sequence[int],
    max_running: int | None,
) -> str | None:
    """What the job must wait for, if anything. `ahead` has the older jobs that are still waiting.

    Programs and jobs that make graphs are counted apart, so that neither kind waits for the other.
    """
    job, demand = entry
    running = [other for other in running if other[0].makes_graph == job.makes_graph]

    def earlier() -> Iterator[Entry]:
        """The waiting jobs of the same kind. This is lazy, because each of a thousand jobs may call it."""
        return (other for other in ahead if other[0].makes_graph == job.makes_graph)

    for other, theirs in itertools.chain(running, earlier()) if demand.writes else ():
        if shared := demand.writes & theirs.writes:
            return f"job {other.id}, which also writes the graph {min(shared)!r}"
    if max_running and len(running) >= max_running:
        return f"its turn: max_running is {max_running}"
    alike = [(other, theirs) for other, theirs in running if theirs.is_small == demand.is_small]
    if demand.is_small:
        return (
            "cores, which other small jobs have" if len(alike) >= max(sum(nodes), LEAST_SMALL_JOBS) else None
        )
    if alike and sum(theirs.cores(nodes) for _, theirs in alike) + demand.cores(nodes) > sum(nodes):
        return f"cores, which job {alike[0][0].id} has"
    # A large job is never overtaken by another, or a stream of narrow ones could keep it waiting for ever.
    return next(
        (f"job {other.id}, which is ahead of it" for other, theirs in earlier() if not theirs.is_small), None
    )
