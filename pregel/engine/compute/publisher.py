"""Shows the other vertices the values that have changed, for `value_of` and for gathering."""

from pregel.compiler.memory import Struct
from pregel.compiler.primitives import lowest_bit
from pregel.engine.arrays import Store
from pregel.engine.frontier import VertexSet
from pregel.engine.tasks import Tasks


class Publisher(Struct):
    """It leaves a bit in the frontier's list only for the vertices whose values it has copied."""

    def __init__(self, tasks: Tasks, frontier: VertexSet, values: Store, published: Store) -> None:
        super().__init__(8)
        self.tasks, self.frontier = tasks, frontier
        self.values, self.published = values.writer(), published.writer()

    def run(self) -> None:
        frontier = self.frontier
        while True:
            run = self.tasks.take()
            if run >= self.tasks.end:
                return
            for entry in range(frontier.starts[run], frontier.starts[run + 1]):
                bits, changed = frontier.bits[entry], 0
                while bits:
                    slot = frontier.bases[entry] + lowest_bit(bits)
                    if self.values.differs(slot, self.published.raw):
                        self.published.overwrite(slot, self.values.cells[slot])
                        changed |= 1 << lowest_bit(bits)
                    bits &= bits - 1
                frontier.bits[entry] = changed
