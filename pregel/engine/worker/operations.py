"""One worker's part in what an algorithm's `run` asks for between steps: contracting, and carrying down."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pregel.engine.arrays import packed, unpacked
from pregel.engine.compute.context import Context
from pregel.engine.compute.properties import PropertyStores
from pregel.engine.compute.sets import WorkerSets
from pregel.engine.messaging.batches import VertexRows
from pregel.engine.messaging.exchange import Exchange, values_channel
from pregel.engine.protocol import Command, Operation, Phase, Report
from pregel.engine.states import REMOVED
from pregel.engine.topology import contraction
from pregel.engine.topology.contraction import GroupEdges, Groups
from pregel.engine.topology.graphs import Contraction
from pregel.engine.topology.removals import remaining_edges

# Nothing in these channels is on its way when a checkpoint is written.
CELLS, EDGES = "operation.cells", "operation.edges"

Received = Mapping[str, list[Any]]


class Operations:
    def __init__(self, context: Context, exchange: Exchange) -> None:
        """It uses only what all steps share, so any step's context will do."""
        self._job_state, self._graphs = context.state.job, context.state.job.graphs
        self._partitions, self._pool, self._budget = context.partitions, context.pool, context.budget
        self._sets = {
            name: sums for name, sums in context.binding.sums.items() if isinstance(sums, WorkerSets)
        }
        self._exchange, self._holds_all_edges = exchange, context.features.reads_edges
        self._pending: tuple[Groups, NDArray[np.uint32]]  # of the graph being made, with its leaders by slot

    def execute(self, command: Command, operation: Operation) -> Report:
        received = self._exchange.take(command.tick)
        self._graphs.switch_to(operation.graph)
        self._graphs.keep_only(command.graphs)
        if command.phase is Phase.SHARE_CELLS:
            self._share_cells(operation.names)
        elif command.phase is Phase.SEND_EDGES:
            return Report(active=self._send_edges(operation.names, received))
        elif command.phase is Phase.MERGE_EDGES:
            self._merge_edges(operation.made, received)
        elif command.phase is Phase.CARRY_DOWN:
            self._carry_down(operation.names, received)
        elif command.phase is Phase.LABEL_GROUPS:
            cells = self._stores_to_change(operation.names[0]).own.cells.words
            cells[: len(self._partitions.slots), 0] = self._partitions.id_of_slot[self._own_leaders()]
        else:
            self._sets[operation.names[0]].separate()
        return Report()

    def _share_cells(self, names: tuple[str, ...]) -> None:
        """Gives every worker the cells that the current graph's vertices have in these properties or sets."""
        owned = self._partitions.slots
        is_present = self._job_state.states[owned.start : owned.stop] != REMOVED
        if self._graphs.leaders is not None:
            is_present &= self._own_leaders() == np.arange(owned.start, owned.stop)
        places = np.flatnonzero(is_present)
        slots = (places + owned.start).astype(np.uint32)
        for position, name in enumerate(names):
            if name in self._sets:
                part = VertexRows(slots, self._sets[name].roots(slots).reshape(-1, 1))
            else:
                stores = self._stores(name)
                rows = stores.own.cells.words.take(places, axis=0)
                part = packed(VertexRows(slots, rows), stores.layout, self._budget)
            self._exchange.post_to_all(f"{CELLS}.{position}", [part])

    def _send_edges(self, names: tuple[str, ...], received: Received) -> int:
        """Sends each vertex's edges to the worker of its group's leader. Returns the number of groups."""
        partitions = self._partitions
        members, labels = _concatenated(received[f"{CELLS}.0"])
        groups = contraction.find_groups(members, labels[:, 0], partitions)
        leaders = np.arange(partitions.graph.vertices, dtype=np.uint32)
        leaders[members] = groups.leaders[groups.of_slot[members]]
        self._pending = groups, leaders if self._graphs.leaders is None else leaders[self._graphs.leaders]
        for position, name in enumerate(names[1:], 1):
            self._add_up(name, groups, *_concatenated(received[f"{CELLS}.{position}"]))

        boundaries = groups.leaders.searchsorted(partitions.worker_starts).tolist()
        for side in range(1 + partitions.directed):
            held = [self._graphs.held[partition][side] for partition in partitions.numbers]
            sides = [(edges.start, remaining_edges(edges)) for edges in held]
            edges = contraction.edges_by_group(sides, groups, partitions.directed, self._pool, self._budget)
            for worker, span in enumerate(itertools.pairwise(boundaries)):
                first, end = (0, len(groups.leaders)) if self._holds_all_edges else span
                part = GroupEdges(first, contraction.rows_of(edges, first, end))
                self._exchange.post_to(worker, f"{EDGES}.{side}", [part])
        return len(groups.leaders)

    def _add_up(self, name: str, groups: Groups, members: NDArray[Any], rows: NDArray[np.int64]) -> None:
        stores, owned = self._stores_to_change(name), self._partitions.slots
        sums = np.zeros(len(groups.leaders), stores.layout.format)
        np.add.at(sums, groups.of_slot[members], rows[:, 0].view(sums.dtype))
        ours = slice(*groups.leaders.searchsorted([owned.start, owned.stop]))
        stores.own.cells.words[groups.leaders[ours] - owned.start, 0] = sums[ours].view(np.int64)

    def _merge_edges(self, number: int, received: Received) -> None:
        (groups, leaders), starts = self._pending, self._partitions.graph.starts
        del self._pending
        sides = [
            contraction.joined(received[f"{EDGES}.{side}"], len(groups.leaders), self._pool, self._budget)
            for side in range(1 + self._partitions.directed)
        ]

        def merged(partition: int) -> list[Any]:
            slots = range(starts[partition], starts[partition + 1])
            return [contraction.merged_side(side, groups, slots, self._budget) for side in sides]

        held = self._graphs.held
        self._graphs.add(
            number, Contraction(leaders, dict(zip(held, self._pool.map(merged, held), strict=True)))
        )

    def _carry_down(self, names: tuple[str, ...], received: Received) -> None:
        """A removed vertex belongs to no group, and keeps its cells."""
        for position, name in enumerate(names):
            stores = self._stores_to_change(name)
            parts = received[f"{CELLS}.{position}"]
            slots, rows = _concatenated([unpacked(part, stores.layout) for part in parts])
            row_of_slot = np.full(self._partitions.graph.vertices, -1)
            row_of_slot[slots] = np.arange(len(slots))
            wanted, cells = row_of_slot[self._own_leaders()], stores.own.cells.words.copy()
            members = np.flatnonzero(wanted >= 0)
            cells[members] = rows[wanted[members]]
            stores.own.replace_all(cells)

    def _own_leaders(self) -> NDArray[np.uint32]:
        """For each of the worker's slots, that of its group's leader."""
        owned, leaders = self._partitions.slots, self._graphs.leaders
        if leaders is None:
            return np.arange(owned.start, owned.stop, dtype=np.uint32)
        return leaders[owned.start : owned.stop]

    def _stores(self, name: str) -> PropertyStores:
        return self._job_state.properties[values_channel(name)]

    def _stores_to_change(self, name: str) -> PropertyStores:
        """A property that is about to change. The next step that reads it by id publishes it again."""
        stores = self._stores(name)
        stores.is_published = False
        return stores


def _concatenated(parts: list[VertexRows]) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """Concatenates the slots and the rows that all workers have sent."""
    return np.concatenate([part.slots for part in parts]), np.concatenate([part.rows for part in parts])
