"""Publishes a new graph, or the next version of one, with one rename and one record."""

from collections.abc import Sequence
from datetime import datetime

from pregel import storage
from pregel.errors import Conflict
from pregel.graph import key_types
from pregel.graph.draft import Draft
from pregel.graph.keys import KEYS, Keys
from pregel.graph.stored import StoredGraph, topology
from pregel.jobs.home import Home
from pregel.operations.models.base import name_in_use
from pregel.operations.results import rename_stale
from pregel.schema.records import Graph, Job, Origin, now
from pregel.storage import Location, owners

KEPT_STEPS, _NAMED_FILES = 50, 5


class NewVersion:
    """Its folders are this process's own until it is published, which is done inside a transaction."""

    def __init__(self, home: Home, job: str | None = None) -> None:
        """Given a job's id, the folders are that job's, and so outlive the process."""
        self._home, self._id = home, owners.new_id()
        self.private = home.jobs / job / "work" if job else home.claim() / self._id
        self._draft = self.private / owners.DRAFT

    def begin(self, on_one_machine: bool = False) -> None:
        """Scratch files go to the store, if there is one, unless all tasks will run `on_one_machine`."""
        if not self._draft.exists():  # If an earlier attempt took its draft away, its scratch files mislead.
            self.clear()
        if url := self._home.settings.storage:  # A wrong URL is found out before anything points to it.
            storage.locate(url, self._home.settings).exists()
        self.folder = owners.make(self._draft, f"graphs/{self._id}", self._home.settings)
        self.scratch = owners.scratch_in(self.private, self._home.settings, on_one_machine)

    def clear(self) -> None:
        owners.remove(self.private, self._home.settings)

    def publish_as(self, name: str, replace: bool, made_from: list[Origin]) -> Graph:
        refuse_taken_name(self._home, name, replace)
        return self._publish(name, made_from)

    def publish_after(
        self, name: str, base: StoredGraph, step: Origin, replace: bool = False
    ) -> tuple[Graph, list[str]]:
        """Publishes what was made from `base`, and loses nothing that other jobs have published since.

        With `replace`, our vertex columns may take the place of theirs. Also returns warnings.
        """
        ours, current = StoredGraph(self.folder), current_version(self._home, name, base.lineage)
        made_from = [*self._home.store.graph(name).made_from, step]
        if current.folder == base.folder:
            return self._publish(name, made_from), []
        we_changed_edges = _edges(ours) != _edges(base)
        if we_changed_edges and _edges(current) != _edges(base):
            raise Conflict(f"another job has changed the edges of {name!r} in the meantime: try again")
        main, other = (ours, current) if we_changed_edges else (current, ours)
        changed = {
            n: listed for n, listed in other.vertex_columns.items() if listed != base.vertex_columns.get(n)
        }
        for column, listed in changed.items():
            rival, earlier = main.vertex_columns.get(column), base.vertex_columns.get(column)
            is_new = rival and not (earlier and earlier.algorithm == rival.algorithm)
            if (
                rival
                and is_new
                and not (replace or (listed.is_result and listed.algorithm == rival.algorithm))
            ):
                raise Conflict(f"another job has added the column {column!r} to {name!r} in the meantime")
        if dropped := base.vertex_columns.keys() - other.vertex_columns.keys():
            raise Conflict(f"the column {min(dropped)!r} was dropped or renamed in the meantime: try again")
        merged = NewVersion(self._home)
        try:
            merged.begin()
            draft = Draft.after(main, merged.folder)
            draft.carry_vertex_columns(other, changed)
            has_grown = topology(main.checksums) != topology(base.checksums)
            warnings = rename_stale(draft, changed) if has_grown else []
            draft.seal()
            return merged._publish(name, made_from), warnings
        finally:
            merged.clear()

    def _publish(self, name: str, made_from: list[Origin]) -> Graph:
        storage.publish(self._draft, self._home.graphs / self._id)
        graph = self.record(name, self._home.graph(self._id))
        graph.made_from = made_from[-KEPT_STEPS:]
        self._home.store.put_graph(graph)
        return graph

    def record(self, name: str, stored: StoredGraph) -> Graph:
        keys = Keys(stored)
        return Graph(
            id=self._id,
            name=name,
            created=now(),
            vertices=stored.vertices,
            edges=stored.edges,
            directed=stored.directed,
            weighted=stored.weighted,
            multigraph=stored.repeats == "keep",
            vertex_columns={column: listed.type for column, listed in stored.vertex_columns.items()},
            edge_columns=stored.edge_columns,
            partitions=stored.partitions,
            report=stored.report,
            degrees=stored.facts["degrees"],
            key_type=key_types.description(keys.type) if keys.is_wide else None,
            base_url=keys.base_url,
            lineage=stored.lineage,
        )


def derived(home: Home, job: Job, step: Origin) -> list[Origin]:
    """The steps that made a new graph out of the job's."""
    source = home.store.find_graph(job.graph)
    earlier = source.made_from if source and source.lineage == job.lineage else []
    return [*earlier, step.model_copy(update={"graph": job.graph})]


def step_of(job: Job, files: Sequence[Location] = (), **more: str) -> Origin:
    """Long lists are left out, since the record of every later version repeats this."""
    given = {
        name: value for name, value in job.params.items() if value is not None and len(str(value)) < 1000
    }
    names = [file.name for file in files[:_NAMED_FILES]]
    return Origin(operation=job.algorithm, files=names, params=given | job.part | more)


def current_version(home: Home, name: str, lineage: str) -> StoredGraph:
    """The newest version of a graph, unless another graph has taken its name."""
    record = home.store.find_graph(name)
    current = home.graph(record.id) if record else None
    if current is None or current.lineage != lineage:
        raise Conflict(f"{name!r} has been replaced or deleted since the job was submitted")
    return current


def refuse_taken_name(home: Home, name: str, replace: bool, field: str = "name") -> None:
    if not replace and home.store.find_graph(name):
        raise name_in_use(name, field)


def _edges(graph: StoredGraph) -> tuple[dict[str, str], dict[str, str]]:
    """The edge columns, and the checksums of the keys and of the partitions, whose files are numbered."""
    files = {
        name: checksum for name, checksum in graph.checksums.items() if name == KEYS or name[0].isdigit()
    }
    return graph.edge_columns, files


def may_have_grown(graph: Graph, since: datetime) -> bool:
    """Whether there was an append after that time, or the record of steps does not reach back so far."""
    later = [step for step in graph.made_from if step.created > since]
    return len(later) == KEPT_STEPS or any(step.operation == "append" for step in later)
