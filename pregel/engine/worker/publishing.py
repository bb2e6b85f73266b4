"""Keeps each worker's copy of the properties that are read by id as they stood at the last barrier."""

import numpy as np

from pregel.engine.arrays import detached
from pregel.engine.compute.context import Context
from pregel.engine.compute.execution import Execution
from pregel.engine.compute.sequence import TaskSequence
from pregel.engine.messaging.batches import VertexRows
from pregel.engine.messaging.broadcasts import scatter
from pregel.engine.messaging.exchange import VALUES, Exchange, Transfer


class Publishing:
    """A property is copied in full when a step first reads it by id. Later, only its changes are sent."""

    def __init__(
        self, context: Context, execution: Execution, sequence: TaskSequence, exchange: Exchange
    ) -> None:
        self._context, self._execution = context, execution
        self._sequence, self._exchange = sequence, exchange
        self._properties = context.state.properties
        self._published: list[str] = []  # the channels of the properties that some step reads by id

    def enter_step(self) -> list[str]:
        """Returns the channels of the properties that no earlier step has read by id."""
        new = [
            channel
            for channel, stores in self._properties.items()
            if channel != VALUES and not stores.is_published and self._execution.reads_by_id(stores)
        ]
        for channel in new:
            self._properties[channel].is_published = True
        published = [channel for channel, stores in self._properties.items() if stores.is_published]
        if published != self._published:
            self._published, self._sequence.publishes = published, 1
            self._execution.publish([self._properties[channel] for channel in published])
        return new

    def post_all_cells(self, channel: str) -> None:
        """Sends a copy of a property's cells, since this worker may change them before they are read."""
        stores, owned = self._properties[channel], self._context.partitions.slots
        slots = np.arange(owned.start, owned.stop, dtype=np.uint32)
        rows = VertexRows(slots, stores.own.cells.words[: len(owned)].copy())
        self._exchange.post_to_all(channel, [detached(rows, stores.layout, self._context.budget)])

    def post_changes(self) -> None:
        self._sequence.publish(self._execution)
        for channel in self._published if self._exchange.workers > 1 else ():
            stores = self._properties[channel]
            if len(slots := self._context.state.frontier.slots(stores.changed)):
                changed = VertexRows(slots, stores.published.cells.words.take(slots, axis=0))
                self._exchange.post_to_all(channel, [changed], here_too=False)

    def take(self, received: Transfer) -> None:
        for channel, stores in self._context.state.job.properties.items():
            for part in received.get(channel, ()):
                scatter(part, stores.published.cells.words)
                stores.published.adopt(part.items)
