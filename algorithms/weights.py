"""The two parameters with which an algorithm is asked to heed weights."""

from dataclasses import dataclass, field
from typing import Any

from pregel import EdgeColumn, Vertex


@dataclass(frozen=True)
class AlwaysWeighted:
    """The engine puts the named column in the place of every `edge.weight`."""

    weight: EdgeColumn[float] | None = field(
        default=None,
        kw_only=True,
        metadata={"description": "An edge column to take the weights from", "weights": True},
    )

    def refuse_negative_weights(self, vertex: Vertex[Any, Any]) -> None:
        for edge in vertex.edges:
            if not edge.weight >= 0:
                raise ValueError("an edge has a negative weight, which this algorithm cannot take")


@dataclass(frozen=True)
class Weighted(AlwaysWeighted):
    """Unless one of the two parameters is given, every `edge.weight` is 1."""

    weighted: bool = field(default=False, kw_only=True, metadata={"description": "Heed the edges' weights"})

    def heeds_weights(self) -> bool:
        return self.weighted or self.weight is not None
