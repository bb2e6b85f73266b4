"""Messages on their way out and in, as the compiled superstep sees them."""

from typing import Any

import numpy as np

from pregel.compiler.memory import Callback, Cells, Collection, Struct
from pregel.compiler.primitives import like, prefetch
from pregel.engine.edges import Edges, Focus
from pregel.program.values import Layout

AHEAD = 160  # edges between a prefetch and the read that it serves


class Outbox(Struct):
    """Messages to single vertices, in the order in which they were sent."""

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.count = 0
        self.first = 0  # where the partition that is computing began
        self.capacity = 1024
        self.targets = np.zeros(self.capacity, np.uint32)
        self.rows = Cells(layout, self.capacity)
        self.grow = Callback(self._grow)

    def post(self, slot: int, message: Any) -> None:
        self.append(slot, message)

    def append(self, slot: int, message: Any) -> None:
        if self.count == self.capacity:
            self.grow()
            if self.count == self.capacity:
                raise MemoryError("this superstep's messages do not fit in memory")
        self.targets[self.count] = slot
        self.rows[self.count] = message
        self.count += 1

    def _grow(self) -> None:
        targets, rows = np.zeros(2 * self.capacity, np.uint32), Cells(self.rows.layout, 2 * self.capacity)
        targets[: self.count] = self.targets
        rows.words[: self.count] = self.rows.words
        self.targets, self.rows, self.capacity = targets, rows, len(targets)


class CombiningOutbox(Outbox):
    """Keeps one message for each target and sending partition, so the bits do not depend on the workers."""

    def __init__(self, layout: Layout, program: Any, vertices: int) -> None:
        super().__init__(layout)
        self.program = program
        self.places = np.zeros(vertices, np.uint32)  # never cleared: an entry counts if `targets` agrees

    def post(self, slot: int, message: Any) -> None:
        place = self.first + self.places[slot]
        if place < self.count and self.targets[place] == slot:
            self.rows[place] = self.program.combine(self.rows[place], like(self.rows, message))
        else:
            self.places[slot] = self.count - self.first
            self.append(slot, message)


