"""Prepares the tests that a new vertex is, or is not, a neighbor of an earlier one, its **anchor**.

The search can **mark** the anchor's neighbors with a bit, so that all such tests together cost one read.
Marking a hub would be wasteful for just a few tests, so it first uses binary searches, and marks once those
have cost as much. None of that changes the matches or their order.
"""

from typing import Any

from pregel.compiler.buffers import inlined, subroutine, unsigned
from pregel.compiler.prefetching import prefetch
from pregel.engine.patterns.flat_plan import NONE, FlatPlan, Marks, State, list_of

_SEARCH_WORK = 16  # A binary search takes about as long as scanning this many edges.
_DEAD_END_WORK = 32  # So does following an edge that cannot lead to a match.
_LEAP_RATIO = 64  # A list that is this many times as long as another is not scanned, but searched.


@inlined
def prepare_test(plan: FlatPlan, state: State, test: Any, frame: Any, length: int) -> None:
    """Decides how a test is made for a list of this length: by marks or searches, and whether it guides."""
    anchor, marking = state.bound[unsigned(test.anchor)], state.markings[unsigned(test.marking)]
    begin, end = list_of(plan, test.edge_list, anchor)
    is_direct = test.second_list == NONE
    if marking.anchor != anchor and test.bit:
        marking.spent += _SEARCH_WORK * min(length, end - begin + 1) if is_direct else _DEAD_END_WORK * length
        if marking.spent >= 2 * (end - begin):
            _mark_if_worthwhile(plan, state.marks, test, marking, anchor)
    if marking.anchor == anchor and test.bit:
        frame.mask |= test.bit
        frame.wanted |= test.bit * test.is_wanted
    elif is_direct:
        frame.has_searches = True
    longest_guide = frame.guide_end - frame.guide if frame.guide_end else length // _LEAP_RATIO
    if test.is_wanted and begin == end:
        frame.position = frame.end
    elif test.is_wanted and is_direct and end - begin < longest_guide:
        frame.guide, frame.guide_end = begin, end


@subroutine
def _mark_if_worthwhile(plan: FlatPlan, marks: Marks, test: Any, marking: Any, anchor: int) -> None:
    begin, end = list_of(plan, test.edge_list, anchor)
    if marking.priced != anchor:
        marking.priced, marking.price = anchor, 2 * (end - begin)  # Each mark is also cleared later.
        for position in range(begin, end if test.second_list != NONE else 0):
            first, last = list_of(plan, test.second_list, plan.neighbors[unsigned(position)])
            prefetch(plan.neighbors, first)
            marking.price += 2 * (last - first)
    if marking.spent >= marking.price:
        if marking.anchor != NONE:
            _set_marks(plan, marks, test, marking.anchor, 0 * test.bit)
        _set_marks(plan, marks, test, anchor, test.bit)
        marking.anchor, marking.spent = anchor, 0


@inlined
def _set_marks(plan: FlatPlan, marks: Marks, test: Any, anchor: int, value: int) -> None:
    neighbors, others = plan.neighbors, ~test.bit
    begin, end = list_of(plan, test.edge_list, anchor)
    for position in range(unsigned(begin), unsigned(end)):
        neighbor = neighbors[position]
        if test.second_list == NONE:
            marks[neighbor] = marks[neighbor] & others | value
            continue
        first, last = list_of(plan, test.second_list, neighbor)
        for second in range(unsigned(first), unsigned(last)):
            marks[neighbors[second]] = marks[neighbors[second]] & others | value
