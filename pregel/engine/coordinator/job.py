"""One job from start to result: start workers, restore, run supersteps and checkpoints, write, recover."""

import contextlib
import functools

from pregel import storage
from pregel.cluster import Connection, Demand
from pregel.engine.checkpoints import folders
from pregel.engine.coordinator.alone import LoneWorkerLoop
from pregel.engine.coordinator.group import WorkerGroup
from pregel.engine.coordinator.inline import InlineWorkers
from pregel.engine.coordinator.long_supersteps import SuperstepWatch
from pregel.engine.coordinator.placement import balanced_boundaries, claimed_memory, memory_needs
from pregel.engine.coordinator.recovery import RecoveringJob
from pregel.engine.master.compute import jsonable
from pregel.engine.master.loop import Callbacks
from pregel.engine.master.program import run_program
from pregel.engine.plan import JobListener, NeedsRay, Outcome, Plan, Superstep
from pregel.engine.protocol import (
    Assignment,
    Command,
    MasterState,
    Pause,
    Progress,
    Report,
    Schedule,
    Summary,
    Tuning,
)
from pregel.engine.table_files import Runs, joined
from pregel.engine.worker.interface import Worker
from pregel.errors import BadParameter, DamagedData, NewerFormat, StorageError
from pregel.graph.keys import Keys
from pregel.graph.part import open_part
from pregel.graph.stored import StoredGraph
from pregel.program import PartitionProgram, parameters
from pregel.program.features import features_of
from pregel.schema import records
from pregel.settings import Settings
from pregel.storage.cache import Cache

TUNING = Tuning()


def check(plan: Plan, settings: Settings) -> None:
    """Refuses a plan that can never run."""
    partitions = StoredGraph(plan.graph).partitions
    workers = plan.workers or settings.workers
    if workers and workers > partitions:
        raise BadParameter(
            f"{workers} workers are more than this graph's {partitions} partitions: "
            "ask for fewer, or ingest it again with a higher `partitions` setting"
        )


def run(plan: Plan, settings: Settings, listener: JobListener, source: Connection | InlineWorkers) -> Outcome:
    """Runs the job on workers from that source: on Ray, or in this process."""
    check(plan, settings)
    try:
        return _Job(plan, settings, listener, source).run()
    finally:
        folders.clear_drafts(plan)


