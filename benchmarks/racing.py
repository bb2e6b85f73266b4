"""The one timing harness: contenders take turns, and a table compares their medians."""

import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeVar

T = TypeVar("T")

ONCE_SECONDS = 60  # what takes longer is not repeated


def timed(work: Callable[[], T]) -> tuple[float, T]:
    began = time.perf_counter()
    answer = work()
    return time.perf_counter() - began, answer


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


class Times(list[float]):
    @property
    def median(self) -> float:
        return statistics.median(self)

    def __str__(self) -> str:
        spread = f" ± {(max(self) - min(self)) / 2 / self.median:.0%}" if len(self) > 1 else ""
        return duration(self.median) + spread


class Comparison(NamedTuple):
    work: str
    ours: Times
    rival: str
    theirs: Times
    target: float | None  # the least speed, as a multiple of the rival's

    @property
    def speed(self) -> float:
        return self.theirs.median / self.ours.median

    def __str__(self) -> str:
        aim = (
            ""
            if self.target is None
            else f"{self.target:.2g}x{'' if self.speed >= self.target else ', missed'}"
        )
        return f"| {self.work} | {self.ours} | {self.rival} | {self.theirs} | {self.speed:.2f}x | {aim} |"


@dataclass
class Bench:
    """One run's settings and findings."""

    cache: Path
    scale: int
    grid: int
    megabytes: float
    wikitext: Path | None
    repeats: int
    comparisons: list[Comparison] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def race(self, contenders: Mapping[str, Callable[[], float]]) -> dict[str, Times]:
        """Each contender does its work once, checks its answer, and returns the seconds that count."""
        times = {name: Times() for name in contenders}
        for _ in range(self.repeats):
            for name, contender in contenders.items():
                if not times[name] or times[name][0] < ONCE_SECONDS:
                    times[name].append(contender())
        return times

    def compare(self, work: str, ours: Times, rival: str, theirs: Times, target: float | None) -> None:
        self.comparisons.append(Comparison(work, ours, rival, theirs, target))
        print(self.comparisons[-1], flush=True)
