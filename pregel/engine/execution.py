"""Runs one program over a worker's partitions: compiled if it can be, else as Python."""

from collections.abc import Mapping
from typing import Any

from pregel.compiler.kernel import compile_kernel
from pregel.compiler.memory import Cells
from pregel.engine import exchange
from pregel.engine.binding import Binding
from pregel.engine.edges import Edges, Focus, simple_undirected
from pregel.engine.protocol import Assignment
from pregel.engine.vertex import Share, Vertex, superstep
from pregel.errors import JobFailed
from pregel.graph.stored import StoredGraph
from pregel.program.code import blame
from pregel.program.fingerprint import fingerprint


class Execution:
    def __init__(self, assignment: Assignment) -> None:
        """Maps the partitions, and compiles the program or loads it from the cache."""
        self._code, self._scratch = assignment.code, assignment.scratch
        self._graph = graph = StoredGraph(assignment.graph)
        partitions = range(*assignment.cuts[assignment.worker : assignment.worker + 2])
        owned = range(graph.starts[partitions.start], graph.starts[partitions.stop])

        declaration = self._code.declaration
        self._focus = Focus(graph)
        self.binding = Binding(declaration, assignment.arguments, self._focus, len(partitions))
        self.share = Share(declaration, self.binding.struct, self._focus, owned, assignment.push_share)
        self.vertices = {partition: self._vertex(partition) for partition in partitions}
        exchange.wake_all(self.share)

        self.obstacle, self._kernel = self.binding.obstacle, None
        if self.obstacle is None:
            version = fingerprint(declaration), hash(self._code.pickled)
            self._kernel, self.obstacle = compile_kernel(superstep, self.vertices[partitions[0]], *version)
        if self.obstacle is not None:
            self._use_python()

    def sides(self) -> dict[str, Edges]:
        """By the names that checkpoints give them."""
        return {
            f"{partition}.{side}": edges
            for partition, vertex in self.vertices.items()
            for side, edges in (("out", vertex.edges), ("in", vertex.in_edges))
        }

    def begin(self, superstep: int, values: Mapping[str, bytes]) -> None:
        self._focus.superstep = superstep
        self.binding.begin(values)

    def sweep(self, everyone: bool) -> None:
        """Runs the superstep's loop over each partition, in order."""
        share = self.share
        if everyone != share.pulling:
            share.pulling = everyone
        share.listed, share.visited, share.awake = share.awake, 0, 0
        self._focus.partition = 0
        for vertex in self.vertices.values():
            try:
                self._kernel(vertex.__address__) if self._kernel else superstep(vertex)
            except (Exception, SystemExit) as error:
                raise self._failure(self._replayed(vertex) or error) from None

    def rows(self) -> Any:
        """The result's rows in slot order: words or, if `output` does not say what it returns, a list."""
        share, layout = self.share, self._code.declaration.row
        share.writing = True
        if layout is None:
            return self._untyped_rows()
        share.rows = Cells(layout, share.stop - share.start, share.start)
        self.sweep(everyone=True)
        return share.rows.words[: share.stop - share.start]

    def _vertex(self, partition: int) -> Vertex:
        graph, start = self._graph, self._graph.starts[partition]
        simple = self._code.declaration.cls.undirected
        if simple:
            out = into = simple_undirected(graph, partition, self._scratch)
        else:
            out, into = graph.adjacency(partition, "out"), graph.adjacency(partition, "in")
        sides = Edges(self._focus, start, out, outward=True), Edges(self._focus, start, into, outward=False)
        return Vertex(self._focus, self.share, *sides, directed=graph.directed and not simple)

    def _untyped_rows(self) -> list[Any]:
        self._use_python()
        rows = []
        for vertex in self.vertices.values():
            for slot in range(vertex.edges._start, vertex.edges._stop):
                self._focus.slot = slot
                try:
                    rows.append(self.binding.instance.output(vertex))
                except Exception as error:
                    raise self._failure(error) from None
        return rows

    def _use_python(self) -> None:
        self._kernel = None
        share = self.share
        vars(share)["program"] = vars(share.outbox)["program"] = self.binding.instance
        vars(share.messages)["_program"] = self.binding.instance

    def _replayed(self, vertex: Vertex) -> BaseException | None:
        """Compiled code raises without a line, so the vertex that raised runs once more, as Python."""
        if self._kernel is None:
            return None
        self._use_python()
        share, slot = self.share, self._focus.slot
        try:
            if share.writing:
                share.rows[slot] = share.row(share.program, vertex)
            else:
                share.messages._gather(vertex.edges, vertex.in_edges)
                share.values[slot] = share.before[0]
                share.program.compute(vertex, share.messages)
        except Exception as error:
            return error
        return None

    def _failure(self, error: BaseException) -> JobFailed:
        from pregel.graph.keys import Keys

        key = Keys(self._graph).key(self._focus.id_of_slot[self._focus.slot])
        when = "its output" if self.share.writing else f"superstep {self._focus.superstep}"
        return JobFailed(f"{self._code.name} failed in {when}, at vertex {key!r}: {blame(error)}")
