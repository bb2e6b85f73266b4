"""The compiled search. It reads a plan, so no pattern needs compiling.

It is a depth-first search in **steps**, each of which binds one edge of the pattern. A step either extends
the match to a new vertex, or closes it with an edge between two vertices that are bound already. It holds
only one partial match, so its memory does not depend on the number of matches.

Matches come in the order of their edges' positions in the lists. A **cursor** has a position for each step,
and says where in that order the search goes on.
"""

from typing import Any

from pregel.compiler.buffers import Ints, inlined, kernel, subroutine, unsigned
from pregel.engine.patterns.codes import HIGHEST, NULL
from pregel.engine.patterns.flat_plan import BOUND, NONE, FlatPlan, State, first_at_least, list_of, owner_of
from pregel.engine.patterns.marking import prepare_test
from pregel.engine.patterns.pattern import EQUAL, GREATER, LESS
from pregel.engine.patterns.scanning import (
    count_candidates,
    next_candidate,
    prefetch_lists,
    scan_suffices,
    write_candidates,
    write_row,
)

_STEP_WORK = 20  # Binding an edge takes about as long as scanning this many.


@kernel
def search(plan: FlatPlan, state: State, cursor: Ints, stop: int, rows: Ints, filled: int, work: int) -> int:
    """Advances the cursor until the first step reaches `stop`, the rows are full, or the work is done.

    `rows` has a line for each output, and its first `filled` columns are in use. Returns the number of new
    matches. If `rows` has no columns, they are only counted.
    """
    steps, frames, marks, bound = plan.steps, state.frames, state.marks, state.bound
    last, space, found = len(steps) - 1, rows.shape[1] - filled, 0
    only_counts = rows.shape[1] == 0
    root_offsets = plan.offsets[steps[0].edge_list]
    root, is_resuming = 0, True  # It first binds the partial match at the cursor again, and must not pause.
    while cursor[0] < stop:
        root = owner_of(root_offsets, cursor[0], root)
        bound[steps[0].source] = root
        marks[root] |= BOUND
        _enter(plan, state, steps[0], frames[0], cursor[0])
        frames[0].position, frames[0].end = min(frames[0].position, stop), min(frames[0].end, stop)
        depth = 0
        while depth >= 0:
            step, frame = steps[unsigned(depth)], frames[unsigned(depth)]
            if not is_resuming and (work <= 0 or (found == space and not only_counts)):
                _pause(plan, state, depth, cursor)
                return found
            begin = frame.position
            if depth < last or not scan_suffices(step, frame):
                position = next_candidate(plan, marks, step, frame)
            elif only_counts:
                found += count_candidates(plan, marks, step, frame)
                position = frame.end
            elif frame.end - begin <= space - found:
                found += write_candidates(plan, state, step, frame, rows, filled + found)
                position = frame.end
            else:
                position = next_candidate(plan, marks, step, frame)
            work -= position - begin + _STEP_WORK
            # New marks may rule out the cursor's partial match, and its later positions then mean nothing.
            is_resuming = is_resuming and depth < last and cursor[depth] == position < frame.end
            if position == frame.end:
                depth -= 1
                if depth >= 0 and steps[unsigned(depth)].extends:
                    marks[unsigned(bound[unsigned(steps[unsigned(depth)].vertex)])] &= ~BOUND
                continue
            frame.position, vertex = position + 1, plan.neighbors[unsigned(position)]
            bound[unsigned(step.edge)], bound[unsigned(step.vertex)] = position, vertex
            if not _passes(plan, bound, step, frame):
                continue
            if depth < last:
                marks[vertex] |= BOUND
                depth += 1
                earliest = cursor[depth] if is_resuming else 0
                if position >= frame.prefetched:
                    prefetch_lists(plan, step, frame, steps[unsigned(depth)], position)
                _enter(plan, state, steps[unsigned(depth)], frames[unsigned(depth)], earliest)
                continue
            if not only_counts:
                write_row(plan, bound, rows, filled + found)
            found += 1
        marks[root] &= ~BOUND
        cursor[0] = min(root_offsets[root + 1], stop)
    cursor[1:] = 0
    return found


@subroutine
def _pause(plan: FlatPlan, state: State, depth: int, cursor: Ints) -> None:
    """Saves the cursor, and clears the marks of the partial match. Going on will bind that again."""
    state.marks[state.bound[plan.steps[0].source]] &= ~BOUND
    for earlier in range(depth):
        state.marks[state.bound[plan.steps[earlier].vertex]] &= ~BOUND
        cursor[earlier] = state.frames[earlier].position - 1
    cursor[depth] = state.frames[depth].position
    cursor[depth + 1 :] = 0


@inlined
def _enter(plan: FlatPlan, state: State, step: Any, frame: Any, earliest: int) -> None:
    """Begins a step for the present partial match, at no position before `earliest`."""
    bound, neighbors = state.bound, plan.neighbors
    begin, end = list_of(plan, step.edge_list, bound[unsigned(step.source)])
    frame.mask = frame.wanted = frame.guide = frame.guide_end = frame.has_searches = frame.prefetched = 0
    if step.extends:
        frame.mask, frame.wanted = BOUND | step.filter_bit, step.filter_bit
    else:
        vertex = bound[unsigned(step.vertex)]
        begin = first_at_least(neighbors, begin, end, vertex)
        end = first_at_least(neighbors, begin, end, vertex + 1)
    frame.position, frame.end = max(begin, earliest), end
    for number in range(step.first_test, step.end_test if begin < end else 0):
        prepare_test(plan, state, plan.tests[unsigned(number)], frame, end - begin)
    low, high = NULL + 1, HIGHEST
    for number in range(step.first_check, step.first_late_check):
        check = plan.checks[unsigned(number)]
        other = plan.cells[unsigned(check.right_start + bound[unsigned(check.right)])]
        if other == NULL:
            frame.position = end
        if not check.outcomes & LESS:
            low = max(low, other + (not check.outcomes & EQUAL))
        if not check.outcomes & GREATER:
            high = min(high, other - (not check.outcomes & EQUAL))
    frame.low, frame.high = low, high


@inlined
def _passes(plan: FlatPlan, bound: Ints, step: Any, frame: Any) -> bool:
    """Makes the checks and the tests that the scan has left."""
    for number in range(step.first_late_check, step.end_check):
        check = plan.checks[unsigned(number)]
        left = plan.cells[unsigned(check.left_start + bound[unsigned(check.left)])]
        right = plan.cells[unsigned(check.right_start + bound[unsigned(check.right)])]
        outcome = LESS if left < right else EQUAL if left == right else GREATER
        if not outcome & check.outcomes or left == NULL or right == NULL:
            return False
    for number in range(step.first_test, step.end_test if frame.has_searches else 0):
        test, vertex = plan.tests[unsigned(number)], bound[unsigned(step.vertex)]
        if test.second_list == NONE and not frame.mask & test.bit:
            begin, end = list_of(plan, test.edge_list, bound[unsigned(test.anchor)])
            position = first_at_least(plan.neighbors, begin, end, vertex)
            if (position < end and plan.neighbors[unsigned(position)] == vertex) != test.is_wanted:
                return False
    return True
