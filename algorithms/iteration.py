"""What the algorithms share that multiply a vector by the graph until it settles."""

from dataclasses import dataclass, field

from pregel import Edge, Step, Sum, on_edge

from .weights import Weighted


@dataclass(frozen=True)
class PowerIteration(Weighted):
    tolerance: float = field(
        default=1e-9, kw_only=True, metadata={"ge": 0, "description": "Stop when the L1 change is below this"}
    )
    max_iter: int = field(
        default=1000, kw_only=True, metadata={"ge": 0, "description": "Give up after this many updates"}
    )

    change = Sum(float)

    @on_edge
    def weigh(self, score: float, edge: Edge) -> float:
        return score * edge.weight

    def combine(self, a: float, b: float) -> float:
        return a + b

    def halt_if_done(self, step: Step, updates: int) -> None:
        if updates > 0 and self.change.value < self.tolerance:
            step.halt()
        elif updates >= self.max_iter:
            step.halt(converged=False)
