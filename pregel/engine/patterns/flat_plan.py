"""What the compiled search reads and writes: records of integers, and arrays that hold all the lists."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pregel.compiler.buffers import Ints, inlined, unsigned

BOUND = 1  # the mark of the vertices in the partial match
MARK_BITS = 16
NONE = -1

Marks = NDArray[np.uint8 | np.uint16]


class Step(NamedTuple):
    edge: int  # the element that it binds
    edge_list: int
    source: int  # the bound vertex whose list it reads
    vertex: int  # the one at the other end
    extends: bool  # If not, `vertex` is bound already.
    filter_bit: int  # the mark of the vertices that pass the new vertex's filter, or 0
    first_test: int
    end_test: int
    first_check: int
    first_late_check: int  # Those before it confine one cell to a range, which the scan tests.
    end_check: int


class Test(NamedTuple):
    """The new vertex must be in the anchor's list, or must not."""

    anchor: int
    edge_list: int
    # With a second list, it must be two edges from the anchor, or no later vertex could join the two.
    second_list: int
    is_wanted: bool
    bit: int  # It is 0 if the bits have run out. Equal tests share one.
    marking: int  # the bit's entry in `State.markings`


class Check(NamedTuple):
    """A comparison of two elements' cells. An element's cell is at its start plus what it is bound to."""

    left: int
    left_start: int
    outcomes: int
    right: int
    right_start: int


class Frame(NamedTuple):
    """Where one step stands."""

    position: int  # of the next edge to try
    end: int
    mask: int  # A neighbor is a candidate if these of its marks are as `wanted`.
    wanted: int
    low: int  # It also needs a cell from `low` to `high`, if the step has a range.
    high: int
    guide: int  # If below `guide_end`, a position in a much shorter list that must have the neighbor too.
    guide_end: int
    has_searches: bool  # whether some test has no marks
    prefetched: int  # The next step's lists have been prefetched for the neighbors before this position.


class Marking(NamedTuple):
    """The state of one bit of the marks."""

    anchor: int  # the slot whose neighbors have the bit, or NONE
    spent: int  # the work that marks would have saved
    priced: int  # the slot for which `price` is the cost of marking
    price: int


class FlatPlan(NamedTuple):
    """What all of a worker's threads read."""

    steps: Any  # These three are arrays of the records above.
    tests: Any
    checks: Any
    outputs: Ints  # the elements that a row has
    offsets: Ints  # for each list and each slot, a position in `neighbors`
    neighbors: NDArray[np.uint32]
    cells: Ints


class State(NamedTuple):
    """What one thread writes."""

    frames: Any
    markings: Any
    marks: Marks  # by slot
    bound: Ints  # by element: a vertex's slot, or an edge's position


def as_records(kind: Any, rows: list[Any]) -> Any:
    """Named tuples of integers as an array that compiled code can read."""
    return np.array(list(map(tuple, rows)), [(name, np.int64) for name in kind._fields]).view(np.recarray)


@inlined
def list_of(plan: FlatPlan, edge_list: int, slot: int) -> tuple[int, int]:
    offsets = plan.offsets
    return offsets[unsigned(edge_list), unsigned(slot)], offsets[unsigned(edge_list), unsigned(slot + 1)]


@inlined
def owner_of(offsets: Ints, position: int, earliest: int) -> int:
    """The slot whose list has this position. It is most often `earliest` or the next."""
    for slot in range(earliest, earliest + 2):
        if position < offsets[slot + 1]:
            return slot
    return first_at_least(offsets, earliest, len(offsets), position + 1) - 1


@inlined
def first_at_least(rising: NDArray[Any], begin: int, end: int, value: int) -> int:
    while begin < end:
        middle = (begin + end) >> 1
        is_below = rising[unsigned(middle)] < value
        begin = middle + 1 if is_below else begin
        end = end if is_below else middle
    return begin
