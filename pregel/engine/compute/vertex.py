"""The vertex that a program is handed. Each thread has one, which stands for whichever vertex it computes."""

from typing import Any

from pregel.compiler.memory import Struct
from pregel.compiler.primitives import IN, OUT, no_such_vertex, sides, whole
from pregel.engine.compute.state import WorkerState
from pregel.engine.messaging.broadcasts import Broadcaster
from pregel.engine.messaging.outbox import Outbox
from pregel.engine.states import FINISHED, HALTED, REMOVED
from pregel.engine.topology.edges import OUT_SIDE, ColumnEdges, Cursor, Edges, InColumnEdges, InEdges
from pregel.engine.topology.removals import EVERY_EDGE


class Vertex(Struct):
    """In an undirected graph, every message and removal goes by the out side."""

    def __init__(
        self,
        cursor: Cursor,
        state: WorkerState,
        outbox: Outbox,
        removals: Outbox,
        broadcasters: tuple[Broadcaster, Broadcaster],
        directed: bool,
        edge_columns: bool,
    ) -> None:
        super().__init__()
        self._cursor = cursor
        self._values, self._states = state.values, state.states
        self._out = ColumnEdges(cursor) if edge_columns else Edges(cursor)
        self._in = InColumnEdges(cursor) if edge_columns else InEdges(cursor)
        self._outbox, self._removals = outbox, removals
        self._forward, self._backward = broadcasters
        self._directed = directed
        self._sent = 0  # by this thread in this superstep

    def __setattr__(self, name: str, value: Any) -> None:
        if name[0] != "_" and name != "value":
            raise AttributeError(f"a vertex's {name} cannot be set: its state is its value")
        super().__setattr__(name, value)

    @property
    def id(self) -> int:
        return self._cursor.id_of_slot[self._cursor.slot]

    @property
    def value(self) -> Any:
        return self._values[self._cursor.slot]

    @value.setter
    def value(self, value: Any) -> None:
        self._values[self._cursor.slot] = value

    @property
    def superstep(self) -> int:
        return self._cursor.superstep

    @property
    def num_vertices(self) -> int:
        return self._cursor.vertices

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

    def has_edge(self, id: int, direction: str = "out") -> bool:
        wanted, other = self._sides(sides(direction)), whole(id)
        if not 0 <= other < self._cursor.vertices:
            return False
        slot = self._cursor.slot_of_id[other]
        return (wanted & OUT > 0 and self._out._reaches(slot)) or (
            wanted & IN > 0 and self._in._reaches(slot)
        )

    def send(self, id: int, message: Any) -> None:
        target = whole(id)
        if not 0 <= target < self._cursor.vertices:
            no_such_vertex(target)
        self._outbox.append(self._cursor.slot_of_id[target], message)
        self._sent += 1

    def send_to_neighbors(self, message: Any, direction: str = "out") -> None:
        wanted = self._sides(sides(direction))
        if wanted & OUT:
            self._forward.send(message)
            self._sent += len(self._out)
        if wanted & IN:
            self._backward.send(message)
            self._sent += len(self._in)

    def vote_to_halt(self) -> None:
        self._become(HALTED)

    def finish(self) -> None:
        self._become(FINISHED)

    def remove(self) -> None:
        self._become(REMOVED)
        slot = self._cursor.slot
        for side in range(1 + self._directed):
            edges = self._cursor.edges(side)
            self._removals.append(slot, 2 * EVERY_EDGE + side)
            first, end = edges.span(slot)
            for edge in range(first, end):
                # A neighbour that is known to be removed takes all its edges away itself.
                if edges.holds(edge) and self._states[edges.neighbors[edge]] != REMOVED:
                    self._removals.append(edges.neighbors[edge], 2 * slot + self._far_side(side))

    def remove_edge(self, id: int) -> None:
        if self.has_edge(id):
            slot, other = self._cursor.slot, self._cursor.slot_of_id[whole(id)]
            self._removals.append(slot, 2 * other + OUT_SIDE)
            self._removals.append(other, 2 * slot + self._far_side(OUT_SIDE))

    def _sides(self, wanted: int) -> int:
        return wanted if self._directed else OUT

    def _far_side(self, side: int) -> int:
        """The side on which the vertex at an edge's other end lists it."""
        return 1 - side if self._directed else OUT_SIDE

    def _become(self, state: int) -> None:
        if self._states[self._cursor.slot] < state:
            self._states[self._cursor.slot] = state
