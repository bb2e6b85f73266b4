"""Where messages combine. In a program with a combiner, each vertex has a mailbox for one message.

Single and pushed messages are combined into it one by one, in the order of their sending, whichever worker
they come from. What the vertex then pulls is combined into the same message.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pregel.compiler.memory import CACHE_LINE_WORDS, Cells, Struct
from pregel.compiler.primitives import lowest_bit, prefetch
from pregel.engine.messaging.inbox import NOBODY, CombinedMessages

EMPTY, FULL, CHANGED = range(3)  # A mailbox that has changed is yet to be marked, or queued in a bucket.
OWN, STAGING = range(2)
MARK_BITS = 5  # A word of marks stands for 32 vertices.
HINT_BITS = 10


class Mailboxes(Struct):
    """Which mailboxes hold a message. The messages themselves are in two stores.

    `OWN` has those that the worker's vertices read. `STAGING` has one for every vertex of the graph. A
    partition that sends many messages has them combined there first, so that fewer have to wait and travel.
    """

    def __init__(self, chunk_starts: NDArray[np.int64], vertices: int, threads: int) -> None:
        super().__init__()
        self.chunk_starts, self.chunks, self.vertices = chunk_starts, len(chunk_starts) - 1, vertices
        self.target = OWN  # the store that is being filled
        self.full = np.zeros(2 * vertices, np.uint8)  # by store and slot
        # A thread lists the mailboxes that it changes from its share's first slot on, up to its end here.
        self.changed = np.zeros(vertices, np.uint32)
        self.ends = np.zeros(threads, np.int64)

        # A bit for each full mailbox lets a chunk find them in order. No two chunks share a word.
        words = (np.diff(chunk_starts) >> MARK_BITS) + 1
        self.first_words = np.append(0, words.cumsum())
        self.marks = np.zeros(words.sum(), np.uint32)
        self.counts = np.zeros(CACHE_LINE_WORDS * self.chunks, np.int64)  # of each chunk's marks
        self.lowest = np.zeros(CACHE_LINE_WORDS * self.chunks, np.int64)  # each chunk's first word with one
        blocks = np.arange((vertices >> HINT_BITS) + 1) << HINT_BITS
        self.hints = (chunk_starts.searchsorted(blocks, "right") - 1).clip(0)  # each block's first chunk

    def chunk_of(self, slot: int) -> int:
        chunk: int = self.hints[slot >> HINT_BITS]
        while self.chunk_starts[chunk + 1] <= slot:
            chunk += 1
        return chunk

    def mark(self, chunk: int, slot: int) -> None:
        place, at = slot - self.chunk_starts[chunk], CACHE_LINE_WORDS * chunk
        word = self.first_words[chunk] + (place >> MARK_BITS)
        self.marks[word] |= 1 << (place & 31)
        if self.counts[at] == 0 or word < self.lowest[at]:
            self.lowest[at] = word
        self.counts[at] += 1


class MailboxMessages(CombinedMessages):
    """Hands each vertex of a chunk what its mailbox holds, and empties that."""

    def _read_from(self, mailboxes: Mailboxes, cells: Cells) -> None:
        self._mailboxes, self._held = mailboxes, cells
        self._word = self._bits = self._left = 0  # where the reading of the chunk's marks stands
        self._taken = NOBODY  # the last vertex whose mailbox was emptied

    def _seek(self, slot: int) -> None:
        """Begins the chunk under the cursor."""
        mailboxes, at = self._mailboxes, CACHE_LINE_WORDS * self._cursor.chunk
        self._left, self._word, self._bits = mailboxes.counts[at], mailboxes.lowest[at] - 1, 0
        mailboxes.counts[at], self._taken = 0, NOBODY
        self._find_next()
        self._begin_pulling()

    def _rewind(self, slot: int) -> None:
        self._addressee, self._left = slot if self._taken == slot else NOBODY, 0

    def _find_next(self) -> None:
        if self._left == 0:
            self._addressee = NOBODY
            return
        mailboxes, chunk, word, bits = self._mailboxes, self._cursor.chunk, self._word, self._bits
        while bits == 0:
            word += 1
            bits = mailboxes.marks[word]
        mailboxes.marks[word] = 0
        place = (word - mailboxes.first_words[chunk] << MARK_BITS) + lowest_bit(bits)
        self._addressee = mailboxes.chunk_starts[chunk] + place
        self._word, self._bits, self._left = word, bits & bits - 1, self._left - 1
        prefetch(self._held, self._addressee)

    def _take_from_inbox(self, program: Any) -> None:
        slot = self._cursor.slot
        self._count = 0
        if self._holds_arrays:
            self._scratch.flip()
        if self._addressee == slot:
            self._cells[0], self._count, self._taken = self._held[slot], 1, slot
            self._mailboxes.full[slot] = EMPTY
            self._find_next()
