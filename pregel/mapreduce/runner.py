"""Runs the tasks of one stage, and gives back what each returned."""

import itertools
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any, TypeVar

from pregel import cluster
from pregel.errors import ClusterError
from pregel.mapreduce.journal import Journal
from pregel.mapreduce.shuffle import delete_files, keeping_open
from pregel.process import resources
from pregel.process.listener import Listener
from pregel.settings import Settings
from pregel.storage import Location

T = TypeVar("T")
Arguments = tuple[Any, ...]
Finished = Generator[tuple[int, T], None, None]  # the position and the result of each task, as it ends

_TYPICAL_CORES = 16
_MAX_REDUCERS, _REDUCERS_PER_CPU = 48, 4


class Runner:
    """Tasks are plain functions that may be run more than once. What one raises is raised here, as itself."""

    def __init__(
        self, settings: Settings, listener: Listener, journal: Journal | None = None, threaded: bool = False
    ) -> None:
        """With a journal, a task that an earlier attempt finished is not run again.

        `threaded` lets the inline engine run a task on each core, for tasks that are safe on threads.
        """
        self._threads = resources.local_cpus() if threaded else 1
        self.listener, self._journal = listener, journal
        self._settings = settings
        self._on_ray = settings.engine != "inline"
        per_node = [resources.local_cpus()]
        if self._on_ray:
            with cluster.every_cpu(settings, listener) as cpus:
                per_node = list(cpus.values())
        self.cpus = sum(per_node)
        self.memory_budget = int(settings.ingest_memory) // max(per_node)  # bytes for each task
        # This budget is the same on every machine. It is for blocks whose size affects how sums are rounded.
        self.fixed_budget = int(settings.ingest_memory) // _TYPICAL_CORES
        if journal:  # These two decide how the work is split into tasks, so they must not change.
            self.cpus, self.memory_budget = journal.from_first_attempt((self.cpus, self.memory_budget))

    def run(
        self,
        stage: str,
        function: Callable[..., T],
        tasks: Sequence[Arguments],
        sizes: Sequence[int] | None = None,
        unit: str = "tasks",
        consumed: Sequence[Sequence[Location]] = (),
    ) -> list[T]:
        """Calls `function(*task)` for each task. Progress counts each task as its size, in `unit`.

        `consumed` lists for each task the files that only it reads. They are deleted once it has finished.
        """
        if not tasks:
            return []
        sizes = sizes or [1] * len(tasks)
        results: dict[int, T] = self._journal.next_stage() if self._journal else {}
        waiting = [index for index in range(len(tasks)) if index not in results]
        done, total = sum(sizes[index] for index in results), sum(sizes)
        self.listener.progress(stage, done, total, unit)
        start = self._remote if self._on_ray else self._inline
        try:
            with closing(start(function, [tasks[index] for index in waiting])) as finished:
                for position, result in finished:
                    index = waiting[position]
                    results[index] = result
                    if self._journal:
                        self._journal.record(index, result)
                    if consumed:
                        delete_files(consumed[index])
                    done += sizes[index]
                    self.listener.progress(stage, done, total, unit)
        except MemoryError as error:
            raise ClusterError(
                f"a task ran out of memory while {stage.lower()}. {cluster.LESS_MEMORY}"
            ) from error
        return [results[index] for index in range(len(tasks))]

    def reduce(
        self,
        stage: str,
        function: Callable[..., T],
        tasks: Sequence[Arguments],
        consumed: Sequence[Sequence[Location]] = (),
    ) -> list[T]:
        """Like `run`, for tasks that read the same files. Many tasks are batched, to share open files."""
        most = max(_MAX_REDUCERS, _REDUCERS_PER_CPU * self.cpus)
        if len(tasks) <= most:
            return self.run(stage, function, tasks, consumed=consumed)
        runs = [slice(len(tasks) * at // most, len(tasks) * (at + 1) // most) for at in range(most)]
        files = [list(itertools.chain(*consumed[run])) for run in runs]
        results = self.run(stage, _run_each, [(function, tasks[run]) for run in runs], consumed=files)
        return list(itertools.chain(*results))

    def require(self, paths: Sequence[Location]) -> None:
        """Raises unless every node sees these absolute paths."""
        for path, address in self.unseen(paths).items():
            raise ClusterError(
                f"the node at {address} cannot see {path}: set storage to a URL that every node reaches, or "
                "put the input and the home folder on a file system that every node mounts at the same path"
            )

    def unseen(self, paths: Sequence[Location]) -> dict[Location, str]:
        """The local paths that some node lacks, or has another file at, each with that node's address."""
        local = [path for path in paths if isinstance(path, Path)]
        if not (self._on_ray and local):
            return {}
        nodes, ours = cluster.nodes(), _sizes(local)
        one_each, retries = dict.fromkeys((node.id for node in nodes), 1), self._settings.max_recoveries
        results = cluster.run_tasks(_sizes, [(local,)] * len(nodes), one_each, retries, self.listener)
        return {
            path: nodes[index].address
            for index, theirs in sorted(results)
            for path, size, our_size in zip(local, theirs, ours, strict=True)
            if size is None or size != our_size
        }

    def _inline(self, function: Callable[..., T], tasks: Sequence[Arguments]) -> Finished[T]:
        if min(self._threads, len(tasks)) <= 1:
            for index, task in enumerate(tasks):
                self.listener.check()
                yield index, function(*task)
            return
        pool = ThreadPoolExecutor(self._threads, "pregel-task")
        try:
            # Results are taken in order, so of several errors the first in the input is the one reported.
            for index, future in enumerate([pool.submit(function, *task) for task in tasks]):
                self.listener.check()
                yield index, future.result()
        finally:
            pool.shutdown(cancel_futures=True)

    def _remote(self, function: Callable[..., T], tasks: Sequence[Arguments]) -> Finished[T]:
        with cluster.every_cpu(self._settings, self.listener) as cpus:
            yield from cluster.run_tasks(function, tasks, cpus, self._settings.max_recoveries, self.listener)


def _run_each(function: Callable[..., T], tasks: Sequence[Arguments]) -> list[T]:
    with keeping_open():
        return [function(*task) for task in tasks]


def _sizes(paths: Sequence[Path]) -> list[int | None]:
    return [path.stat().st_size * path.is_file() if path.exists() else None for path in paths]
