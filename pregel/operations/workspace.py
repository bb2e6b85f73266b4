"""Where an operation writes, and what runs its tasks."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pregel.graph.building.blocks import Scratch
from pregel.graph.draft import Draft
from pregel.graph.partition_files import EdgeSchema
from pregel.graph.stored import ID_OF_SLOT, SLOT_OF_ID, StoredGraph
from pregel.mapreduce.runner import Runner
from pregel.operations.reach import RunProgram
from pregel.process.listener import Listener
from pregel.settings import Settings
from pregel.storage import Location


@dataclass(frozen=True)
class Workspace:
    """The operation seals a graph in the empty `folder`. Its caller publishes that, and removes `scratch`."""

    folder: Location
    scratch: Location
    runner: Runner

    def subfolder(self, name: str) -> Location:
        (self.scratch / name).mkdir()
        return self.scratch / name

    def shuffles(self, name: str, graph: StoredGraph) -> Scratch:
        return Scratch(self.subfolder(name), graph.partitions)

    def one_task(self, stage: str, function: Callable[..., Any], *arguments: Any) -> Any:
        return self.runner.run(stage, function, [arguments])[0]

    def by_partition(
        self, stage: str, function: Callable[..., Any], graph: StoredGraph, *arguments: Any
    ) -> list[Any]:
        """Calls `function(graph, partition, *arguments)` for each partition."""
        return self.runner.run(stage, function, [(graph, p, *arguments) for p in range(graph.partitions)])


@dataclass(frozen=True)
class RunningJob:
    """What the job service gives to an operation. The folders are as in a `Workspace`."""

    folder: Location
    scratch: Location
    local: Path  # a folder on this machine, for an ingest's journal
    settings: Settings
    listener: Listener
    run_program: RunProgram

    def workspace(self, graph: StoredGraph) -> Workspace:
        """Raises unless every node can reach the graph."""
        runner = Runner(self.settings, self.listener)
        runner.require([graph.folder, self.folder])
        return Workspace(self.folder, self.scratch, runner)


def edge_schema(graph: StoredGraph) -> EdgeSchema:
    types = {name: graph.edge_column(name, 0, "out").type for name in graph.edge_columns}
    return EdgeSchema(graph.directed, graph.weighted, types)


def share_vertices(graph: StoredGraph, folder: Location) -> Draft:
    """Begins a graph that has the same vertices as this one, with all their columns."""
    draft = Draft(folder, graph.link_keys(folder) | graph.link_into(folder, [ID_OF_SLOT, SLOT_OF_ID]))
    draft.carry_vertex_columns(graph, graph.vertex_columns)
    return draft
