"""The vertex that a program is handed. Each thread has one, which follows the thread's cursor."""

import math
from typing import Any

from pregel.compiler.arrays import copy_to_heap
from pregel.compiler.memory import Struct
from pregel.compiler.primitives import IN, OUT, as_int, no_such_vertex, sides, wrapped_product
from pregel.engine.memory import MemoryBudget
from pregel.engine.messaging.outbox import Outbox
from pregel.engine.states import FINISHED, HALTED, REMOVED
from pregel.engine.topology.additions import Addition
from pregel.engine.topology.edges import IN_SIDE, OUT_SIDE, Cursor, Edges, FarEnds, InEdges
from pregel.engine.topology.neighborhoods import Neighborhoods
from pregel.engine.topology.partitions import Partitions
from pregel.engine.topology.removals import EVERY_EDGE
from pregel.program.declaration import Declaration
from pregel.program.features import Features
from pregel.program.values import Layout

METHOD_NOT_NAMED = (
    "a program that calls value_of, hash_of, random, edges_of, common_neighbors, add_edge or remove "
    "must name it in its own code"
)
NO_VALUE = "in an Algorithm a vertex has no value: keep its state in a Property"
NO_MESSAGES = "a step that sends needs the parameter messages, as in messages: Messages[float]"
MASK = (1 << 63) - 1  # Keeping to 63 bits gives the same numbers compiled and in plain Python.


