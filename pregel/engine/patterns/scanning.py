"""The search's inner loops. They scan one list for **candidates**: edges whose marks and cell pass."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pregel.compiler.buffers import Ints, inlined, unsigned
from pregel.compiler.prefetching import prefetch
from pregel.compiler.primitives import lowest_bit
from pregel.engine.patterns.flat_plan import FlatPlan, Marks, State, first_at_least, list_of

_PREFETCHED = 16  # neighbors at a time


@inlined
def next_candidate(plan: FlatPlan, marks: Marks, step: Any, frame: Any) -> int:
    """The position of the next edge whose neighbor has the right marks, and whose cell is in range."""
    neighbors, mask, wanted = plan.neighbors, frame.mask, frame.wanted
    position, end = frame.position, frame.end
    while position < end:
        if frame.guide < frame.guide_end:
            position = _leap(neighbors, frame, position)
        else:
            while position < end and marks[neighbors[unsigned(position)]] & mask != wanted:
                position += 1
        if position == end:
            break
        if marks[neighbors[unsigned(position)]] & mask == wanted and _in_range(plan, step, frame, position):
            break
        position += 1
    return int(position)


@inlined
def _leap(neighbors: NDArray[np.uint32], frame: Any, position: int) -> int:
    """Skips to the first neighbor that is not below the guide's next."""
    guide = first_at_least(neighbors, frame.guide, frame.guide_end, neighbors[position])
    if guide == frame.guide_end:
        return int(frame.end)
    frame.guide = guide
    return first_at_least(neighbors, position, frame.end, neighbors[guide])


@inlined
def scan_suffices(step: Any, frame: Any) -> bool:
    """Whether every candidate is a match, and the whole list is worth scanning."""
    return step.first_late_check == step.end_check and not frame.has_searches and not frame.guide_end


@inlined
def count_candidates(plan: FlatPlan, marks: Marks, step: Any, frame: Any) -> int:
    """No branch depends on an edge, which the processor could not predict."""
    neighbors, mask, wanted, count = plan.neighbors, frame.mask, frame.wanted, 0
    if step.first_check == step.first_late_check:
        for position in range(unsigned(frame.position), unsigned(frame.end)):
            count += marks[neighbors[position]] & mask == wanted
        return count
    for position in range(frame.position, frame.end):
        has_marks = marks[neighbors[unsigned(position)]] & mask == wanted
        count += has_marks & _in_range(plan, step, frame, position)
    return count


@inlined
def write_candidates(plan: FlatPlan, state: State, step: Any, frame: Any, rows: Ints, first: int) -> int:
    """Like `count_candidates`, but it adds them to the rows, which must have space for the whole list."""
    neighbors, mask, wanted, row = plan.neighbors, frame.mask, frame.wanted, first
    for begin in range(frame.position, frame.end, 64):
        candidates = 0  # a bit for each. Storing them in this loop would keep its reads from overlapping.
        for position in range(begin, min(begin + 64, frame.end)):
            has_marks = state.marks[neighbors[unsigned(position)]] & mask == wanted
            candidates |= int(has_marks & _in_range(plan, step, frame, position)) << position - begin
        while candidates:
            position = begin + lowest_bit(candidates)
            candidates ^= 1 << position - begin
            state.bound[unsigned(step.edge)] = position
            state.bound[unsigned(step.vertex)] = neighbors[unsigned(position)]
            write_row(plan, state.bound, rows, row)
            row += 1
    return row - first


@inlined
def write_row(plan: FlatPlan, bound: Ints, rows: Ints, row: int) -> None:
    for output in range(unsigned(len(plan.outputs))):
        rows[output, unsigned(row)] = bound[unsigned(plan.outputs[output])]


@inlined
def prefetch_lists(plan: FlatPlan, step: Any, frame: Any, following: Any, position: int) -> None:
    """Each neighbor's list is a cache miss. This overlaps those of the next few neighbors."""
    if following.source != step.vertex or frame.wanted != step.filter_bit:
        frame.prefetched = frame.end  # Their lists are not read next, or few of them are candidates.
        return
    frame.prefetched = min(position + _PREFETCHED, frame.end)
    # Cells are read only for neighbors that pass the tests, and those are mostly few.
    has_range = (
        following.first_check < following.first_late_check and following.first_test == following.end_test
    )
    has_range = has_range and plan.checks[following.first_check].left == following.edge
    for later in range(position + 1, frame.prefetched):
        # For an edge that is out of range it takes this vertex again, since a branch would cost more.
        neighbor = plan.neighbors[unsigned(later if _in_range(plan, step, frame, later) else position)]
        begin, end = list_of(plan, following.edge_list, neighbor)
        prefetch(plan.neighbors, begin)
        prefetch(plan.neighbors, end - 1)
        if has_range:
            prefetch(plan.cells, plan.checks[following.first_check].left_start + begin)
            prefetch(plan.cells, plan.checks[following.first_check].left_start + end - 1)


@inlined
def _in_range(plan: FlatPlan, step: Any, frame: Any, position: int) -> bool:
    if step.first_check == step.first_late_check:
        return True
    check = plan.checks[unsigned(step.first_check)]
    index = position if check.left == step.edge else np.int64(plan.neighbors[unsigned(position)])
    cell = plan.cells[unsigned(check.left_start + index)]
    return bool((frame.low <= cell) & (cell <= frame.high))
