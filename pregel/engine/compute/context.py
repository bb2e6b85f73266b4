"""What the threads of one worker have in common while they run one step."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pregel.engine.compute.binding import Binding
from pregel.engine.compute.gas import Gathering
from pregel.engine.compute.state import WorkerState
from pregel.engine.memory import MemoryBudget
from pregel.engine.threads import ThreadPool
from pregel.engine.topology.partitions import Partitions
from pregel.program.declaration import Declaration
from pregel.program.features import Features


class Context(NamedTuple):
    declaration: Declaration
    features: Features
    partitions: Partitions
    budget: MemoryBudget
    state: WorkerState
    binding: Binding
    gathering: Gathering | None
    pool: ThreadPool

    @property
    def own_states(self) -> NDArray[np.uint8]:
        """A view of the states of the worker's own vertices."""
        return self.state.job.states[self.partitions.slots.start : self.partitions.slots.stop]
