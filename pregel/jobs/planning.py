"""Turns a job's record, and the request that is stored with it, into work for the queue."""

from typing import Any

from pregel.engine import coordinator
from pregel.engine.plan import MatchPlan, Plan
from pregel.graph.part import Part
from pregel.jobs import engine_choice
from pregel.jobs.admission import Demand
from pregel.jobs.home import Home
from pregel.jobs.inputs import Inputs
from pregel.jobs.job_queue import Work
from pregel.jobs.match_work import MatchWork, query_of
from pregel.jobs.program_work import Outputs, ProgramWork
from pregel.operations.models import GRAPH_OPERATIONS
from pregel.program.code import Code
from pregel.schema.records import Job
from pregel.settings import Settings
from pregel.storage import Location


class Planner:
    """It also chooses each job's engine, and notes that in the record."""

    def __init__(self, home: Home, served: bool) -> None:
        self._home, self._served = home, served
        self.inline_workers = coordinator.InlineWorkers()

    def program(
        self, job: Job, stored: dict[str, Any], code: Code, files: Location, part: Part
    ) -> tuple[Work, Demand]:
        outputs, graph = Outputs(*map(stored.get, Outputs._fields)), self._home.graph(job.graph_id)
        options = {name: value for name, value in stored.items() if name not in Outputs._fields}
        if not options.get("compiled", True):
            code, options["threads"] = code.uncopied(), 1
        size = engine_choice.size_of(graph)
        small = size <= engine_choice.SMALL_GRAPH_SIZE
        settings = self._choose_engine(job, stored, size <= engine_choice.INLINE_GRAPH_SIZE)
        plan = Plan(
            code,
            job.params,
            graph.folder,
            files,
            keeps_graph=outputs.save_graph is not None,
            python_needs_ray=self._home.settings.engine == "auto" and not small,
            part=part,
            **options,
        )
        coordinator.check(plan, settings)
        writes = frozenset(filter(None, [outputs.store and job.graph, outputs.save_graph]))
        workers = (plan.workers or settings.workers) if plan.compiled else 1  # They share the one thread.
        demand = Demand(small, workers, plan.threads or settings.threads, writes)
        return ProgramWork(plan, outputs, self._home, settings, self.inline_workers), demand

    def match(self, job: Job, stored: dict[str, Any], files: Location) -> tuple[Work, Demand]:
        from pregel.engine.patterns.syntax import parse

        graph, query = self._home.graph(job.graph_id), query_of(job)
        # However long a search takes, threads in this process are as fast as those of a Ray worker beside it.
        settings = self._choose_engine(
            job, stored, engine_choice.size_of(graph) <= engine_choice.INLINE_GRAPH_SIZE
        )
        plan = MatchPlan(query, graph.folder, files, **stored)
        small = engine_choice.is_small_search(parse(query.pattern), graph)
        demand = Demand(small, plan.workers or settings.workers, plan.threads or settings.threads)
        return MatchWork(plan, settings, self.inline_workers), demand

    def graph(self, job: Job, stored: dict[str, Any], input_bytes: int) -> tuple[Work, Demand]:
        # This loads numba, which only an ingest should wait for.
        from pregel.jobs.graph_work import GraphWork

        named = {} if job.operation else {"name": job.graph, "replace": stored["replace"]}
        request = GRAPH_OPERATIONS[job.algorithm](**job.params, **named)
        size = engine_choice.size_of(self._home.graph(job.graph_id)) if job.operation else 0
        is_download = "wiki" in job.params

        def is_within(most_bytes: int, largest_graph: int) -> bool:
            return input_bytes <= most_bytes and size <= largest_graph and not is_download

        small = is_within(engine_choice.SMALL_INPUT_BYTES, engine_choice.SMALL_GRAPH_SIZE)
        is_brief = is_within(engine_choice.INLINE_INPUT_BYTES, engine_choice.INLINE_GRAPH_SIZE)
        inputs = Inputs.from_stored(stored, self._home.jobs / job.id, self._home.settings)
        settings = self._choose_engine(job, {}, is_brief)
        work = GraphWork(job, request, inputs, stored.get("max_unpack_ratio"), self._home, settings)
        return work, Demand(small, writes=frozenset([request.destination.name or job.graph]))

    def _choose_engine(self, job: Job, options: dict[str, Any], is_brief: bool) -> Settings:
        """Returns the settings with the job's engine in place of `auto`."""
        job.engine = engine_choice.choose(self._home.settings, options, is_brief and not self._served)
        return self._home.settings.model_copy(update={"engine": job.engine})
