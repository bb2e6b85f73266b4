"""One search for a pattern, from start to result: load the workers, run rounds and checkpoints, recover."""

import collections
import contextlib
import shutil
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from pregel import storage
from pregel.cluster import Connection, Demand
from pregel.engine.checkpoints.folders import RETAINED, clear_drafts, newest_first
from pregel.engine.coordinator.group import WorkerGroup
from pregel.engine.coordinator.inline import InlineWorkers
from pregel.engine.coordinator.recovery import RecoveringJob
from pregel.engine.memory import readable
from pregel.engine.patterns.progress import SearchProgress
from pregel.engine.patterns.rounds import Findings, Loaded, Round, SearchAssignment, Segment
from pregel.engine.plan import JobListener, MatchPlan, Outcome, Superstep
from pregel.engine.results.matches import seal_matches
from pregel.engine.worker.interface import Worker
from pregel.errors import ClusterError, DamagedData, JobFailed, NewerFormat, StorageError
from pregel.graph.stored import StoredGraph
from pregel.schema import records
from pregel.schema.mentions import option
from pregel.settings import Settings

SEGMENTS_PER_THREAD = 32
# A round takes an eighth of the time so far, within these limits. Segments are cut anew between rounds.
ROUND_SECONDS = 0.2, 2.0
SAMPLE_BYTES = 1 << 26  # The size of the answer is foreseen once this much of it has been written.


def match(
    plan: MatchPlan, settings: Settings, listener: JobListener, source: Connection | InlineWorkers
) -> Outcome:
    """Runs the search on workers from that source: on Ray, or in this process."""
    try:
        return _Search(plan, settings, listener, source).run()
    finally:
        clear_drafts(plan)


