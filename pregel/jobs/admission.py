"""Decides which queued jobs may start, and what each of the others waits for."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pregel.records import Job

LEAST_SMALL_JOBS = 4  # This many small jobs may run at once even on fewer cores.


class Need(NamedTuple):
    is_small: bool  # A small job ends so soon that it shares the cores of large ones.
    workers: int | None = None
    threads: int | None = None
    writes: frozenset[str] = frozenset()  # the names of the graphs that it makes or changes
    in_caller: bool = False  # whether it runs in the thread that waits for it, instead of one of its own

    def cores(self, nodes: Sequence[int]) -> int:
        """How many it takes on nodes with these numbers of cores."""
        return min((self.workers or len(nodes)) * self.threads, sum(nodes)) if self.threads else sum(nodes)


Entry = tuple[Job, Need]


def obstacle(
    entry: Entry,
    running: Sequence[Entry],
    ahead: Sequence[Entry],
    nodes: Sequence[int],
    max_running: int | None,
) -> str | None:
    """What the job must wait for, if anything. `ahead` has the older jobs that are still waiting.

    Programs and jobs that make graphs are counted apart, so that neither kind waits for the other.
    """
    job, need = entry
    running = [own for own in running if own[0].makes_graph == job.makes_graph]

    def earlier() -> Iterator[Entry]:
        """It is lazy, because a thousand jobs may each ask about all the others."""
        return (own for own in ahead if own[0].makes_graph == job.makes_graph)

    for other, its in itertools.chain(running, earlier()) if need.writes else ():
        if shared := need.writes & its.writes:
            return f"job {other.id}, which also writes the graph {min(shared)!r}"
    if max_running and len(running) >= max_running:
        return f"its turn: max_running is {max_running}"
    alike = [(other, its) for other, its in running if its.is_small == need.is_small]
    if need.is_small:
        return (
            "cores, which other small jobs have" if len(alike) >= max(sum(nodes), LEAST_SMALL_JOBS) else None
        )
    if alike and sum(its.cores(nodes) for _, its in alike) + need.cores(nodes) > sum(nodes):
        return f"cores, which job {alike[0][0].id} has"
    # A large job is never overtaken by another, or a stream of narrow ones could keep it waiting for ever.
    return next(
        (f"job {other.id}, which is ahead of it" for other, its in earlier() if not its.is_small), None
    )
