"""Runs the tasks of one stage, and gives back what each returned."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, TypeVar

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
        self._on_ray = settings.engine != "inline"
        per_node = [node.cpus for node in cluster.nodes()] if self._on_ray else [cluster.local_cpus()]
        self.cpus = sum(per_node)
        self.memory_budget = int(settings.ingest_memory) // max(per_node)  # bytes for each task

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
        # Tasks are handed out a node at a time, so the i-th task goes to the i-th node.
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
        return cluster.run_tasks(function, tasks, self._retries, self._watcher)


def _missing(paths: Sequence[Path]) -> list[Path]:
    return [path for path in paths if not path.exists()]
