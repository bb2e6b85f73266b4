"""The parameters that put edges in time order, and exact arithmetic on their times.

A time is held as a 64-bit integer, its ordinal. Integers, dates and timestamps are their own ordinals. A
float's ordinal is its place among all floats, so one search serves every type, and rounds nothing.
"""

import math
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from pregel import BadParameter, Edge, EdgeColumn

EARLIEST, LATEST = -(2**63), 2**63 - 1
INFINITY = 0x7FF << 52  # the ordinal of `math.inf`
MICROSECONDS_IN_A_DAY = 86_400_000_000


class Window(NamedTuple):
    """The parameter `within`, for each type that the column may have.

    Two 64-bit integers may be 2**64 - 1 apart, so a whole number is held as an unsigned integer's bits.
    """

    whole: int
    microseconds: int
    floats: float


def as_unsigned_bits(span: int) -> int:
    return int(np.uint64(min(span, 2**64 - 1)).view(np.int64))


def ordinal_of(number: float) -> int:
    bits = int(np.float64(abs(number)).view(np.int64))
    return -bits if number < 0 else bits


def float_of(ordinal: int) -> float:
    number = float(np.int64(abs(ordinal)).view(np.float64))
    return -number if ordinal < 0 else number


def last_integer_within(first: int, span: int) -> int:
    """A negative `span` stands for one that is greater by 2**64."""
    if span < 0:
        if first >= 0:
            return LATEST
        first, span = first + LATEST + 1, span + LATEST + 1
    return min(first, LATEST - span) + span


def last_float_within(first: int, within: float) -> int:
    """The last ordinal whose float, less the first's, is at most `within`.

    Rounding makes that differ from their sum. So this is a binary search, which looks beside the sum first.
    """
    start, inside, outside = float_of(first), first, INFINITY + 1
    guess = ordinal_of(start + within)
    while inside + 1 < outside:
        probe = (inside >> 1) + (outside >> 1) + (inside & outside & 1)
        if inside < guess - 2 < outside:
            probe = guess - 2
        elif inside < guess + 2 < outside:
            probe = guess + 2
        if float_of(probe) - start <= within:
            inside = probe
        else:
            outside = probe
    return inside


@dataclass(frozen=True)
class Timed:
    time: EdgeColumn[float | None] | None = field(
        default=None,
        kw_only=True,
        metadata={
            "description": "An edge column in which each edge must be later than the one before",
            "times": True,
        },
    )
    within: float | None = field(
        default=None,
        kw_only=True,
        metadata={
            "ge": 0,
            "exact": True,
            "description": "The most that the last time may exceed the first, in days for dates and "
            "timestamps",
        },
    )

    def __post_init__(self) -> None:
        if self.within is not None and self.time is None:
            raise BadParameter("it needs the parameter time, which names an edge column", "within")

    def window(self) -> Window:
        if self.within is None or self.within == math.inf:
            return Window(0, 0, math.inf)
        microseconds = round(Fraction(self.within) * MICROSECONDS_IN_A_DAY)
        floats = float(self.within)
        if floats > self.within:  # An integer was rounded up.
            floats = math.nextafter(floats, 0)
        return Window(as_unsigned_bits(math.floor(self.within)), as_unsigned_bits(microseconds), floats)

    def time_of(self, edge: Edge) -> tuple[bool, int]:
        """Whether the edge can be followed, and the ordinal of its time. Without `time`, every edge can."""
        if self.time is None:
            return True, 0
        cell = self.time[edge]
        if cell is None or math.isnan(cell):
            return False, 0
        if not self.time.is_integral:
            return True, ordinal_of(cell)
        if abs(cell) < 2.0**53:
            return True, int(cell)
        half = int(cell / 2)  # The greatest integers are rounded up to 2**63, which does not fit.
        return True, half + self.time.remainder(edge) + half

    def deadline(self, first: int, window: Window) -> int:
        """The last time that is within the window from `first`."""
        if self.time is None or window.floats == math.inf:
            return LATEST
        if not self.time.is_integral:
            return last_float_within(first, window.floats)
        return last_integer_within(first, window.microseconds if self.time.is_temporal else window.whole)
