"""Combines a message from every edge into the mailboxes, by sweeping a few blocks of tiles at a time."""

from typing import Any

import numpy as np

from pregel.compiler.arrays import copy_to_heap
from pregel.compiler.memory import Cells, Struct
from pregel.compiler.primitives import prefetch
from pregel.engine.messaging.functions import EdgeFunction
from pregel.engine.messaging.mailboxes import MailboxWriter
from pregel.engine.states import FINISHED
from pregel.engine.tasks import Tasks
from pregel.engine.topology.edges import LINE, OUT_SIDE, Cursor, Edge
from pregel.engine.topology.tiles import MAX_GROUP_BLOCKS, SENDERS_AHEAD, TILE_BITS, TILE_MASK, Tiles, Tiling

STREAM_AHEAD = 512  # edges between the prefetch of a line and its use


class Sweep(Struct):
    """A sum starts from the identity, which for floats is -0.0, so no edge tests for an empty mailbox."""

    has_edge_function: bool
    adds: bool
    skips_finished: bool

    def __init__(
        self,
        tasks: Tasks,
        cursor: Cursor,
        writer: MailboxWriter,
        edge_function: EdgeFunction | None,
        sent: Cells,
        may_finish: bool,
    ) -> None:
        super().__init__(16)
        kind = writer.mailboxes.cells.layout.kind
        adds = writer.is_pure and writer.combiner.builtin == "add" and kind is not bool
        self._constants(has_edge_function=edge_function is not None, adds=adds)
        self._constants(skips_finished=may_finish and (self.has_edge_function or not writer.is_pure))
        self.tasks, self.cursor, self.writer = tasks, cursor, writer
        self.next_tiles = np.zeros(MAX_GROUP_BLOCKS, np.int64)  # for each block of the group
        self.zero = -0.0 if kind is float else 0
        if edge_function is not None:
            self.edge_function = edge_function
        self.prepare(OUT_SIDE, sent, Tiling([Tiles(np.zeros(1, np.int64))]))

    def prepare(self, side: int, sent: Cells, tiling: Tiling) -> None:
        """`side` is the one on which the senders list the edges."""
        self.side, self.sent, self.tiling = side, sent, tiling

    def run(self) -> None:
        while True:
            item = self.tasks.take()
            if item >= self.tasks.end:
                return
            self.sweep_group(self.tiling.group_starts[item], self.tiling.group_starts[item + 1])

    def sweep_group(self, first: int, end: int) -> None:
        """The blocks take turns, a tile each, so that they all read one range of senders before the next."""
        for at in range(first, end):
            self.next_tiles[at - first] = self.begin_block(self.tiles_of(at), self.tiling.blocks[at])
        senders, is_unfinished = 0, True
        while is_unfinished:
            is_unfinished = False
            for at in range(first, end):
                tiles, block, tile = self.tiles_of(at), self.tiling.blocks[at], self.next_tiles[at - first]
                if tile == tiles.first_tiles[block + 1]:
                    continue
                is_unfinished = True
                if tiles.first_senders[tile] == senders:
                    self.next_tiles[at - first] = tile + 1
                    if self.has_edge_function and tiles.weighted:
                        self.sweep_tile(tiles, tile, tiles.block_starts[block], True)
                    else:
                        self.sweep_tile(tiles, tile, tiles.block_starts[block], False)
            senders += 1 << TILE_BITS
        for at in range(first, end):
            self.end_block(self.tiles_of(at), self.tiling.blocks[at])

    def tiles_of(self, at: int) -> Tiles:
        """The tiles that hold this block. It also moves the cursor to their partition."""
        self.cursor.partition = self.tiling.partitions[at]
        return self.tiling.tiles[self.cursor.partition]

    def begin_block(self, tiles: Tiles, block: int) -> int:
        """Prepares the block's mailboxes, and returns its first tile."""
        mailboxes = self.writer.mailboxes
        if self.adds:
            for slot in range(tiles.block_starts[block], tiles.block_starts[block + 1]):
                if not mailboxes.full[slot]:
                    mailboxes.cells[slot] = self.zero
        tile: int = tiles.first_tiles[block]
        return tile

    def end_block(self, tiles: Tiles, block: int) -> None:
        mailboxes = self.writer.mailboxes
        low, high = tiles.block_starts[block], tiles.block_starts[block + 1]
        for slot in range(low, high):
            is_open = mailboxes.states[slot] < FINISHED
            if self.adds and (not self.skips_finished or is_open):
                mailboxes.full[slot] |= self.gets_a_message(slot)
            mailboxes.arrivals.marks[slot] |= mailboxes.full[slot] & is_open
        mailboxes.arrivals.add_range(low, high)

    def sweep_tile(self, tiles: Tiles, tile: int, low: int, weighted: bool) -> None:
        """Takes whole cache lines of edges, and fetches later lines and later senders' messages early."""
        first, end, first_sender = tiles.starts[tile], tiles.starts[tile + 1], tiles.first_senders[tile]
        rest = end - (end - first & LINE - 1)
        for line in range(first, rest, LINE):
            prefetch(tiles.pairs, line + STREAM_AHEAD)
            prefetch(self.sent, first_sender + (tiles.pairs[line + SENDERS_AHEAD] >> TILE_BITS))
            if weighted:
                prefetch(tiles.weights, line + STREAM_AHEAD)
                prefetch(tiles.weights, line + STREAM_AHEAD + LINE // 2)
            for step in range(LINE):
                weight = tiles.weights[line + step] if weighted else 1.0
                self.cross(first_sender, low, tiles.pairs[line + step], weight)
        for step in range(end - first & LINE - 1):
            weight = tiles.weights[rest + step] if weighted else 1.0
            self.cross(first_sender, low, tiles.pairs[rest + step], weight)

    def cross(self, first_sender: int, low: int, pair: int, weight: float) -> None:
        """Combines what one edge delivers into its receiver's mailbox."""
        cursor, slot, sender = self.cursor, low + (pair & TILE_MASK), first_sender + (pair >> TILE_BITS)
        if self.skips_finished and self.writer.mailboxes.states[slot] >= FINISHED:
            return
        if self.has_edge_function:
            here, there = cursor.id_of_slot[slot], cursor.id_of_slot[sender]
            source, target = (there, here) if self.side == OUT_SIDE else (here, there)
            edge = Edge(source, target, weight)
            message = self.edge_function.function(self.edge_function.program, self.sent[sender], edge)
            if message is not None:
                self.add(slot, copy_to_heap(self.writer.scratch, self.writer.mailboxes.cells, message))
        else:
            self.add(slot, self.sent[sender])

    def add(self, slot: int, message: Any) -> None:
        if self.adds:
            self.writer.mailboxes.cells[slot] += message
        else:
            self.writer.combine(slot, message)

    def gets_a_message(self, slot: int) -> bool:
        """Unless the edge function can give None, LLVM reduces this to whether the vertex has an edge."""
        edges, self.cursor.slot = self.cursor.edges(1 - self.side), slot
        first, end = edges.span(slot)
        if self.has_edge_function:
            for edge in range(first, end):
                message = self.edge_function.apply(self.sent[edges.neighbors[edge]], 1 - self.side, edge)
                if message is not None:
                    return True
            return False
        return first < end
