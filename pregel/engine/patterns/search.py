"""The compiled search. It reads a plan, so no pattern needs compiling.

It is a depth-first search in **steps**, each of which binds one edge of the pattern. A step either extends
the match to a new vertex, or closes it with an edge between two vertices that are bound already. It holds
only one partial match, so its memory does not depend on the number of matches.

A new vertex often must be, or must not be, a neighbor of an earlier one, its **anchor**. The search can
**mark** the anchor's neighbors with a bit, so that all such tests together cost one read. Marking a hub would
be wasteful for just a few tests, so it first uses binary searches, and marks once those have cost as much.
None of that changes the order of the matches, which is that of their edges' positions in the lists.

A **cursor** has a position for each step, and says where in that order the search goes on.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pregel.compiler.buffers import Ints, inlined, kernel, subroutine, unsigned
from pregel.compiler.prefetching import prefetch
from pregel.compiler.primitives import lowest_bit
from pregel.engine.patterns.codes import HIGHEST, NULL
from pregel.engine.patterns.pattern import EQUAL, GREATER, LESS

BOUND = 1  # the mark of the vertices in the partial match
MARK_BITS = 16
NONE = -1

Marks = NDArray[np.uint8 | np.uint16]

_STEP_WORK = 20  # Binding an edge takes about as long as scanning this many.
_SEARCH_WORK = 16  # So does a binary search.
_DEAD_END_WORK = 32  # So does following an edge that cannot lead to a match.
_PREFETCHED = 16  # neighbors at a time
_LEAP_RATIO = 64  # A list that is this many times as long as another is not scanned, but searched.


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


class Program(NamedTuple):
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


@kernel
def search(
    program: Program, state: State, cursor: Ints, stop: int, rows: Ints, filled: int, work: int
) -> int:
    """Advances the cursor until the first step reaches `stop`, the rows are full, or the work is done.

    `rows` has a line for each output, and its first `filled` columns are in use. Returns the number of new
    matches. If `rows` has no columns, they are only counted.
    """
    steps, frames, marks, bound = program.steps, state.frames, state.marks, state.bound
    last, space, found = len(steps) - 1, rows.shape[1] - filled, 0
    only_counts = rows.shape[1] == 0
    root_offsets = program.offsets[steps[0].edge_list]
    root, is_resuming = 0, True  # It first binds the partial match at the cursor again, and must not pause.
    while cursor[0] < stop:
        root = owner_of(root_offsets, cursor[0], root)
        bound[steps[0].source] = root
        marks[root] |= BOUND
        _enter(program, state, steps[0], frames[0], cursor[0])
        frames[0].position, frames[0].end = min(frames[0].position, stop), min(frames[0].end, stop)
        depth = 0
        while depth >= 0:
            step, frame = steps[unsigned(depth)], frames[unsigned(depth)]
            if not is_resuming and (work <= 0 or (found == space and not only_counts)):
                _pause(program, state, depth, cursor)
                return found
            begin = frame.position
            if depth < last or not _scan_suffices(step, frame):
                position = _next_candidate(program, marks, step, frame)
            elif only_counts:
                found += _count_candidates(program, marks, step, frame)
                position = frame.end
            elif frame.end - begin <= space - found:
                found += _write_candidates(program, state, step, frame, rows, filled + found)
                position = frame.end
            else:
                position = _next_candidate(program, marks, step, frame)
            work -= position - begin + _STEP_WORK
            # New marks may rule out the cursor's partial match, and its later positions then mean nothing.
            is_resuming = is_resuming and depth < last and cursor[depth] == position < frame.end
            if position == frame.end:
                depth -= 1
                if depth >= 0 and steps[unsigned(depth)].extends:
                    marks[unsigned(bound[unsigned(steps[unsigned(depth)].vertex)])] &= ~BOUND
                continue
            frame.position, vertex = position + 1, program.neighbors[unsigned(position)]
            bound[unsigned(step.edge)], bound[unsigned(step.vertex)] = position, vertex
            if not _passes(program, bound, step, frame):
                continue
            if depth < last:
                marks[vertex] |= BOUND
                depth += 1
                earliest = cursor[depth] if is_resuming else 0
                if position >= frame.prefetched:
                    _prefetch_lists(program, step, frame, steps[unsigned(depth)], position)
                _enter(program, state, steps[unsigned(depth)], frames[unsigned(depth)], earliest)
                continue
            if not only_counts:
                _write_row(program, bound, rows, filled + found)
            found += 1
        marks[root] &= ~BOUND
        cursor[0] = min(root_offsets[root + 1], stop)
    cursor[1:] = 0
    return found


@inlined
def owner_of(offsets: Ints, position: int, earliest: int) -> int:
    """The slot whose list has this position. It is most often `earliest` or the next."""
    for slot in range(earliest, earliest + 2):
        if position < offsets[slot + 1]:
            return slot
    return _first_at_least(offsets, earliest, len(offsets), position + 1) - 1


@subroutine
def _pause(program: Program, state: State, depth: int, cursor: Ints) -> None:
    """Saves the cursor, and clears the marks of the partial match. Going on will bind that again."""
    state.marks[state.bound[program.steps[0].source]] &= ~BOUND
    for earlier in range(depth):
        state.marks[state.bound[program.steps[earlier].vertex]] &= ~BOUND
        cursor[earlier] = state.frames[earlier].position - 1
    cursor[depth] = state.frames[depth].position
    cursor[depth + 1 :] = 0


@inlined
def _enter(program: Program, state: State, step: Any, frame: Any, earliest: int) -> None:
    """Begins a step for the present partial match, at no position before `earliest`."""
    bound, neighbors = state.bound, program.neighbors
    begin, end = _list_of(program, step.edge_list, bound[unsigned(step.source)])
    frame.mask = frame.wanted = frame.guide = frame.guide_end = frame.has_searches = frame.prefetched = 0
    if step.extends:
        frame.mask, frame.wanted = BOUND | step.filter_bit, step.filter_bit
    else:
        vertex = bound[unsigned(step.vertex)]
        begin = _first_at_least(neighbors, begin, end, vertex)
        end = _first_at_least(neighbors, begin, end, vertex + 1)
    frame.position, frame.end = max(begin, earliest), end
    for number in range(step.first_test, step.end_test if begin < end else 0):
        _prepare_test(program, state, program.tests[unsigned(number)], frame, end - begin)
    low, high = NULL + 1, HIGHEST
    for number in range(step.first_check, step.first_late_check):
        check = program.checks[unsigned(number)]
        other = program.cells[unsigned(check.right_start + bound[unsigned(check.right)])]
        if other == NULL:
            frame.position = end
        if not check.outcomes & LESS:
            low = max(low, other + (not check.outcomes & EQUAL))
        if not check.outcomes & GREATER:
            high = min(high, other - (not check.outcomes & EQUAL))
    frame.low, frame.high = low, high


@inlined
def _prepare_test(program: Program, state: State, test: Any, frame: Any, length: int) -> None:
    """Decides how a test is made for a list of this length: by marks or searches, and whether it guides."""
    anchor, marking = state.bound[unsigned(test.anchor)], state.markings[unsigned(test.marking)]
    begin, end = _list_of(program, test.edge_list, anchor)
    is_direct = test.second_list == NONE
    if marking.anchor != anchor and test.bit:
        marking.spent += _SEARCH_WORK * min(length, end - begin + 1) if is_direct else _DEAD_END_WORK * length
        if marking.spent >= 2 * (end - begin):
            _mark_if_worthwhile(program, state.marks, test, marking, anchor)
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
def _mark_if_worthwhile(program: Program, marks: Marks, test: Any, marking: Any, anchor: int) -> None:
    begin, end = _list_of(program, test.edge_list, anchor)
    if marking.priced != anchor:
        marking.priced, marking.price = anchor, 2 * (end - begin)  # Each mark is also cleared later.
        for position in range(begin, end if test.second_list != NONE else 0):
            first, last = _list_of(program, test.second_list, program.neighbors[unsigned(position)])
            prefetch(program.neighbors, first)
            marking.price += 2 * (last - first)
    if marking.spent >= marking.price:
        if marking.anchor != NONE:
            _set_marks(program, marks, test, marking.anchor, 0 * test.bit)
        _set_marks(program, marks, test, anchor, test.bit)
        marking.anchor, marking.spent = anchor, 0


@inlined
def _set_marks(program: Program, marks: Marks, test: Any, anchor: int, value: int) -> None:
    neighbors, others = program.neighbors, ~test.bit
    begin, end = _list_of(program, test.edge_list, anchor)
    for position in range(unsigned(begin), unsigned(end)):
        neighbor = neighbors[position]
        if test.second_list == NONE:
            marks[neighbor] = marks[neighbor] & others | value
            continue
        first, last = _list_of(program, test.second_list, neighbor)
        for second in range(unsigned(first), unsigned(last)):
            marks[neighbors[second]] = marks[neighbors[second]] & others | value


@inlined
def _next_candidate(program: Program, marks: Marks, step: Any, frame: Any) -> int:
    """The position of the next edge whose neighbor has the right marks, and whose cell is in range."""
    neighbors, mask, wanted = program.neighbors, frame.mask, frame.wanted
    position, end = frame.position, frame.end
    while position < end:
        if frame.guide < frame.guide_end:
            position = _leap(neighbors, frame, position)
        else:
            while position < end and marks[neighbors[unsigned(position)]] & mask != wanted:
                position += 1
        if position == end:
            break
        if marks[neighbors[unsigned(position)]] & mask == wanted and _in_range(
            program, step, frame, position
        ):
            break
        position += 1
    return int(position)


@inlined
def _leap(neighbors: NDArray[np.uint32], frame: Any, position: int) -> int:
    """Skips to the first neighbor that is not below the guide's next."""
    guide = _first_at_least(neighbors, frame.guide, frame.guide_end, neighbors[position])
    if guide == frame.guide_end:
        return int(frame.end)
    frame.guide = guide
    return _first_at_least(neighbors, position, frame.end, neighbors[guide])


