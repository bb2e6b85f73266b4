"""Runs the tasks of one stage, and gives back what each returned."""

import collections
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pregel import cluster
from pregel.errors import ClusterError
from pregel.settings import Settings
from pregel.watcher import Watcher

T = TypeVar("T")
Arguments = tuple[Any, ...]


class Runner:
    """Tasks are plain functions that may be run more than once. What one raises is raised here, as itself."""

    def __init__(self, settings: Settings, watcher: Watcher) -> None:
        self._watcher = watcher
        self._retries = settings.max_recoveries
        self._on_ray = settings.engine == "ray"
        per_node = [node.cpus for node in cluster.nodes()] if self._on_ray else [cluster.local_cpus()]
        self.cpus = sum(per_node)
        self.task_memory = int(settings.ingest_memory) // max(per_node)

    def run(
        self,
        stage: str,
        function: Callable[..., T],
        tasks: Sequence[Arguments],
        sizes: Sequence[int] | None = None,
        unit: str = "tasks",
    ) -> list[T]:
        """Calls `function(*task)` for each task. Progress counts each task as its size, in `unit`."""
        sizes = sizes or [1] * len(tasks)
        results: dict[int, T] = {}
        done, total = 0, sum(sizes)
        self._watcher.progress(stage, done, total, unit)
        with closing((self._remote if self._on_ray else self._inline)(function, tasks)) as finished:  # type: ignore[type-var]
            for index, result in finished:
                results[index] = result
                done += sizes[index]
                self._watcher.progress(stage, done, total, unit)
        return [results[index] for index in range(len(tasks))]

    def require(self, paths: Sequence[Path]) -> None:
        """Raises unless every node sees these absolute paths."""
        if not self._on_ray:
            return
        nodes = cluster.nodes()
        # Places are handed out a node at a time, so the i-th task goes to the i-th node.
        for index, missing in sorted(self._remote(_missing, [(paths,)] * len(nodes))):
            if missing:
                raise ClusterError(
                    f"the node at {nodes[index].address} cannot see {missing[0]}: put the input and the "
                    "home folder on a file system that every node mounts at the same path"
                )

    def _inline(self, function: Callable[..., T], tasks: Sequence[Arguments]) -> Iterator[tuple[int, T]]:
        for index, task in enumerate(tasks):
            self._watcher.check()
            yield index, function(*task)

    def _remote(self, function: Callable[..., T], tasks: Sequence[Arguments]) -> Iterator[tuple[int, T]]:
        """Tasks claim no CPU from Ray, where a running job may hold them all: places bound them instead."""
        import ray
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        attempt: Any = ray.remote(_attempt)
        waiting = collections.deque(enumerate(tasks))
        places = _places(cluster.nodes())
        running: dict[Any, tuple[int, str]] = {}
        try:
            while waiting or running:
                self._watcher.check()
                while waiting and places:
                    (index, task), node = waiting.popleft(), places.popleft()
                    near = NodeAffinitySchedulingStrategy(node, soft=True)
                    options = attempt.options(num_cpus=0, max_retries=self._retries, scheduling_strategy=near)
                    running[options.remote(function, task)] = index, node
                for reference in ray.wait(list(running), timeout=cluster.POLL_SECONDS)[0]:
                    index, node = running.pop(reference)
                    places.append(node)
                    yield index, _outcome(reference)
        finally:
            for reference in running:
                ray.cancel(reference, force=True)
            if running:  # the caller is about to remove the folders that they write to
                ray.wait(list(running), num_returns=len(running), timeout=5)


class _Raised(NamedTuple):
    error: Exception


def _places(nodes: Sequence[cluster.Node]) -> collections.deque[str]:
    """A node's id for each of its CPUs, the nodes taking turns."""
    turns = range(max(node.cpus for node in nodes))
    return collections.deque(node.id for turn in turns for node in nodes if turn < node.cpus)


def _attempt(function: Callable[..., Any], task: Arguments) -> Any:
    try:
        return function(*task)
    except Exception as error:
        error.add_note("In a task on Ray:\n" + "".join(traceback.format_tb(error.__traceback__)))
        return _Raised(error)


def _outcome(reference: Any) -> Any:
    import ray

    try:
        outcome = ray.get(reference)
    except ray.exceptions.OutOfMemoryError as error:
        raise ClusterError("a node ran out of memory: lower the setting ingest_memory") from error
    except ray.exceptions.RayError as error:
        cause = str(error).strip().splitlines()[-1]
        raise ClusterError(f"Ray could not finish a task: {cause}") from error
    if isinstance(outcome, _Raised):
        raise outcome.error
    return outcome


def _missing(paths: Sequence[Path]) -> list[Path]:
    return [path for path in paths if not path.exists()]