class Vertex(Struct):
    """In an undirected graph, every message and removal uses the out side."""

    _uses_arrays: bool
    _gathers: bool
    _sends: bool
    _has_value: bool
    _removes: bool
    _reads_values: bool
    _reads_hashes: bool
    _reads_edges: bool
    _adds_edges: bool

    def __init__(
        self,
        thread: Any,
        declaration: Declaration,
        features: Features,
        partitions: Partitions,
        budget: MemoryBudget,
        far_ends: FarEnds | None,
    ) -> None:
        super().__init__(40)
        self._constants(
            _uses_arrays=declaration.uses_arrays,
            _gathers=features.gathers,
            _sends=declaration.takes_messages,
            _has_value=declaration.step is None,
            _removes=features.mutates or declaration.step is None,
            _reads_values=features.reads_values,
            _reads_hashes=features.reads_hashes,
            _reads_edges=features.reads_edges,
            _adds_edges=features.adds_edges,
        )
        cursor, state = thread.cursor, thread.state
        self._cursor: Cursor = cursor
        self._scratch = thread.scratch
        self._values, self._states = state.values, state.states
        self._out, self._in = Edges(cursor, far_ends), InEdges(cursor, far_ends)
        self._outbox, self._removals = thread.outbox, Outbox(Layout.of(int), budget)
        self._broadcaster = thread.broadcaster
        self._directed, self._keeps_loops = partitions.directed, partitions.view.keeps_loops
        self._sent = 0  # this thread's messages in this superstep
        self._seed = 0  # a hash of the program's seed and the step, for `random`
        self._random_calls = 0  # the computing vertex's calls of `random` in this superstep
        if features.reads_values:
            self._published = state.published
        if features.reads_hashes:
            self._key_hashes = partitions.key_hashes
        if features.reads_edges:
            known = state.every_side(), partitions.graph.starts, partitions.has_repeats, features.mutates
            self._neighborhoods = Neighborhoods(cursor, *known)
        if features.adds_edges:
            self._additions = Outbox(Layout.of(Addition), budget)

    def __setattr__(self, name: str, value: Any) -> None:
        if name[0] != "_" and name != "value":
            raise AttributeError(f"a vertex's {name} cannot be set: its state is its value")
        super().__setattr__(name, value)

    @property
    def id(self) -> int:
        return self._cursor.id_at(self._cursor.slot)

    @property
    def value(self) -> Any:
        if not self._has_value:
            raise TypeError(NO_VALUE)
        return self._values[self._cursor.slot]

    @value.setter
    def value(self, value: Any) -> None:
        if not self._has_value:
            raise TypeError(NO_VALUE)
        if self._uses_arrays:
            self._values[self._cursor.slot] = copy_to_heap(self._scratch, self._values, value)
        else:
            self._values[self._cursor.slot] = value

    @property
    def superstep(self) -> int:
        return self._cursor.superstep

    @property
    def num_vertices(self) -> int:
        return self._cursor.vertices

    @property
    def directed(self) -> bool:
        return self._directed

    @property
    def number(self) -> int:
        return self._cursor.slot

    @property
    def edges(self) -> Edges:
        return self._out

    @property
    def in_edges(self) -> Edges:
        return self._in

    @property
    def out_degree(self) -> int:
        return len(self._out)

    @property
    def in_degree(self) -> int:
        return len(self._in)

    @property
    def out_weight(self) -> float:
        return self._cursor.edges(OUT_SIDE).total_weight(self._cursor.slot)

    def has_edge(self, id: int, direction: str = "out") -> bool:
        wanted, other = self._sides(sides(direction)), as_int(id)
        if not 0 <= other < self._cursor.vertices:
            return False
        cursor, slot = self._cursor, self._cursor.slot_of_id[other]
        return (wanted & OUT > 0 and cursor.edges(0).reaches(cursor.slot, slot)) or (
            wanted & IN > 0 and cursor.edges(1).reaches(cursor.slot, slot)
        )

    def value_of(self, id: int) -> Any:
        if not self._has_value:
            raise TypeError(NO_VALUE)
        if not self._reads_values:
            raise TypeError(METHOD_NOT_NAMED)
        return self._published[self._slot_of(id, "value_of was given")]

    def hash_of(self, id: int) -> int:
        if not self._reads_hashes:
            raise TypeError(METHOD_NOT_NAMED)
        key_hash: int = self._key_hashes[self._slot_of(id, "hash_of was given")]
        return key_hash

    def random(self) -> float:
        if not self._reads_hashes:
            raise TypeError(METHOD_NOT_NAMED)
        self._random_calls += 1
        bits = _mixed(self._seed ^ self._key_hashes[self._cursor.slot])
        bits = _mixed(_mixed(bits ^ self._cursor.superstep) ^ self._random_calls)
        return (bits >> 10) / 2**53

    def edges_of(self, id: int, direction: str = "out") -> Any:
        if not self._reads_edges:
            raise TypeError(METHOD_NOT_NAMED)
        return self._neighborhoods.of(self._slot_of(id, "edges_of was given"), self._one_side(direction))

    def weights_of(self, id: int, direction: str = "out") -> Any:
        if not self._reads_edges:
            raise TypeError(METHOD_NOT_NAMED)
        return self._neighborhoods.weights_of(
            self._slot_of(id, "weights_of was given"), self._one_side(direction)
        )

    def id_of(self, number: int) -> int:
        cursor, slot = self._cursor, as_int(number)
        if not 0 <= slot < cursor.vertices:
            raise IndexError("id_of takes one of the numbers that edges_of gives")
        return cursor.id_at(slot)

    def common_neighbors(self, id: int, direction: str = "out", theirs: str = "out") -> int:
        if not self._reads_edges:
            raise TypeError(METHOD_NOT_NAMED)
        other = self._slot_of(id, "common_neighbors was given")
        return self._neighborhoods.common(self._sides(sides(direction)), other, self._sides(sides(theirs)))

    def send(self, id: int, message: Any) -> None:
        if self._gathers:
            raise TypeError("a gather-apply-scatter program sends no messages: use gather and scatter")
        if not self._sends:
            raise TypeError(NO_MESSAGES)
        outbox, slot = self._outbox, self._slot_of(id, "a message was sent to")
        if self._uses_arrays:
            outbox.append(slot, copy_to_heap(outbox.heap, outbox.rows, message))
        else:
            outbox.append(slot, message)
        self._sent += 1

    def send_to_neighbors(self, message: Any, direction: str = "out") -> None:
        if self._gathers:
            raise TypeError("a gather-apply-scatter program sends no messages: use gather and scatter")
        if not self._sends:
            raise TypeError(NO_MESSAGES)
        self._broadcast(message, sides(direction))

    def vote_to_halt(self) -> None:
        self._advance_state(HALTED)

    def finish(self) -> None:
        self._advance_state(FINISHED)

    def remove(self) -> None:
        if not self._removes:
            raise TypeError(METHOD_NOT_NAMED)
        self._advance_state(REMOVED)
        slot = self._cursor.slot
        for side in range(1 + self._directed):
            edges = self._cursor.edges(side)
            self._removals.append(slot, 2 * EVERY_EDGE + side)
            first, end = edges.span(slot)
            for edge in range(first, end):
                # A neighbour that is known to be removed removes all its edges itself.
                if edges.holds(edge) and self._states[edges.neighbors[edge]] != REMOVED:
                    self._removals.append(edges.neighbors[edge], 2 * slot + self._far_side(side))

    def remove_edge(self, id: int) -> None:
        if not self._removes:
            raise TypeError(METHOD_NOT_NAMED)
        if self.has_edge(id):
            slot, other = self._cursor.slot, self._cursor.slot_of_id[as_int(id)]
            self._removals.append(slot, 2 * other + OUT_SIDE)
            self._removals.append(other, 2 * slot + self._far_side(OUT_SIDE))

    def add_edge(self, id: int, weight: float = 1.0) -> None:
        if not self._adds_edges:
            raise TypeError(METHOD_NOT_NAMED)
        if not -math.inf < weight < math.inf:
            raise ValueError("an edge's weight must be a finite number")
        slot, other = self._cursor.slot, self._slot_of(id, "an edge was added to")
        if slot != other or self._keeps_loops:
            self._additions.append(slot, (2 * other + OUT_SIDE, weight, slot))
            self._additions.append(other, (2 * slot + self._far_side(OUT_SIDE), weight, slot))

    def _broadcast(self, message: Any, directions: int) -> None:
        wanted = self._sides(directions)
        if wanted & OUT:
            self._broadcast_along(OUT_SIDE, message)
        if wanted & IN:
            self._broadcast_along(IN_SIDE, message)

    def _broadcast_along(self, side: int, message: Any) -> None:
        # In this order, LLVM looks the vertex's edges up once for both lines.
        self._sent += self._cursor.edges(side).degree(self._cursor.slot)
        self._broadcaster.send(side, message)

    def _slot_of(self, id: int, action: str) -> int:
        other = as_int(id)
        if not 0 <= other < self._cursor.vertices:
            no_such_vertex(action, other)
        return self._cursor.slot_of_id[other]

    def _one_side(self, direction: str) -> int:
        if sides(direction) == OUT | IN:
            raise ValueError('the direction of edges_of and weights_of must be "out" or "in"')
        return sides(direction) - 1

    def _sides(self, wanted: int) -> int:
        return wanted if self._directed else OUT

    def _far_side(self, side: int) -> int:
        """The side on which the vertex at an edge's other end lists it."""
        return 1 - side if self._directed else OUT_SIDE

    def _advance_state(self, state: int) -> None:
        if self._states[self._cursor.slot] < state:
            self._states[self._cursor.slot] = state


def _mixed(bits: int) -> int:
    """The finaliser of SplitMix64 (Steele, Lea and Flood, 2014), cut to 63 bits."""
    bits = wrapped_product(bits ^ bits >> 30, 0x3F58476D1CE4E5B9) & MASK
    bits = wrapped_product(bits ^ bits >> 27, 0x14D049BB133111EB) & MASK
    return bits ^ bits >> 31