class _Search(RecoveringJob):
    def __init__(
        self, plan: MatchPlan, settings: Settings, listener: JobListener, source: Connection | InlineWorkers
    ) -> None:
        super().__init__(plan.folder, settings, listener, source)
        self._plan, self._query = plan, plan.query
        self._threads = plan.threads or settings.threads
        self._may_fill_disk = isinstance(plan.result, Path) and not plan.query.count

    def _attempt(self) -> Outcome:
        self._enter("startup")
        self._plan.result.mkdir(exist_ok=True)
        workers = self._plan.workers or self._settings.workers
        group = self._lease(Demand(workers, sys.maxsize, False, self._threads))
        with contextlib.ExitStack() as held:
            held.callback(group.release)
            self._loaded = self._load(group)
            progress = self._restore()
            self._enter("compute")
            self._search(group, progress)
            self._enter("write")
            progress.add_files(group.all(Worker.saved_matches))
        graph, schema = StoredGraph(self._plan.graph), self._loaded.schema
        spans = [span[1:] for span in progress.spans]
        seal_matches(self._plan.result, graph, schema, progress.matches, spans, progress.files)
        with contextlib.suppress(StorageError):  # The checkpoints then go with the job.
            storage.remove_tree(self._plan.checkpoints)
        self._enter("startup")
        startup, compute, write = self._seconds.values()
        return Outcome(progress.rounds, None, {"matches": progress.matches}, startup, compute, write)

    def _load(self, group: WorkerGroup) -> Loaded:
        plan, sharing = self._plan, collections.Counter(host.node for host in group.hosts)
        self._listener.progress("Preparing the edges", 0, 0, "")
        calls, started = [], []
        for handle, host in zip(group.handles, group.hosts, strict=True):
            free, threads = group.free_memory[host.node], self._threads or host.cpus
            memory = min(free, self._settings.job_memory or free) // sharing[host.node]
            assignment = SearchAssignment(plan.query, plan.graph, plan.result, threads, memory)
            calls.append(handle.call(Worker.load_search, assignment))
            started.append(records.Worker(pid=host.pid, node=host.node, threads=threads))
        first, *others = group.gather(calls)
        if any(other != first for other in others):
            raise ClusterError("the workers planned different searches: give all nodes the same packages")
        self._segments_each = SEGMENTS_PER_THREAD * max(worker.threads for worker in started)
        self._listener.started(started, None)
        return first

    def _restore(self) -> SearchProgress:
        """The newest intact checkpoint of the same plan. An upgrade may have changed the plan."""
        for folder in newest_first(self._plan):
            try:
                saved = SearchProgress.load(folder, self._plan.result)
                if saved.fingerprint == self._loaded.fingerprint:
                    self._listener.resumed(saved.rounds)
                    return saved
            except NewerFormat:
                raise
            except DamagedData:
                pass
            storage.remove_tree(folder)
        if self._recovered:
            self._listener.resumed(0)
        size = self._loaded.first_edges
        return SearchProgress(self._loaded.fingerprint, [Segment((0,), size)] if size else [])

    def _search(self, group: WorkerGroup, progress: SearchProgress) -> None:
        interval = self._plan.checkpoint_seconds or self._settings.checkpoint_seconds
        saved_at = time.monotonic()
        for findings in self._rounds(group, progress, self._query.limit, self._query.count, "Matching"):
            if progress.pending and self._may_fill_disk:
                self._require_disk_space(group, progress)
            is_due = self._pause_wanted() or time.monotonic() - saved_at >= interval
            saves = is_due and bool(progress.pending)
            seconds = [own.seconds for own in findings]
            record = Superstep(progress.rounds - 1, 0, 0, {"matches": progress.matches}, seconds, saves)
            if saves:
                progress.add_files(group.all(Worker.saved_matches))
                self._checkpoint(progress)
                saved_at = time.monotonic()
            self._listener.superstep(record)
            if saves and self._suspension:
                raise self._suspension

    def _rounds(
        self, group: WorkerGroup, progress: SearchProgress, limit: int | None, only_counts: bool, stage: str
    ) -> Iterator[list[Findings]]:
        """Advances the search to its end or its limit, and yields after each round."""
        began, size = time.monotonic(), self._loaded.first_edges
        while progress.pending:
            self._listener.progress(stage, size - _left(progress), size, "edges")
            seconds = min(max((time.monotonic() - began) / 8, ROUND_SECONDS[0]), ROUND_SECONDS[1])
            needed = limit and limit - progress.settled_matches()
            hands = zip(group.handles, progress.deal(len(group.handles), self._segments_each), strict=True)
            calls = [
                own.call(Worker.search, Round(dealt, seconds, needed, only_counts)) for own, dealt in hands
            ]
            progress.add(findings := group.gather(calls))
            if limit:
                progress.keep_first(limit)
            yield findings

    def _checkpoint(self, progress: SearchProgress) -> None:
        plan, older = self._plan, newest_first(self._plan)
        with storage.drafting(plan.checkpoints / f"{progress.rounds:010d}", plan.folder) as folder:
            progress.save(folder)
        for old in older[RETAINED - 1 :]:
            storage.remove_tree(old)
        self._losses = 0

    def _require_disk_space(self, group: WorkerGroup, progress: SearchProgress) -> None:
        """If the rows so far suggest that the answer may not fit, the rest is counted before it is written.

        Counting is much faster than writing. So only an answer that is really too large is refused.
        """
        free, size = shutil.disk_usage(str(self._plan.result)).free, self._loaded.first_edges
        if not progress.bytes or progress.bytes < min(SAMPLE_BYTES, free // 8):
            return
        fitting = max(int(free * progress.matches / progress.bytes), 1)
        foreseen = progress.matches * size / max(size - _left(progress), 1)
        most = (self._query.limit or sys.maxsize) - progress.matches
        if min(foreseen, most) < fitting / 2 or most < fitting:
            return
        rest = SearchProgress(progress.fingerprint, list(progress.pending))
        for _ in self._rounds(group, rest, fitting, True, "Checking that the matches fit on the disk"):
            if self._pause_wanted():
                return
        if rest.matches >= fitting:
            raise JobFailed(
                f"the pattern has over {progress.matches + fitting:,} matches, which would not fit in the "
                f"{readable(free)} that are free on the disk: narrow it, take only the first with "
                f"{option('limit')}, or only count them with {option('count', True)}"
            )
        self._may_fill_disk = False


def _left(progress: SearchProgress) -> int:
    return sum(segment.size for segment in progress.pending)
