"""Keeps each worker's copy of the properties that are read by id as they stood at the last barrier."""

import numpy as np

from pregel.engine.arrays import packed, unpacked
from pregel.engine.compute.assembly import Shared
from pregel.engine.compute.execution import Execution
from pregel.engine.compute.superstep import Superstep
from pregel.engine.messaging.batches import VertexRows
from pregel.engine.messaging.broadcasts import scatter
from pregel.engine.messaging.exchange import VALUES, Exchange, Transfer


class Publishing:
    """A property is copied whole when a step first reads it by id. From then on, only its changes travel."""

    def __init__(self, shared: Shared, execution: Execution, step: Superstep, exchange: Exchange) -> None:
        self._shared, self._execution, self._step, self._exchange = shared, execution, step, exchange
        self._properties = shared.state.properties
        self._published: list[str] = []  # the channels of those among them that some step reads by id

    def enter_step(self) -> list[str]:
        """Returns the channels of the properties that no earlier step has read by id."""
        new = [
            channel
            for channel, own in self._properties.items()
            if channel != VALUES and not own.is_published and self._execution.reads_by_id(own)
        ]
        for channel in new:
            self._properties[channel].is_published = True
        published = [channel for channel, own in self._properties.items() if own.is_published]
        if published != self._published:
            self._published, self._step.publishes = published, 1
            self._execution.publish([self._properties[channel] for channel in published])
        return new

    def post_whole(self, channel: str) -> None:
        """It posts a copy, since this worker may be computing again before another has read it."""
        stores, owned = self._properties[channel], self._shared.partitions.slots
        whole = VertexRows(
            np.arange(owned.start, owned.stop, dtype=np.uint32), stores.own.cells.words[: len(owned)].copy()
        )
        self._exchange.post_to_all(
            channel, [unpacked(packed(whole, stores.layout, self._shared.budget), stores.layout)]
        )

    def post_changes(self) -> None:
        self._step.publish(self._execution)
        for channel in self._published if self._exchange.workers > 1 else ():
            stores = self._properties[channel]
            if len(slots := self._shared.state.frontier.slots(stores.changed)):
                changed = VertexRows(slots, stores.published.cells.words.take(slots, axis=0))
                self._exchange.post_to_all(channel, [changed], here_too=False)

    def take(self, received: Transfer) -> None:
        for channel, stores in self._shared.state.lasting.properties.items():
            for part in received.get(channel, ()):
                scatter(part, stores.published.cells.words)
                stores.published.adopt(part.items)
