"""Where messages combine. In a program with a combiner, each vertex has a mailbox for one message.

Single messages enter it first, then pushed ones, and then those that are pulled or swept. Each kind comes in
the order of its senders, whichever thread or worker they are on. A vertex computes from its mailbox alone.
"""

from typing import Any

import numpy as np

from pregel.compiler.arrays import copy_to_heap
from pregel.compiler.heap import ScratchHeap
from pregel.compiler.memory import Cells, Struct
from pregel.compiler.primitives import prefetch, same_bits
from pregel.engine.arrays import Store
from pregel.engine.frontier import VertexSet
from pregel.engine.messaging.functions import CombineFunction
from pregel.engine.messaging.inbox import Items
from pregel.engine.states import FINISHED
from pregel.program import VertexId

NO_SLOT = -1
EMPTY, FULL, READ = range(3)  # Only a running combiner's mailbox keeps a message that has been read.


class Mailboxes(Struct):
    """All of a worker's mailboxes. Each thread fills its own range of them, so it needs no atomics."""

    store: Store
    keeps_messages: bool
    prioritized: bool
    running: bool

    def __init__(
        self,
        store: Store,
        arrivals: VertexSet,
        states: Any,
        keeps_messages: bool,
        prioritized: bool = False,
        running: bool = False,
    ) -> None:
        """A vertex whose mailbox changes is added to `arrivals`. Messages that only wake are not kept."""
        super().__init__(8)
        vars(self).update(
            store=store, keeps_messages=keeps_messages, prioritized=prioritized, running=running
        )
        self.cells, self.arrivals, self.states = store.cells, arrivals, states
        self.full = np.zeros(len(states), np.uint8)

    def slot_range(self, index: int, count: int) -> tuple[int, int]:
        """The first slot and the end of one of several ranges, each with about as many edges."""
        starts, chunks = self.arrivals.chunk_starts, self.arrivals.chunk_count
        return starts[chunks * index // count], starts[chunks * (index + 1) // count]


class MailboxWriter(Struct):
    """Combines messages into the mailboxes, for one thread."""

    is_pure: bool
    is_wide: bool  # whether a message often lies in two cache lines
    holds_ints: bool
    holds_arrays: bool
    keeps_messages: bool
    wakes_on_change: bool  # whether only a message that changes the mailbox wakes its vertex
    ignores_when_full: bool  # whether a full mailbox needs no more messages

    def __init__(self, mailboxes: Mailboxes, combiner: CombineFunction, scratch: ScratchHeap) -> None:
        super().__init__(8)
        layout = mailboxes.cells.layout
        holds_arrays = bool(layout.arrays)
        self._constants(is_pure=combiner.is_pure, holds_arrays=holds_arrays, is_wide=layout.width > 2)
        self._constants(keeps_messages=mailboxes.keeps_messages, holds_ints=layout.kind in (int, VertexId))
        persists = mailboxes.prioritized or mailboxes.running
        self._constants(wakes_on_change=persists and mailboxes.keeps_messages and not holds_arrays)
        self._constants(ignores_when_full=combiner.builtin == "first" and not persists)
        self.mailboxes, self.combiner, self.scratch = mailboxes, combiner, scratch
        self.rows = mailboxes.store.writer()
        self.combining = NO_SLOT  # the vertex to blame if the program's `combine` raises

    def wants(self, slot: int) -> bool:
        """Whether a message to this vertex could change anything."""
        is_open: bool = self.mailboxes.states[slot] < FINISHED
        if self.ignores_when_full:
            is_open &= self.mailboxes.full[slot] == EMPTY
        return is_open

    def prefetch(self, slot: int) -> None:
        prefetch(self.mailboxes.cells, slot)
        if self.is_wide:
            prefetch(self.mailboxes.cells, slot + 1)
        prefetch(self.mailboxes.full, slot)

    def append(self, slot: int, message: Any) -> None:
        """A finished vertex never reads its mailbox, so a pure combiner fills it and saves the branch."""
        is_open = self.mailboxes.states[slot] < FINISHED
        if self.wakes_on_change:
            if is_open:
                self.change(slot, message)
        elif self.is_pure or is_open:
            self.combine(slot, message)
            self.mailboxes.arrivals.add(slot, is_open)

    def append_wanted(self, slot: int, message: Any) -> None:
        """Like `append`, for a vertex that is known not to have finished."""
        if self.wakes_on_change:
            self.change(slot, message)
        else:
            self.combine(slot, message)
            self.mailboxes.arrivals.insert(slot)

    def change(self, slot: int, message: Any) -> None:
        """Writes nothing if the message leaves the mailbox as it was."""
        mailboxes, cells = self.mailboxes, self.mailboxes.cells
        if mailboxes.full[slot] == EMPTY:
            cells[slot] = message
        else:
            self.combining = slot
            combined = copy_to_heap(self.scratch, cells, self.combiner.apply(cells[slot], message))
            self.combining = NO_SLOT
            if same_bits(cells[slot], combined):
                return
            cells[slot] = combined
        mailboxes.full[slot] = FULL
        mailboxes.arrivals.insert(slot)

    def combine(self, slot: int, message: Any) -> None:
        cells, full = self.mailboxes.cells, self.mailboxes.full
        if not self.keeps_messages:
            pass
        elif self.is_pure and self.holds_ints:
            # Whether a mailbox is full cannot be predicted, so a mask chooses, where LLVM would branch.
            combined = self.combiner.apply(cells[slot], message)
            cells[slot] = message ^ (combined ^ message) & -full[slot]
        elif self.is_pure:
            combined = self.combiner.apply(cells[slot], message)
            cells[slot] = combined if full[slot] else message
        elif full[slot]:
            self.combining = slot
            self.rows.overwrite(
                slot, copy_to_heap(self.scratch, cells, self.combiner.apply(cells[slot], message))
            )
            self.combining = NO_SLOT
        else:
            self.rows.overwrite(slot, message)
        full[slot] = FULL
        if self.holds_arrays:
            self.scratch.flip()

    def replace(self, slot: int, message: Any) -> None:
        """Overwrites the mailbox. The caller has already combined any old message into this one."""
        if self.keeps_messages:
            self.rows.overwrite(slot, message)
        self.mailboxes.full[slot] = FULL
        self.mailboxes.arrivals.insert(slot)


class MailboxReader(Items):
    """What the computing vertex is handed as its messages: one, or none."""

    _keeps_messages: bool
    _running: bool

    def __init__(self, mailboxes: Mailboxes) -> None:
        super().__init__(Cells.private(mailboxes.cells.layout))
        self._constants(_keeps_messages=mailboxes.keeps_messages, _running=mailboxes.running)
        self._mailboxes = mailboxes

    def _span(self) -> tuple[int, int]:
        return 0, self._count & 1  # This tells LLVM that a loop over the messages runs once at most.

    def _take(self, slot: int) -> None:
        full = self._mailboxes.full
        self._count = full[slot] & FULL
        full[slot] = READ if self._running and full[slot] != EMPTY else EMPTY
        if self._keeps_messages:
            self._cells[0] = self._mailboxes.cells[slot]