@inlined
def _scan_suffices(step: Any, frame: Any) -> bool:
    """Whether every candidate is a match, and the whole list is worth scanning."""
    return step.first_late_check == step.end_check and not frame.has_searches and not frame.guide_end


@inlined
def _count_candidates(program: Program, marks: Marks, step: Any, frame: Any) -> int:
    """No branch depends on an edge, which the processor could not predict."""
    neighbors, mask, wanted, count = program.neighbors, frame.mask, frame.wanted, 0
    if step.first_check == step.first_late_check:
        for position in range(unsigned(frame.position), unsigned(frame.end)):
            count += marks[neighbors[position]] & mask == wanted
        return count
    for position in range(frame.position, frame.end):
        has_marks = marks[neighbors[unsigned(position)]] & mask == wanted
        count += has_marks & _in_range(program, step, frame, position)
    return count


@inlined
def _write_candidates(program: Program, state: State, step: Any, frame: Any, rows: Ints, first: int) -> int:
    """Like `_count_candidates`, but it adds them to the rows, which must have space for the whole list."""
    neighbors, mask, wanted, row = program.neighbors, frame.mask, frame.wanted, first
    for begin in range(frame.position, frame.end, 64):
        candidates = 0  # a bit for each. Storing them in this loop would keep its reads from overlapping.
        for position in range(begin, min(begin + 64, frame.end)):
            has_marks = state.marks[neighbors[unsigned(position)]] & mask == wanted
            candidates |= int(has_marks & _in_range(program, step, frame, position)) << position - begin
        while candidates:
            position = begin + lowest_bit(candidates)
            candidates ^= 1 << position - begin
            state.bound[unsigned(step.edge)] = position
            state.bound[unsigned(step.vertex)] = neighbors[unsigned(position)]
            _write_row(program, state.bound, rows, row)
            row += 1
    return row - first


