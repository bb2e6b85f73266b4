"""A depth-first search from each vertex, as in Tiernan's search for elementary circuits (1970), with pruning.

A cycle is found only from its start. With times, that is where its earliest edge begins. Without them, it is
its vertex of highest degree, so that no search passes through a greater hub. Each vertex sorts its out-edges
by time, or by their targets' rank, so a search reads only those that it may follow.

The start marks the vertices that are one edge before it, and a path closes by looking at those marks. Once
the search has grown large enough to repay it, the start also marks those that are two edges before it. A path
with one or two edges to go is followed only to a marked vertex.

A search holds one path. It stops when it has used up an allowance of work, and goes on from that path in a
later superstep, so that the job can report its progress and write checkpoints.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pregel import (
    Algorithm,
    AlgorithmJob,
    Array,
    BadParameter,
    Property,
    Scratch,
    Sum,
    Table,
    Tally,
    Totals,
    Vertex,
    VertexId,
    step,
)

from .edge_times import EARLIEST, LATEST, Timed, Window
from .sorted_arrays import first_at_least, shell_sort

MAX_LENGTH = 100
LOW_BITS = 32  # A rank and a mark each hold two integers, of which the second has this many bits.
LOW_MASK = (1 << LOW_BITS) - 1

# Work is counted in edges read, and not in seconds, so that the rows have the same order on every machine.
VISIT_WORK = 16  # to fetch a vertex's edges
ROW_WORK = 16  # for each vertex of a cycle that is written
MARKS_PER_WORK = 8  # A search marks the second hop once that takes at most this many times its work so far.
FIRST_ALLOWANCE, ALLOWANCE_GROWTH, MAX_ALLOWANCE = 1 << 12, 16, 1 << 25  # for one search in one superstep
SUPERSTEP_WORK = 1 << 28  # for all the searches of a superstep
PARALLEL_SEARCHES = 256  # While this many searches are unfinished, a superstep has room for as many.

# A search's stack has these for each vertex of its path: the vertex's `number`, the place of the next link to
# read, and the least order that a link must have.
NUMBER, PLACE, FLOOR, FRAME = range(4)

Start = Vertex[None, None]


class Cycle(NamedTuple):
    vertices: Array[VertexId]


class Row(NamedTuple):
    cycles: int


def sort_links(links: Array[int]) -> None:
    """Shell's sort of pairs, in descending order of their first items."""
    gap = len(links) // 2
    while gap > 1:
        gap = max(gap * 5 // 11, 1)
        stride = 2 * gap
        for unsorted in range(stride, len(links), 2):
            order, target, place = links[unsorted], links[unsorted + 1], unsorted
            while place >= stride and links[place - stride] < order:
                links[place], links[place + 1] = links[place - stride], links[place - stride + 1]
                place -= stride
            links[place], links[place + 1] = order, target


def first_link_until(links: Array[int], deadline: int) -> int:
    """The place of the first link whose order is at most `deadline`."""
    first, end = 0, len(links) // 2
    while first < end:
        middle = (first + end) >> 1
        if links[2 * middle] > deadline:
            first = middle + 1
        else:
            end = middle
    return 2 * first


def mark(bitmap: Array[int], number: int) -> None:
    bitmap[number >> 5] |= 1 << (number & 31)


def is_marked(bitmap: Array[int], number: int) -> bool:
    return bool(bitmap[number >> 5] >> (number & 31) & 1)


def is_on_path(stack: Array[int], top: int, number: int) -> bool:
    frame = top
    while frame >= 0 and stack[frame + NUMBER] != number:
        frame -= FRAME
    return frame >= 0


@dataclass(frozen=True)
class Cycles(Timed, Algorithm):
    """Every short cycle, or every one whose edges are in time order, and how many pass through each vertex.

    Answers: How is the graph built?

    Cost: about the number of paths that are two edges shorter than `max_length`, and a row for each cycle
    """

    min_length: int = field(
        default=2, metadata={"ge": 1, "le": MAX_LENGTH, "description": "The fewest edges in a cycle"}
    )
    max_length: int = field(
        default=5, metadata={"ge": 1, "le": MAX_LENGTH, "description": "The most edges in a cycle"}
    )

    cycles = Table(Cycle)
    order_by = "-cycles"

    _rank = Property(int)  # lowest for the highest degree; its low bits are the vertex's `number`
    # A link is two items: an out-edge's order, which is its time or else its target's rank, and the `number`
    # of its target. The greatest order comes first.
    _links = Property[Array[int]](Array[int])
    _stack = Property[Array[int]](Array[int])  # of a search that was stopped
    _is_searching = Property(bool)

    # These go by `number`. The marks are bitmaps, so that they stay in the cache. An item holds 32 of them.
    one_before, two_before = Scratch(int), Scratch(int)
    closing_edges = Scratch(int)  # If a vertex is one before, the range of its edges among the in-edges.
    found_through, through = Tally(), Totals(int)  # the cycles by vertex, in one search and in all
    found, starts = Sum(int), Sum(int)
    first_edges = Sum(int)  # how many edges there are to search from, and then how many have been done

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_length > self.max_length:
            raise BadParameter(f"it cannot be less than min_length, which is {self.min_length}", "max_length")

    @step
    def rank_vertices(self, vertex: Start) -> None:
        degree = min(vertex.out_degree + vertex.in_degree, LOW_MASK >> 1)
        self._rank[vertex] = (-degree << LOW_BITS) + vertex.number

    @step
    def sort_edges(self, vertex: Start) -> None:
        """Loops are cycles by themselves, and are part of no other."""
        links, end, loops = np.empty(2 * vertex.out_degree, np.int64), 0, 0
        for edge in vertex.edges:
            is_usable, time = self.time_of(edge)
            if is_usable and edge.target == vertex.id:
                loops += 1
            elif is_usable and vertex.in_degree > 0:
                rank = self._rank[edge.target]
                links[end], links[end + 1] = rank if self.time is None else time, rank & LOW_MASK
                end += 2
        sort_links(links[:end])
        self._links[vertex] = links[:end]

        first_edges = (first_link_until(links[:end], self._rank[vertex]) if self.time is None else end) // 2
        if first_edges and self.max_length > 1:
            self._is_searching[vertex] = True
            self.starts.add(1)
            self.first_edges.add(first_edges)
        if loops and self.min_length == 1:
            links[0] = vertex.id
            for _ in range(loops):
                self.cycles.add(Cycle(links[:1]))
            self.through.add(vertex.id, loops)
            self.found.add(loops)

    def first_floor(self, vertex: Start) -> int:
        """The least order that the first edge of a cycle may have."""
        return self._rank[vertex] + 1 if self.time is None else EARLIEST

    @step
    def search(self, vertex: Start, window: Window, allowance: int) -> None:
        """Begins the vertex's search, or goes on with it."""
        saved = self._stack[vertex]
        stack = np.empty(FRAME * self.max_length, np.int64)
        stack[NUMBER], stack[PLACE], stack[FLOOR] = vertex.number, 0, self.first_floor(vertex)
        for place in range(len(saved)):
            stack[place] = saved[place]
        top, began_at = max(len(saved) - FRAME, 0), stack[PLACE]

        sources, times = self.mark_one_before(vertex)
        top = self.follow_paths(vertex, stack, top, sources, times, window, allowance + 4 * len(times))
        one_before = self.one_before.array()
        for source in sources:
            one_before[source >> 5] = 0

        for id, count in self.found_through:
            self.through.add(id, int(count))
        self.first_edges.add((stack[PLACE] - began_at) // 2)
        self.starts.add(int(top < 0))
        self._stack[vertex], self._is_searching[vertex] = stack[: top + FRAME], top >= 0

    def mark_one_before(self, vertex: Start) -> tuple[Array[int], Array[int]]:
        """Returns the marked vertices, and the orders of the in-edges, sorted in each vertex's range."""
        one_before, ranges = self.one_before.array(), self.closing_edges.array()
        floor = self.first_floor(vertex)
        both = np.empty(2 * vertex.in_degree, np.int64)
        sources, orders = both[: vertex.in_degree], both[vertex.in_degree :]
        count, first, end = 0, 0, 0
        for edge in vertex.in_edges:
            is_usable, time = self.time_of(edge)
            rank = self._rank[edge.source]
            source, order = rank & LOW_MASK, rank if self.time is None else time
            if is_usable and order >= floor and source != vertex.number:
                if count == 0 or sources[count - 1] != source:
                    sources[count], first = source, end
                    count += 1
                orders[end] = order
                end += 1
                mark(one_before, source)
                ranges[source] = first << LOW_BITS | end
        if end > count:
            for source in sources[:count]:
                shell_sort(orders[ranges[source] >> LOW_BITS : ranges[source] & LOW_MASK])
        return sources[:count], orders[:end]

    def mark_two_before(self, vertex: Start, sources: Array[int]) -> None:
        """Marks the vertices that are at most two edges before the start, whatever those edges' times."""
        two_before = self.two_before.array()
        for source in sources:
            mark(two_before, source)
            for earlier in vertex.edges_of(vertex.id_of(source), "in"):
                mark(two_before, int(earlier))

    def clear_two_before(self, vertex: Start, sources: Array[int]) -> None:
        two_before = self.two_before.array()
        for source in sources:
            two_before[source >> 5] = 0
            for earlier in vertex.edges_of(vertex.id_of(source), "in"):
                two_before[earlier >> 5] = 0

    def follow_paths(
        self,
        vertex: Start,
        stack: Array[int],
        top: int,
        sources: Array[int],
        orders: Array[int],
        window: Window,
        allowance: int,
    ) -> int:
        """`top` is where the stack's last frame begins. Returns the same, which is negative at the end."""
        one_before, two_before = self.one_before.array(), self.two_before.array()
        last_frame, is_timed = FRAME * (self.max_length - 2), self.time is not None
        # No edge of a cycle is later than the start's last in-edge, or than the first edge's window.
        deadline = last_closing = max(orders, default=EARLIEST) if is_timed else LATEST
        if top > 0:
            deadline = min(self.deadline(self._links[vertex][stack[PLACE] - 2], window), last_closing)
        work, work_before_marks, has_two_before = 0, LATEST, False
        if self.max_length > 3:
            marks = sum(len(vertex.edges_of(vertex.id_of(source), "in")) for source in sources)
            work_before_marks = marks // MARKS_PER_WORK
        if not len(sources):
            last_frame = 0  # No path can close, so none is followed.

        while top >= 0 and work < allowance:
            if work >= work_before_marks:
                self.mark_two_before(vertex, sources)
                work, work_before_marks, has_two_before = work + work_before_marks, LATEST, True
            links = self._links[vertex.id_of(stack[top + NUMBER])]
            place, floor = stack[top + PLACE], stack[top + FLOOR]
            if place == 0 and is_timed:
                place = first_link_until(links, deadline)
            began_at, end = place, len(links)
            if stack[top + PLACE] == 0 and top < last_frame - FRAME * has_two_before:
                work += self.fetch_next_links(vertex, links[place:], floor)
            # The links that cannot lead back to the start in the edges that are left are skipped.
            if top == last_frame:
                while place < end and links[place] >= floor and not is_marked(one_before, links[place + 1]):
                    place += 2
            elif top == last_frame - FRAME and has_two_before:
                while place < end and links[place] >= floor and not is_marked(two_before, links[place + 1]):
                    place += 2
            work += VISIT_WORK + (place - began_at) // 2
            if place == end or links[place] < floor:
                stack[top + PLACE] = place
                top -= FRAME
                continue

            order, there, stack[top + PLACE] = links[place], links[place + 1], place + 2
            if order == LATEST or is_on_path(stack, top, there):  # No edge is later than `LATEST`.
                continue
            if top == 0:
                deadline = min(self.deadline(order, window), last_closing)
            floor = order + 1 if is_timed else floor
            stack[top + FRAME + NUMBER], stack[top + FRAME + PLACE] = there, 0
            stack[top + FRAME + FLOOR] = floor
            if is_marked(one_before, there) and top // FRAME + 2 >= self.min_length:
                both = self.closing_edges.array()[there]
                closing = orders[both >> LOW_BITS : both & LOW_MASK]
                work += self.close(vertex, stack[: top + 2 * FRAME], closing, deadline)
            if top < last_frame:
                top += FRAME
        if has_two_before:
            self.clear_two_before(vertex, sources)
        return top

    def fetch_next_links(self, vertex: Start, links: Array[int], floor: int) -> int:
        """Counts the targets from which a path can go on, and so brings their links into the cache.

        The processor overlaps these reads, whereas the search itself would wait for one after another.
        """
        count, place = 0, 0
        while place < len(links) and links[place] >= floor:
            following = self._links[vertex.id_of(links[place + 1])]
            if len(following):
                count += int(following[0] >= floor) + int(following[len(following) // 4 * 2] >= floor)
            place += 2
        return count

    def close(self, vertex: Start, stack: Array[int], closing: Array[int], deadline: int) -> int:
        """Adds a cycle for each edge that can close the path. Returns the work that this took."""
        length, end = len(stack) // FRAME, len(closing)
        if deadline != LATEST:
            end = first_at_least(closing, deadline + 1)
        count = end - first_at_least(closing, stack[len(stack) - FRAME + FLOOR])
        if not vertex.directed:
            count = self.count_one_way(vertex, stack, count)
        if count <= 0:
            return VISIT_WORK

        ids, first, direction = np.empty(2 * length, np.int64), 0, 1
        for place in range(length):
            ids[place] = vertex.id_of(stack[FRAME * place + NUMBER])
            self.found_through.add(ids[place], float(count))
            if self.time is None and ids[place] < ids[first]:
                first = place
        is_reversible = self.time is None and not vertex.directed
        if is_reversible and ids[(first - 1) % length] < ids[(first + 1) % length]:
            direction = -1
        for place in range(length):
            ids[length + place] = ids[(first + direction * place) % length]
        for _ in range(count):
            self.cycles.add(Cycle(ids[length:]))
        self.found.add(count)
        return ROW_WORK * length * count

    def count_one_way(self, vertex: Start, stack: Array[int], count: int) -> int:
        """In an undirected graph, a cycle may be met in both directions, and only one of them counts."""
        second, last = stack[FRAME + NUMBER], stack[len(stack) - FRAME + NUMBER]
        if self.time is not None:  # Only two parallel edges are in time order from both their ends.
            return count if second != last or vertex.id < vertex.id_of(last) else 0
        if second != last:
            return count if second < last else 0
        # The way back is one of the parallel edges that come after the way out.
        end = first_link_until(self._links[vertex], self._rank[vertex.id_of(last)] - 1)
        return int(end - stack[PLACE]) // 2

    def run(self, job: AlgorithmJob) -> None:
        """Each round gives the unfinished searches a greater allowance, in as many supersteps as that takes.

        Most searches are short, and end in the first round.
        """
        job.run(self.rank_vertices)
        job.run(self.sort_edges)
        job.summary["cycles"], unfinished = self.found.value, self.starts.value
        done, total, allowance, window = 0, self.first_edges.value, FIRST_ALLOWANCE, self.window()
        while unfinished:
            # With an odd number, even ids that follow a pattern such as the powers of two are spread out.
            batches = unfinished * allowance // SUPERSTEP_WORK | 1
            for batch in range(batches):
                job.progress("searching", done, total, "edges")
                ids = np.arange(batch, job.num_vertices, batches)
                job.run(self.search, where=self._is_searching, start=ids, window=window, allowance=allowance)
                job.summary["cycles"] += self.found.value
                done, unfinished = done + self.first_edges.value, unfinished - self.starts.value
            share = SUPERSTEP_WORK // min(unfinished + 1, PARALLEL_SEARCHES)
            allowance = min(allowance * ALLOWANCE_GROWTH, share, MAX_ALLOWANCE)

    def output(self, vertex: Start) -> Row:
        return Row(self.through[vertex.id])
