"""The one timing harness: contenders take turns, and a table compares their medians."""

import statistics
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeVar

T = TypeVar("T")

ONCE_SECONDS = 60  # what takes longer is not repeated
OUTRUN = 1.5  # nor is a variant that takes this many times as long as the fastest


def timed(work: Callable[[], T]) -> tuple[float, T]:
    began = time.perf_counter()
    answer = work()
    return time.perf_counter() - began, answer


def duration(seconds: float) -> str:
    if seconds < 1e-4:
        return f"{1e6 * seconds:.3g} µs"
    return f"{seconds:.3g} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


class Times(list[float]):
    @property
    def median(self) -> float:
        return statistics.median(self)

    @staticmethod
    def spelled(amount: float) -> str:
        return duration(amount)

    def __str__(self) -> str:
        spread = f" ± {(max(self) - min(self)) / 2 / self.median:.0%}" if len(self) > 1 else ""
        return self.spelled(self.median) + spread


class Sizes(Times):
    """Bytes, compared as times are: less is better."""

    @staticmethod
    def spelled(amount: float) -> str:
        return f"{amount / 1e6:.1f} MB"


class Comparison(NamedTuple):
    work: str
    ours: Times
    rival: str
    theirs: Times
    target: float | None  # the least speed, as a multiple of the rival's
    charted: str | None  # the rival's label, if the chart shows this comparison

    @property
    def speed(self) -> float:
        return self.theirs.median / self.ours.median

    def __str__(self) -> str:
        aim = (
            ""
            if self.target is None
            else f"{self.target:.2g}x{'' if self.speed >= self.target else ', missed'}"
        )
        speed = f"{self.speed:.2f}" if self.speed >= 0.01 else f"{self.speed:.2g}"
        return f"| {self.work} | {self.ours} | {self.rival} | {self.theirs} | {speed}x | {aim} |"


@dataclass
class Bench:
    """One run's settings and findings."""

    cache: Path
    scale: int
    grid: int
    megabytes: float
    wikitext: Path | None
    real: Path | None  # the file of a real graph
    repeats: int
    peers: list[str]
    algorithms: list[str]  # those to race in the catalog and on the shapes, or none for all
    gap: Path | None  # the folder of its binaries
    comparisons: list[Comparison] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def race(
        self, contenders: Mapping[str, Callable[[], float]], variants: Collection[str] = ()
    ) -> dict[str, Times]:
        """Each contender does its work once, checks its answer, and returns the seconds that count.

        `variants` names the contenders of which only the fastest will be reported.
        """
        times = {name: Times() for name in contenders}

        def goes_on(name: str) -> bool:
            outrun = name in variants and min(times[name]) > OUTRUN * min(
                min(times[each]) for each in variants
            )
            return times[name][0] < ONCE_SECONDS and not outrun

        for _ in range(self.repeats):
            for name, contender in contenders.items():
                if not times[name] or goes_on(name):
                    times[name].append(contender())
        return times

    def compare(
        self,
        work: str,
        ours: Times,
        rival: str,
        theirs: Times,
        target: float | None,
        charted: str | None = None,
    ) -> None:
        self.comparisons.append(Comparison(work, ours, rival, theirs, target, charted))
        print(self.comparisons[-1], flush=True)

    def table(self, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """Adds a table to the notes, unless it has no rows."""
        lines = [f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *rows)]
        self.notes += [*lines, ""] if lines[2:] else []
