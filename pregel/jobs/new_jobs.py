"""Checks each kind of request, and makes the job that will answer it.

Ingest is imported where it is first needed, so that looking at records and results does not load numba.
"""

from pathlib import Path
from typing import Any

from pregel import storage
from pregel.engine.plan import parameter_file
from pregel.errors import BadParameter
from pregel.jobs import parts
from pregel.jobs.graph_reader import GraphReader
from pregel.jobs.home import Home
from pregel.jobs.inputs import UPLOADS, Inputs
from pregel.jobs.intake import NewJob
from pregel.jobs.job_reader import JobReader
from pregel.jobs.match_work import query_of
from pregel.jobs.planning import Planner
from pregel.jobs.run_checks import check_run
from pregel.mapreduce.shuffle import write_buckets
from pregel.operations import models
from pregel.process import garbage_collection
from pregel.program.code import Code
from pregel.schema.mentions import Interface
from pregel.schema.options import checked
from pregel.schema.records import INGEST, MATCH, Graph, Job, now
from pregel.storage import Location, owners
from pregel.storage.owners import new_id

CODE = "code"


class NewJobs:
    def __init__(self, home: Home, jobs: JobReader, planner: Planner, served: bool) -> None:
        self._home, self._jobs, self._planner, self._served = home, jobs, planner, served
        self._settings = home.settings

    def graph(
        self, request: models.GraphOperation, inputs: Inputs, name: str | None, graphs: GraphReader
    ) -> NewJob:
        """An ingest, or an operation on the graph of that name."""
        with garbage_collection.importing():
            from pregel.ingest.folders import default_name
            from pregel.jobs import graph_work

        source = None if isinstance(request, models.Ingest) else graphs.get(name)
        stored: dict[str, Any] = {"served": self._served}
        if self._served:
            import_dir = self._settings.import_dir
            inputs = inputs.imported(storage.locate(import_dir, self._settings) if import_dir else None)
            stored["max_unpack_ratio"] = self._settings.max_unpack_ratio
        version = self._home.graph(source.id) if source else None
        with inputs.reading():
            request.check(
                models.Sources(version, inputs.edges, inputs.vertices, stored.get("max_unpack_ratio"))
            )
        if isinstance(request, models.Ingest):
            name = request.name or request.wiki or default_name(inputs.edges)
            request = checked(models.Ingest, request.model_dump() | {"name": name})
            stored["replace"] = request.replace
            if graphs.expected:  # This raises if the graph to replace is not the one that was seen.
                graphs.get(request.name)
        graph_work.check_name(self._home, request)
        job = Job(
            id=new_id(),
            algorithm=request.verb,
            graph=source.name if source else str(request.destination.name),
            graph_id=source.id if source else None,
            lineage=version.lineage if version else None,
            operation=source is not None,
            params=request.model_dump(exclude=None if source else {"name", "replace"}, exclude_none=True),
            created=now(),
        )
        folder = self._home.jobs / job.id
        stored |= inputs.moved_to(folder / UPLOADS).to_stored()

        def fill_folder() -> None:
            if inputs.staged:
                folder.mkdir()
                storage.publish(inputs.staged, folder / UPLOADS)
                for inner in filter(Path.is_dir, [self._home.jobs, *folder.rglob("*")]):
                    storage.fsync(inner)

        return NewJob(job, stored, *self._planner.graph(job, stored, inputs.size()), fill_folder)

    def run(self, request: models.Run, code: Code, interface: Interface, graphs: GraphReader) -> NewJob:
        if code.name == INGEST:
            raise BadParameter(f"{INGEST!r} is the name of the jobs that make graphs: rename the program")
        if interface == "python":
            request.refuse_shared_names(code.declaration.parameters)
        graph = graphs.get(request.graph)
        job, part, columns = check_run(request, code, graph, self._home, self._jobs.vertex_rows)
        stored = request.model_dump(exclude={"algorithm", "graph", "params", "compiled", *parts.OPTIONS})
        if in_caller := isinstance(request, models.ClientRun) and not request.compiled:
            stored["compiled"] = job.compiled = False
        files = self._future_files(job)

        def fill_folder() -> None:
            self._make_folder(job)
            code.save(self._home.jobs / job.id / CODE)
            for name, cells in columns.items():
                write_buckets(file := parameter_file(files, name), [cells])
                storage.sync(file)

        work, demand = self._planner.program(job, stored, code, files, part)
        return NewJob(job, stored, work, demand._replace(in_caller=in_caller), fill_folder)

    def match(self, request: models.Match, graph: Graph) -> NewJob:
        from pregel.engine.patterns import conditions  # Only a match should wait for the parser to load.

        version = self._home.graph(graph.id)
        job = Job(
            id=new_id(),
            algorithm=MATCH,
            graph=graph.name,
            graph_id=graph.id,
            lineage=version.lineage,
            pattern=request.pattern,
            params=request.model_dump(include={"where", "limit", "count"}) | {"select": request.columns},
            created=now(),
        )
        conditions.check(query_of(job), version)
        stored = request.model_dump(include={"workers", "threads", "checkpoint_seconds"})
        work, demand = self._planner.match(job, stored, self._future_files(job))
        return NewJob(job, stored, work, demand, lambda: self._make_folder(job))

    def _future_files(self, job: Job) -> Location:
        """Where the job's checkpoints and result will be, once it has a folder."""
        return owners.future_contents(self._home.jobs / job.id, f"jobs/{job.id}", self._settings)

    def _make_folder(self, job: Job) -> None:
        owners.make(self._home.jobs / job.id, f"jobs/{job.id}", self._settings)
        storage.fsync(self._home.jobs)
