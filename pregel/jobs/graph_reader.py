"""Reads a home's graphs by name, while jobs may be publishing new versions of them."""

from collections.abc import Callable

import pyarrow as pa

from pregel.errors import Conflict, DamagedData
from pregel.graph.stored import StoredGraph
from pregel.jobs.home import Home
from pregel.jobs.job_reader import JobReader
from pregel.operations.models import Groups, Rows
from pregel.operations.neighbors import neighbors
from pregel.operations.tables import Selection
from pregel.program.model import Direction
from pregel.schema.records import Graph, Key, Neighbor, Page, T


class GraphReader:
    """With the id of an `expected` version, every other version is refused."""

    def __init__(self, home: Home, jobs: JobReader, expected: str | None = None) -> None:
        self._home, self._jobs, self.expected = home, jobs, expected

    def page(self, offset: int, limit: int) -> Page[Graph]:
        self._jobs.refresh()  # This also clears what dead processes have left.
        return self._home.store.graphs(offset, limit)

    def get(self, name: str | None) -> Graph:
        graph = self._home.store.graph(name)
        if self.expected not in (None, graph.id):
            raise Conflict(f"{graph.name!r} has been changed or replaced since you saw it: look at it again")
        return graph

    def table(self, name: str | None, request: Rows) -> pa.RecordBatchReader:
        return self.read(name, lambda graph: Selection(graph, request)).reader()

    def groups(self, name: str, request: Groups) -> pa.Table:
        return self.read(name, lambda graph: request.perform(graph, self._home.local_scratch))

    def neighbors(
        self, name: str, vertex: Key, direction: Direction, offset: int, limit: int
    ) -> Page[Neighbor]:
        return self.read(name, lambda graph: neighbors(graph, vertex, direction, offset, limit))

    def read(self, name: str | None, question: Callable[[StoredGraph], T]) -> T:
        return self.on_newest_version(lambda: question(self._home.graph(self.get(name).id)))

    def on_newest_version(self, action: Callable[[], T]) -> T:
        """Tries again if a job published another version of a graph, and deleted the old, meanwhile."""
        while True:
            versions = self._home.store.graph_ids()
            try:
                return action()
            except (DamagedData, Conflict, FileNotFoundError):
                if self._home.store.graph_ids() == versions:
                    raise
