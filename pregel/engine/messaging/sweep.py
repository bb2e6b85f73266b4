"""Combines a dense superstep's broadcasts by sweeping over tiles, for one block of receivers at a time."""

from typing import Any

import numpy as np

from pregel.compiler.arrays import kept
from pregel.compiler.heap import ScratchHeap
from pregel.compiler.memory import Cells, Struct, Table
from pregel.compiler.primitives import prefetch, same_bits
from pregel.engine.messaging.broadcasts import BroadcastBuffer
from pregel.engine.messaging.edge_functions import EdgeFunction
from pregel.engine.topology.edges import OUT_SIDE, SIDES, Cursor, Edge
from pregel.engine.topology.tiles import SENDERS_AHEAD, TILE_BITS, TILE_MASK, Blocks, Tiles
from pregel.program.features import Features

LINE = 16  # edges in a cache line
STREAM_AHEAD = 512  # edges between the prefetch of a line and its use

_NONE = np.zeros(0, np.int64)


class SideTiles(Struct):
    """`Tiles` as compiled code sees them."""

    def __init__(self) -> None:
        super().__init__(8)
        self.hold(Tiles(np.zeros(0, np.uint32), np.zeros(0), _NONE, _NONE, _NONE))

    def hold(self, tiles: Tiles) -> None:
        self.pairs, self.weights, self.starts, self.first_senders, self.first_tiles = tiles
        self.weighted = int(len(tiles.weights) > 0)


class Tiling(Struct):
    """What a worker's threads share in order to sweep. `sides` goes by the senders' side."""

    def __init__(self) -> None:
        super().__init__(8)
        self.is_used = 0  # in this superstep
        self.sides = Table([SideTiles() for _ in SIDES])
        self.hold(Blocks(_NONE, _NONE, _NONE))

    def hold(self, blocks: Blocks) -> None:
        self.block_starts, self.first_blocks, self.run_ends = blocks


class Sweep(Struct):
    """One thread's totals for the block that it is computing.

    A sum of floats starts at -0.0, which adding leaves no trace of. Any other total is flagged once it has
    its first message.
    """

    has_edge_function: bool
    adds_floats: bool

    def __init__(
        self,
        features: Features,
        cursor: Cursor,
        tiling: Tiling,
        buffers: Table[BroadcastBuffer],
        edge_function: EdgeFunction | None,
        scratch: ScratchHeap,
    ) -> None:
        super().__init__()
        adds_floats = features.combiner == "add" and features.message.kind is float
        self._constants(has_edge_function=edge_function is not None, adds_floats=adds_floats)
        self.cursor, self.tiling, self.buffers, self.scratch = cursor, tiling, buffers, scratch
        if edge_function is not None:
            self.edge_function = edge_function
        self.totals, self.flags = Cells(features.message, 1), np.zeros(0, np.uint8)
        self.first = self.end = 0  # the slots of the block that was swept last

    def reserve(self) -> None:
        if not len(self.flags):
            self.totals = Cells(self.totals.layout, 1 << TILE_BITS)
            self.flags = np.zeros(1 << TILE_BITS, np.uint8)
        self.first = self.end = 0

    def has_total(self, first_side: int, end_side: int, program: Any) -> bool:
        """Whether the vertex under the cursor is known to have a message. A block's first has it swept."""
        slot = self.cursor.slot
        if not self.first <= slot < self.end:
            self.sweep_block(first_side, end_side, program)
            self.cursor.slot = slot
        if self.adds_floats:
            return not same_bits(self.totals[slot - self.first], -0.0)
        return bool(self.flags[slot - self.first] != 0)

    def sweep_block(self, first_side: int, end_side: int, program: Any) -> None:
        tiling, block = self.tiling, self.tiling.first_blocks[self.cursor.chunk]
        while tiling.block_starts[block + 1] <= self.cursor.slot:
            block += 1
        self.first, self.end = tiling.block_starts[block], tiling.block_starts[block + 1]
        for place in range(self.end - self.first):
            if self.adds_floats:
                self.totals[place] = -0.0
            else:
                self.flags[place] = 0
        for side in range(first_side, end_side):
            tiles = tiling.sides[side]
            for tile in range(tiles.first_tiles[block], tiles.first_tiles[block + 1]):
                first, end, first_sender = (
                    tiles.starts[tile],
                    tiles.starts[tile + 1],
                    tiles.first_senders[tile],
                )
                rest = end - (end - first) % LINE
                if self.has_edge_function and tiles.weighted:
                    self.sweep_lines(side, first_sender, first, rest, True, program)
                else:
                    self.sweep_lines(side, first_sender, first, rest, False, program)
                for edge in range(rest, end):
                    weight = tiles.weights[edge] if tiles.weighted else 1.0
                    self.cross(side, first_sender, tiles.pairs[edge], weight, program)

    def sweep_lines(
        self, side: int, first_sender: int, first: int, end: int, weighted: bool, program: Any
    ) -> None:
        """Takes whole cache lines of edges, and fetches later lines and later senders' messages early."""
        tiles, sent = self.tiling.sides[side], self.buffers[side].incoming
        for line in range(first, end, LINE):
            prefetch(tiles.pairs, line + STREAM_AHEAD)
            prefetch(sent, first_sender + (tiles.pairs[line + SENDERS_AHEAD] >> TILE_BITS))
            if weighted:
                prefetch(tiles.weights, line + STREAM_AHEAD)
                prefetch(tiles.weights, line + STREAM_AHEAD + LINE // 2)
            for step in range(LINE):
                weight = tiles.weights[line + step] if weighted else 1.0
                self.cross(side, first_sender, tiles.pairs[line + step], weight, program)

    def cross(self, side: int, first_sender: int, pair: int, weight: float, program: Any) -> None:
        """Adds what one edge delivers to its receiver's total."""
        cursor, place, sender = self.cursor, pair & TILE_MASK, first_sender + (pair >> TILE_BITS)
        sent = self.buffers[side].incoming[sender]
        cursor.slot = self.first + place  # If the program raises, this vertex is replayed by a pull.
        if self.has_edge_function:
            here, there = cursor.id_of_slot[self.first + place], cursor.id_of_slot[sender]
            source, target = (there, here) if side == OUT_SIDE else (here, there)
            message = self.edge_function.function(
                self.edge_function.program, sent, Edge(source, target, weight)
            )
            if message is not None:
                self.add(place, kept(self.scratch, self.totals, message), program)
        else:
            self.add(place, sent, program)

    def add(self, place: int, message: Any, program: Any) -> None:
        if self.adds_floats:
            self.totals[place] += message
        elif self.flags[place]:
            self.totals[place] = program.combine(self.totals[place], message)
        else:
            self.totals[place], self.flags[place] = message, 1
