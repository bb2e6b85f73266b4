"""Publishes a new graph, or the next version of one, with one rename and one record."""

from collections.abc import Sequence

from pregel import storage
from pregel.errors import Conflict, name_in_use
from pregel.graph.draft import Draft
from pregel.graph.keys import KEYS, Keys
from pregel.graph.stored import StoredGraph
from pregel.jobs.home import Home
from pregel.records import Graph, Job, Origin, now
from pregel.storage import Location, owners

KEPT_STEPS, _NAMED_FILES = 50, 5


class NewVersion:
    """Its folders are this process's own until it is published, which is done inside a transaction."""

    def __init__(self, home: Home, job: str | None = None) -> None:
        """Given a job's id, the folders are that job's, and so outlive the process."""
        self._home, self._id = home, owners.new_id()
        self.private = home.jobs / job / "work" if job else home.claim() / self._id
        self._draft = self.private / owners.DRAFT

    def begin(self) -> None:
        if not self._draft.exists():  # If an earlier attempt took its draft away, its scratch files mislead.
            self.clear()
        if url := self._home.settings.storage:  # A wrong URL is found out before anything points to it.
            storage.locate(url, self._home.settings).exists()
        self.folder = owners.make(self._draft, f"graphs/{self._id}", self._home.settings)
        self.scratch = owners.scratch_in(self.private, self._home.settings)

    def clear(self) -> None:
        owners.remove(self.private, self._home.settings)

    def publish_as(self, name: str, replace: bool, made_from: list[Origin]) -> Graph:
        refuse_taken_name(self._home, name, replace)
        return self._publish(name, made_from)

    def publish_after(self, name: str, base: StoredGraph, step: Origin) -> tuple[Graph, list[str]]:
        """Publishes what was made from `base`, and loses nothing that other jobs have published since.

        Also returns the names of the results that were computed on other edges than the graph now has.
        """
        ours, current = StoredGraph(self.folder), current_version(self._home, name, base.lineage)
        made_from = [*self._home.store.graph(name).made_from, step]
        if current.folder == base.folder:
            return self._publish(name, made_from), []
        we_appended, they_appended = (_topology(graph) != _topology(base) for graph in (ours, current))
        if we_appended and they_appended:
            raise Conflict(f"another job has appended to {name!r} in the meantime: append again")
        main, other = (ours, current) if we_appended else (current, ours)
        changed = {n: own for n, own in other.vertex_columns.items() if own != base.vertex_columns.get(n)}
        for column, own in changed.items():
            rival = main.vertex_columns.get(column)
            if rival and column not in base.vertex_columns and not (rival.is_result and own.is_result):
                raise Conflict(f"another job has added the column {column!r} to {name!r} in the meantime")
        stale = [
            column for column, own in changed.items() if own.is_result and (we_appended or they_appended)
        ]
        merged = NewVersion(self._home)
        try:
            merged.begin()
            draft = Draft.after(main, merged.folder)
            draft.carry_vertex_columns(other, changed)
            draft.seal()
            return merged._publish(name, made_from), stale
        finally:
            merged.clear()

    def _publish(self, name: str, made_from: list[Origin]) -> Graph:
        storage.publish(self._draft, self._home.graphs / self._id)
        graph = self.record(name, self._home.graph(self._id))
        graph.made_from = made_from[-KEPT_STEPS:]
        self._home.store.put_graph(graph)
        return graph

    def record(self, name: str, stored: StoredGraph) -> Graph:
        return Graph(
            id=self._id,
            name=name,
            created=now(),
            vertices=stored.vertices,
            edges=stored.edges,
            directed=stored.directed,
            weighted=stored.weighted,
            multigraph=stored.repeats == "keep",
            vertex_columns={column: own.type for column, own in stored.vertex_columns.items()},
            edge_columns=stored.edge_columns,
            partitions=stored.partitions,
            report=stored.report,
            degrees=stored.facts["degrees"],
            base_url=Keys(stored).base_url,
            lineage=stored.lineage,
        )


def derived(home: Home, job: Job, step: Origin) -> list[Origin]:
    """The steps that made a new graph out of the job's."""
    source = home.store.find_graph(job.graph)
    earlier = source.made_from if source and source.lineage == job.lineage else []
    return [*earlier, step.model_copy(update={"graph": job.graph})]


def step_of(job: Job, files: Sequence[Location] = (), **more: str) -> Origin:
    """Long lists are left out, since the record of every later version repeats this."""
    given = {name: own for name, own in job.params.items() if own is not None and len(str(own)) < 1000}
    names = [file.name for file in files[:_NAMED_FILES]]
    return Origin(operation=job.algorithm, files=names, params=given | more)


def current_version(home: Home, name: str, lineage: str) -> StoredGraph:
    """The newest version of a graph, unless another graph has taken its name."""
    record = home.store.find_graph(name)
    current = home.graph(record.id) if record else None
    if current is None or current.lineage != lineage:
        raise Conflict(f"{name!r} has been replaced or deleted since the job was submitted")
    return current


def refuse_taken_name(home: Home, name: str, replace: bool, option: str = "--name") -> None:
    if not replace and home.store.find_graph(name):
        raise name_in_use(name, option)


def _topology(graph: StoredGraph) -> dict[str, str]:
    """The checksums of the keys and of every partition's files, whose names begin with its number."""
    return {name: checksum for name, checksum in graph.checksums.items() if name == KEYS or name[0].isdigit()}