class Lane(Struct):
    """Broadcasts in one direction: one message for each sender (by slot), and a bit that says it is there."""

    def __init__(self, layout: Layout, vertices: int, owned: range) -> None:
        super().__init__()
        self.said = Cells(layout, len(owned), owned.start)
        self.heard = Cells(layout, 1)  # grows to span the graph if anything is ever heard
        self.said_bits = np.zeros(vertices // 8 + 1, np.uint8)
        self.heard_bits = np.zeros(vertices // 8 + 1, np.uint8)
        self.senders = np.zeros(len(owned), np.uint32)  # of the partition that is computing
        self.count = 0
        self.reach = 0  # their edges
        self.covered = 0  # the edges of all senders that were left to be pulled
        self.live = False  # whether anything was heard
        self.everyone = False  # whether it came along every edge

    def say(self, edges: Edges, outbox: Outbox, message: Any) -> None:
        slot = edges._focus.slot
        first, end = edges._span()
        if self.count and self.senders[self.count - 1] == slot:
            self.push(edges, outbox, slot, like(self.said, message))
        elif first < end:
            self.said[slot] = message
            self.senders[self.count] = slot
            self.count += 1
            self.reach += end - first

    def close(self, edges: Edges, outbox: Outbox, push_share: float) -> None:
        """Ends a partition's superstep. Few senders push; many leave their messages to be pulled."""
        if self.reach <= push_share * edges._size:
            for index in range(self.count):
                self.push(edges, outbox, self.senders[index], self.said[self.senders[index]])
        else:
            self.covered += self.reach
            for index in range(self.count):
                slot = self.senders[index]
                self.said_bits[slot >> 3] |= 1 << (slot & 7)
        self.count = self.reach = 0

    def push(self, edges: Edges, outbox: Outbox, slot: int, message: Any) -> None:
        edge, end = edges._span_of(slot)
        while edge < end:
            if edges._holds(edge):
                outbox.post(edges._neighbors[edge], message)
            edge += 1

    def pull(self, edges: Edges, into: Cells, count: int) -> int:
        """Appends what came along these edges. One cut at the last barrier still carries its message."""
        first, end = edges._span()
        heard, bits, neighbors, last = self.heard, self.heard_bits, edges._neighbors, edges._size - 1
        mutated, stamps, now = edges._mutated, edges._stamps, edges._focus.superstep
        checking = mutated or not self.everyone
        for edge in range(first, end):
            prefetch(heard, neighbors[min(edge + AHEAD, last)])
            sender = neighbors[edge]
            into[count] = heard[sender]
            if not checking:
                count += 1
            elif not mutated or stamps[edge] == 0 or stamps[edge] == now:
                count += bits[sender >> 3] >> (sender & 7) & 1
        return count

    def fold(self, edges: Edges, into: Cells, count: int, program: Any) -> int:
        """Like `pull`, when `count` is 0 or 1 and every edge carries a message, but combines as it goes."""
        first, end = edges._span()
        if first == end:
            return count
        heard, neighbors, last = self.heard, edges._neighbors, edges._size - 1
        prefetch(heard, neighbors[min(first + AHEAD, last)])
        total = into[0] if count else heard[neighbors[first]]
        for edge in range(first + 1 - count, end):
            prefetch(heard, neighbors[min(edge + AHEAD, last)])
            total = like(into, program.combine(total, heard[neighbors[edge]]))
        into[0] = total
        return 1


class Items(Collection):
    """The first `_count` of some cells."""

    def __init__(self, layout: Layout, size: int) -> None:
        super().__init__()
        self._cells = Cells(layout, size)
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def __bool__(self) -> bool:
        return self._count > 0

    def __getitem__(self, index: int) -> Any:
        if not -self._count <= index < self._count:
            raise IndexError("index out of range")
        return self._cells[index + self._count * (index < 0)]

    def _span(self) -> tuple[int, int]:
        return 0, self._count

    def _item(self, position: int) -> Any:
        return self._cells[position]


class Messages(Items):
    """What the vertex in focus received. They are gathered just before it computes, into one reused array."""

    def __init__(self, layout: Layout, focus: Focus, forward: Lane, backward: Lane) -> None:
        super().__init__(layout, 1)
        self._focus = focus
        self._forward, self._backward = forward, backward
        self._mail = Cells(layout, 1)  # messages to single vertices, grouped by target
        self._mailed = False
        self._counts = np.zeros(0, np.uint32)  # by slot, as is `_ends`, from the first mail on
        self._ends = np.zeros(0, np.int64)

    def _gather(self, out_edges: Edges, in_edges: Edges) -> None:
        slot, count = self._focus.slot, 0
        if self._mailed and self._counts[slot]:
            count = self._counts[slot]
            for index in range(count):
                self._cells[index] = self._mail[self._ends[slot] - count + index]
            count = self._reduced(count)
        if self._forward.live:
            count = self._pulled(self._forward, in_edges, count)
        if self._backward.live:
            count = self._pulled(self._backward, out_edges, count)
        self._count = count

    def _discard(self) -> None:
        """Until this is called, a vertex that raised can gather its messages again."""
        if self._mailed:
            self._counts[self._focus.slot] = 0

    def _pulled(self, lane: Lane, edges: Edges, count: int) -> int:
        return lane.pull(edges, self._cells, count)

    def _reduced(self, count: int) -> int:
        return count


class CombinedMessages(Messages):
    def __init__(self, layout: Layout, focus: Focus, forward: Lane, backward: Lane, program: Any) -> None:
        super().__init__(layout, focus, forward, backward)
        self._program = program

    def _pulled(self, lane: Lane, edges: Edges, count: int) -> int:
        """Either way the messages are combined from left to right, and so to the same bits."""
        if lane.everyone and not edges._mutated:
            return lane.fold(edges, self._cells, count, self._program)
        return self._reduced(lane.pull(edges, self._cells, count))

    def _reduced(self, count: int) -> int:
        cells = self._cells
        total = cells[0]
        for index in range(1, count):
            total = like(cells, self._program.combine(total, cells[index]))
        cells[0] = total
        return min(count, 1)