@inlined
def _write_row(program: Program, bound: Ints, rows: Ints, row: int) -> None:
    for output in range(unsigned(len(program.outputs))):
        rows[output, unsigned(row)] = bound[unsigned(program.outputs[output])]


@inlined
def _prefetch_lists(program: Program, step: Any, frame: Any, following: Any, position: int) -> None:
    """Each neighbor's list is a cache miss. This overlaps those of the next few neighbors."""
    if following.source != step.vertex or frame.wanted != step.filter_bit:
        frame.prefetched = frame.end  # Their lists are not read next, or few of them are candidates.
        return
    frame.prefetched = min(position + _PREFETCHED, frame.end)
    # Cells are read only for neighbors that pass the tests, and those are mostly few.
    has_range = (
        following.first_check < following.first_late_check and following.first_test == following.end_test
    )
    has_range = has_range and program.checks[following.first_check].left == following.edge
    for later in range(position + 1, frame.prefetched):
        # For an edge that is out of range it takes this vertex again, since a branch would cost more.
        neighbor = program.neighbors[unsigned(later if _in_range(program, step, frame, later) else position)]
        begin, end = _list_of(program, following.edge_list, neighbor)
        prefetch(program.neighbors, begin)
        prefetch(program.neighbors, end - 1)
        if has_range:
            prefetch(program.cells, program.checks[following.first_check].left_start + begin)
            prefetch(program.cells, program.checks[following.first_check].left_start + end - 1)


