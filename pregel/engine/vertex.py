"""The vertex that a program is handed, and the loop that moves it over a partition.

This is the code that runs for every vertex: compiled together with the program, or else as it stands.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from pregel.compiler.memory import Cells, Struct
from pregel.compiler.primitives import IN, OUT, no_such_vertex, sides, whole
from pregel.engine.edges import Edges, Focus
from pregel.engine.kernels import AWAKE, EVERY_EDGE, FINISHED, HALTED, REMOVED
from pregel.engine.mail import CombinedMessages, CombiningOutbox, Lane, Messages, Outbox
from pregel.program.declaration import Declaration
from pregel.program.values import Layout


class Share(Struct):
    """All that changes in a worker's share of the graph. Its partitions have this in common."""

    def __init__(
        self, declaration: Declaration, program: Any, focus: Focus, owned: range, push_share: float
    ) -> None:
        super().__init__()
        vertices, message = focus.vertices, declaration.message
        self.program = program
        self.push_share = push_share
        self.start, self.stop, self.vertices = owned.start, owned.stop, vertices
        self.values = Cells(declaration.value, len(owned), owned.start)  # by slot
        self.states = np.zeros(vertices, np.uint8)  # by slot
        self.before = Cells(declaration.value, 1)  # with which to replay a vertex that raised

        self.agenda = np.zeros(len(owned), np.uint32)  # the slots that are awake, rising
        self.awake = 0
        self.pulling = False  # if so, every vertex is visited
        self.listed = self.visited = 0  # places in the agenda, as it was when the superstep began
        self.active = self.sent = 0

        self.forward, self.backward = Lane(message, vertices, owned), Lane(message, vertices, owned)
        self.out_cuts, self.in_cuts = Outbox(Layout.of(int)), Outbox(Layout.of(int))
        if declaration.combines:
            self.outbox: Outbox = CombiningOutbox(message, program, vertices)
            self.messages: Messages = CombinedMessages(message, focus, self.forward, self.backward, program)
        else:
            self.outbox = Outbox(message)
            self.messages = Messages(message, focus, self.forward, self.backward)

        self.writing = False
        self.rows = Cells(declaration.row or declaration.value, 1)  # by slot, once they are written
        custom = declaration.row is not None and hasattr(declaration.cls, "output")
        self.row: Callable[[Any, Any], Any] = (
            (lambda program, vertex: program.output(vertex)) if custom else (lambda _, vertex: vertex.value)
        )


class Vertex(Struct):
    """One for each partition. In an undirected graph, everything goes by the out side."""

    def __init__(self, focus: Focus, share: Share, edges: Edges, in_edges: Edges, directed: bool) -> None:
        super().__init__()
        self._focus, self._share = focus, share
        self._out, self._in = edges, in_edges
        self._directed = directed

    def __setattr__(self, name: str, value: Any) -> None:
        if name[0] != "_" and name != "value":
            raise AttributeError(f"a vertex's {name} cannot be set: its state is its value")
        super().__setattr__(name, value)

    @property
    def id(self) -> int:
        return self._focus.id_of_slot[self._focus.slot]

    @property
    def value(self) -> Any:
        return self._share.values[self._focus.slot]

    @value.setter
    def value(self, value: Any) -> None:
        self._share.values[self._focus.slot] = value

    @property
    def superstep(self) -> int:
        return self._focus.superstep

    @property
    def num_vertices(self) -> int:
        return self._focus.vertices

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
        if not 0 <= other < self._focus.vertices:
            return False
        slot = self._focus.slot_of_id[other]
        return (wanted & OUT > 0 and self._out._reaches(slot)) or (
            wanted & IN > 0 and self._in._reaches(slot)
        )

    def send(self, id: int, message: Any) -> None:
        target = whole(id)
        if not 0 <= target < self._focus.vertices:
            no_such_vertex(target)
        self._share.outbox.post(self._focus.slot_of_id[target], message)
        self._share.sent += 1

    def send_to_neighbors(self, message: Any, direction: str = "out") -> None:
        wanted, share = self._sides(sides(direction)), self._share
        if wanted & OUT:
            share.forward.say(self._out, share.outbox, message)
            share.sent += len(self._out)
        if wanted & IN:
            share.backward.say(self._in, share.outbox, message)
            share.sent += len(self._in)

    def vote_to_halt(self) -> None:
        self._become(HALTED)

    def finish(self) -> None:
        self._become(FINISHED)

    def remove(self) -> None:
        share, slot = self._share, self._focus.slot
        self._become(REMOVED)
        self._detach(self._out, share.out_cuts, share.in_cuts if self._directed else share.out_cuts, slot)
        if self._directed:
            self._detach(self._in, share.in_cuts, share.out_cuts, slot)

    def remove_edge(self, id: int) -> None:
        if self.has_edge(id):
            share, slot, other = self._share, self._focus.slot, self._focus.slot_of_id[whole(id)]
            share.out_cuts.append(slot, other)
            (share.in_cuts if self._directed else share.out_cuts).append(other, slot)

    def _sides(self, wanted: int) -> int:
        return wanted if self._directed else OUT

    def _become(self, state: int) -> None:
        states, slot = self._share.states, self._focus.slot
        states[slot] = max(states[slot], state)

    def _detach(self, edges: Edges, near: Outbox, far: Outbox, slot: int) -> None:
        near.append(slot, EVERY_EDGE)
        first, end = edges._span()
        for edge in range(first, end):
            if edges._holds(edge):
                far.append(edges._neighbors[edge], slot)


def superstep(vertex: Vertex) -> None:
    """Computes one partition, or at the end of the job writes its rows."""
    share, focus = vertex._share, vertex._focus
    states, messages = share.states, share.messages
    share.outbox.first = share.outbox.count
    first, end = vertex._out._start, vertex._out._stop
    if not share.pulling:
        first = share.visited
        while share.visited < share.listed and share.agenda[share.visited] < end:
            share.visited += 1
        end = share.visited
    for place in range(first, end):
        slot = focus.slot = place if share.pulling else share.agenda[place]
        if share.writing:
            share.rows[slot] = share.row(share.program, vertex)
        elif states[slot] < FINISHED:
            share.before[0] = share.values[slot]
            messages._gather(vertex._out, vertex._in)
            if messages._count or states[slot] == AWAKE:
                states[slot] = AWAKE
                share.program.compute(vertex, messages)
                messages._discard()
                share.active += 1
                if states[slot] == AWAKE:
                    share.agenda[share.awake] = slot  # at or behind `place`, so already read
                    share.awake += 1
    share.forward.close(vertex._out, share.outbox, share.push_share)
    share.backward.close(vertex._in, share.outbox, share.push_share)
    focus.partition += 1
