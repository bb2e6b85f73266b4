"""The two kinds of job: a program's run, and an ingest."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from time import monotonic

from pregel import storage
from pregel.engine import coordinator
from pregel.engine.plan import Plan
from pregel.errors import BadInput, Conflict
from pregel.graph.keys import Keys
from pregel.graph.stored import StoredGraph
from pregel.ingest import ingest
from pregel.ingest.options import IngestOptions
from pregel.jobs import imports
from pregel.jobs.home import Home, new_id
from pregel.jobs.run import Run
from pregel.records import Graph, now
from pregel.settings import Settings


@dataclass
class ProgramWork:
    plan: Plan
    settings: Settings
    inline_workers: coordinator.InlineWorkers

    def perform(self, run: Run) -> None:
        job = run.job
        outcome = coordinator.run(self.plan, self.settings, run, run.connection or self.inline_workers)
        job.supersteps, job.converged, job.summary = outcome.supersteps, outcome.converged, outcome.summary
        job.timings.startup += outcome.startup
        job.timings.compute, job.timings.write = outcome.compute, outcome.write
        if not job.converged:
            capped = job.supersteps == self.plan.max_supersteps
            cause = "it reached max_supersteps" if capped else "it gave up"
            run.warn(f"{job.algorithm} did not converge: {cause} after {job.supersteps} supersteps")

    def commit(self, run: Run) -> None:
        """The engine has published the result, and the job's status is what makes it public."""

    def clear(self) -> None:
        """The checkpoints stay for as long as the job can resume."""


class IngestWork:
    def __init__(
        self,
        source: list[Path],
        options: IngestOptions,
        replace: bool,
        uploads: Path,
        import_dir: Path | None,
        home: Home,
        settings: Settings,
    ) -> None:
        self._source = source
        self._options = options
        self._replace = replace
        self._uploads = uploads
        self._import_dir = import_dir
        self._home = home
        self._settings = settings
        self._id = new_id()
        self._folder = home.claim() / self._id
        self._draft, self._scratch = self._folder / "draft", self._folder / "scratch"

    def perform(self, run: Run) -> None:
        refuse_taken_name(self._home, run.job.graph, self._replace)
        self._draft.mkdir(parents=True)
        self._scratch.mkdir()
        began = monotonic()
        self._check_import_dir()
        try:
            ingest(self._source, self._options, self._draft, self._scratch, self._settings, run)
        except BadInput as error:
            raise without_upload_folders(error, self._source, self._uploads) from error
        finally:
            self._check_import_dir()  # This also runs after an error, whose text may quote the file.
        run.job.timings.compute = monotonic() - began
        stored = StoredGraph(self._draft)
        self._graph = Graph(
            id=self._id,
            name=run.job.graph,
            created=now(),
            vertices=stored.vertices,
            edges=stored.edges,
            directed=stored.directed,
            weighted=stored.weighted,
            partitions=stored.partitions,
            report=stored.report,
            degrees=stored.facts["degrees"],
            base_url=Keys(stored).base_url,
        )
        shutil.rmtree(self._scratch, ignore_errors=True)

    def commit(self, run: Run) -> None:
        graph = self._graph
        refuse_taken_name(self._home, graph.name, self._replace)
        storage.publish(self._draft, self._home.graphs / graph.id)
        self._home.store.put_graph(graph)
        run.job.graph_id, run.job.summary = graph.id, graph.model_dump(mode="json")
        run.job.warnings = list(graph.report.get("warnings", []))

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _check_import_dir(self) -> None:
        """Checks again that the input is inside `import_dir`: a link may have replaced a file since."""
        if self._import_dir:
            for path in self._source:
                imports.inside(self._import_dir, path)


def refuse_taken_name(home: Home, name: str, replace: bool) -> None:
    if not replace and home.store.find_graph(name):
        raise Conflict(f"a graph is already named {name!r}: choose another --name, or pass --replace")


def without_upload_folders(error: BadInput, source: list[Path], uploads: Path) -> BadInput:
    """Whoever uploaded a file knows it by its name, not by where we keep it."""
    message = str(error)
    for path in source:
        if path.is_relative_to(uploads):
            message = message.replace(f"{path.parent}/", "")
    return type(error)(message)