class _Job(RecoveringJob):
    def __init__(
        self, plan: Plan, settings: Settings, listener: JobListener, source: Connection | InlineWorkers
    ) -> None:
        super().__init__(plan.folder, settings, listener, source)
        self._plan = plan
        self._graph = open_part(plan.graph, plan.part)
        self._arguments = parameters.arguments(plan.code, plan.params, Keys(self._graph))
        self._workers, self._threads = plan.workers or settings.workers, plan.threads or settings.threads
        if not plan.compiled:
            self._threads = 1  # A pool of one thread keeps all of the program's code in this one.
        self._features = features_of(plan.code, self._arguments)
        self._uncompiled = plan.code.declaration.model is PartitionProgram
        self._restored_tables: Runs = {}
        self._progress: Progress | None = None
        self._watch: SuperstepWatch | None = None
        self._started: list[records.Worker] = []

    def check(self) -> None:
        """An algorithm's own progress spans its supersteps, so it says more than that of one superstep."""
        if self._watch and not self._progress and (progress := self._watch.progress()):
            self._listener.progress(*progress)
        super().check()

    def _attempt(self) -> Outcome | None:
        self._enter("startup")
        folders.clear_drafts(self._plan)
        group = self._start_workers()
        with contextlib.ExitStack() as held:
            held.callback(group.release)
            if not self._load(group, held):
                return None
            saved = self._restore(group)
            self._enter("compute")
            self._watch = SuperstepWatch(group, saved.superstep if saved else 0)
            try:
                end = self._compute(group, saved)
            finally:
                self._watch = None
            self._enter("write")
            more, warnings, tables = self._write(group, end.state)
            summary = jsonable(end.state.summary) | more
            self._enter("startup")
            return Outcome(
                end.state.superstep,
                end.converged,
                summary,
                **self._seconds,
                warnings=[*end.warnings, *warnings],
                tables=tables,
            )

    def _start_workers(self) -> WorkerGroup:
        if isinstance(self._source, InlineWorkers):
            self._require_ray_if_uncompiled()
        demand = Demand(self._workers, self._graph.partitions, self._uncompiled, self._threads)
        return self._lease(demand, direct=not self._plan.compiled)

    def _require_ray_if_uncompiled(self) -> None:
        may_move = isinstance(self._source, InlineWorkers) and self._plan.compiled
        if self._uncompiled and may_move and self._plan.python_needs_ray:
            raise NeedsRay

    def _load(self, group: WorkerGroup, held: contextlib.ExitStack) -> bool:
        """Has the workers map their partitions and compile. Returns False if other workers are needed.

        Python code holds the GIL, so a program that turns out not to compile needs a worker for each core.
        """
        plan, boundaries = self._plan, balanced_boundaries(self._graph, len(group.hosts))
        limit = self._settings.job_memory
        needs = memory_needs(self._graph, plan.code.declaration, self._features, boundaries, self._arguments)
        spare = held.enter_context(claimed_memory(needs, group.hosts, group.free_memory, limit))
        threads = [self._threads or host.cpus for host in group.hosts]
        cache = Cache(self._settings.cache_dir, self._settings.cache_size)
        shared = plan.code, self._arguments, plan.graph, plan.folder, boundaries
        assignments = [
            Assignment(
                *shared, worker, threads[worker], TUNING, cache, spare[worker], plan.compiled, plan.part
            )
            for worker in range(len(group.handles))
        ]
        if plan.part.is_filtered:
            assignments = _filter_edges(group, assignments)
        calls = [
            handle.call(Worker.load, assignment, group.handles)
            for handle, assignment in zip(group.handles, assignments, strict=True)
        ]
        fallback_reason = next((reason for reason in group.gather(calls) if reason is not None), None)
        if fallback_reason is not None:
            spreadable = isinstance(self._source, Connection) and not (self._workers or self._uncompiled)
            self._uncompiled = True
            self._require_ray_if_uncompiled()
            if spreadable and any(host.cpus > 1 for host in group.hosts):
                return False
            threads = [1] * len(threads)
        hosts = zip(group.hosts, threads, strict=True)
        self._started = [records.Worker(pid=host.pid, node=host.node, threads=count) for host, count in hosts]
        self._listener.started(self._started, fallback_reason)
        return True

    def _restore(self, group: WorkerGroup) -> MasterState | None:
        """Loads the newest intact checkpoint into the workers. Damaged ones are dropped."""
        self._restored_tables = {}
        for folder in folders.newest_first(self._plan):
            try:
                saved = folders.master_state(folder)
                group.all(Worker.verify, folder)
                if tables := folders.table_runs(folder):
                    group.first(Worker.verify_tables, tables)
            except NewerFormat:
                raise
            except DamagedData:
                storage.remove_tree(folder)
            else:
                self._restored_tables = tables
                group.all(Worker.restore, folder)
                _relay(group, 1)
                self._listener.resumed(saved.superstep)
                return saved
        if self._recovered:
            self._listener.resumed(0)
        return None

    def _compute(self, group: WorkerGroup, saved: MasterState | None) -> Pause:
        plan, vertices = self._plan, self._graph.vertices
        checkpoint = functools.partial(self._checkpoint, group)
        schedule = Schedule(
            plan.checkpoint_every or self._settings.checkpoint_every,
            plan.checkpoint_seconds or self._settings.checkpoint_seconds,
            plan.max_supersteps,
        )
        if len(group.handles) == 1 and plan.compiled:
            alone = LoneWorkerLoop(group, vertices, schedule, saved, self._report, self._pause_wanted)
            while not (pause := alone.run()).over:
                checkpoint(pause)
        else:
            barrier = functools.partial(_barrier, group)
            callbacks = Callbacks(barrier, self._report, self._pause_wanted, checkpoint)
            pause = run_program(plan.code, self._arguments, vertices, schedule, saved, callbacks)
        if pause.record:
            self._listener.superstep(pause.record)
        return pause

    def _checkpoint(self, group: WorkerGroup, pause: Pause) -> None:
        def save(folder: storage.Location) -> storage.Checksums:
            written = group.all(Worker.checkpoint, folder)
            return {name: checksum for part in written for name, checksum in part.items()}

        assert pause.record is not None
        self._listener.checkpointing(pause.record)
        boundaries = balanced_boundaries(self._graph, len(group.hosts))
        folders.write(self._plan, pause.state, boundaries, self._tables(group), save)
        self._losses = 0
        self._report(pause.record._replace(checkpoint=True))
        if self._pause_wanted() and self._suspension:
            raise self._suspension

    def _tables(self, group: WorkerGroup) -> Runs:
        """The files with all the rows so far: those of the restored checkpoint, and of these workers."""
        if not self._plan.code.declaration.tables:
            return {}
        return joined([self._restored_tables, *group.all(Worker.flush_tables)])

    def _report(self, news: Superstep | Progress) -> None:
        """An algorithm's last progress is reported again with each superstep, until it gives another."""
        if isinstance(news, Progress):
            self._progress = news
        else:
            self._listener.superstep(news)
            if self._watch:
                self._watch.begin(news.superstep + 1)
        if self._progress:
            self._listener.progress(*self._progress)

    def _write(self, group: WorkerGroup, state: MasterState) -> Summary:
        plan = self._plan
        graph_draft = storage.drafting(plan.final_graph, plan.folder)
        with graph_draft if plan.keeps_graph else contextlib.nullcontext() as folder:
            seconds, reasons = zip(*group.all(Worker.send_rows, state, folder), strict=True)
        if reasons[0] is not None and not self._uncompiled:
            self._listener.started(self._started, reasons[0])
        self._seconds["compute"] -= max(seconds)
        self._seconds["startup"] += max(seconds)
        with storage.drafting(plan.result, plan.folder) as folder:
            summarized = group.first(Worker.write_result, folder, self._tables(group))
        with contextlib.suppress(StorageError):  # The checkpoints then go with the job.
            storage.remove_tree(plan.checkpoints)
        return summarized


def _filter_edges(group: WorkerGroup, assignments: list[Assignment]) -> list[Assignment]:
    """Each worker learns how many edges they all kept, since the choice to push or pull depends on that."""
    pairs = zip(group.handles, assignments, strict=True)
    kept = group.gather([handle.call(Worker.filter_edges, assignment) for handle, assignment in pairs])
    total = sum(entries for entries, _ in kept)
    return [
        assignment._replace(entries=total, spare_memory=assignment.spare_memory - used)
        for assignment, (_, used) in zip(assignments, kept, strict=True)
    ]


def _barrier(group: WorkerGroup, command: Command) -> list[Report]:
    reports = group.all(Worker.superstep, command)
    _relay(group, command.tick + 1)
    return reports


def _relay(group: WorkerGroup, tick: int) -> None:
    if len(group.handles) > TUNING.direct_workers:
        group.all(Worker.relay, tick)