@inlined
def _in_range(program: Program, step: Any, frame: Any, position: int) -> bool:
    if step.first_check == step.first_late_check:
        return True
    check = program.checks[unsigned(step.first_check)]
    index = position if check.left == step.edge else np.int64(program.neighbors[unsigned(position)])
    cell = program.cells[unsigned(check.left_start + index)]
    return bool((frame.low <= cell) & (cell <= frame.high))


@inlined
def _passes(program: Program, bound: Ints, step: Any, frame: Any) -> bool:
    """Makes the checks and the tests that the scan has left."""
    for number in range(step.first_late_check, step.end_check):
        check = program.checks[unsigned(number)]
        left = program.cells[unsigned(check.left_start + bound[unsigned(check.left)])]
        right = program.cells[unsigned(check.right_start + bound[unsigned(check.right)])]
        outcome = LESS if left < right else EQUAL if left == right else GREATER
        if not outcome & check.outcomes or left == NULL or right == NULL:
            return False
    for number in range(step.first_test, step.end_test if frame.has_searches else 0):
        test, vertex = program.tests[unsigned(number)], bound[unsigned(step.vertex)]
        if test.second_list == NONE and not frame.mask & test.bit:
            begin, end = _list_of(program, test.edge_list, bound[unsigned(test.anchor)])
            position = _first_at_least(program.neighbors, begin, end, vertex)
            if (position < end and program.neighbors[unsigned(position)] == vertex) != test.is_wanted:
                return False
    return True


@inlined
def _list_of(program: Program, edge_list: int, slot: int) -> tuple[int, int]:
    offsets = program.offsets
    return offsets[unsigned(edge_list), unsigned(slot)], offsets[unsigned(edge_list), unsigned(slot + 1)]


@inlined
def _first_at_least(rising: NDArray[Any], begin: int, end: int, value: int) -> int:
    while begin < end:
        middle = (begin + end) >> 1
        is_below = rising[unsigned(middle)] < value
        begin = middle + 1 if is_below else begin
        end = end if is_below else middle
    return begin
