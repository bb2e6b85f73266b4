"""The two parameters with which an algorithm is asked to heed weights."""

from dataclasses import dataclass, field

from pregel import EdgeColumn

TOO_LARGE = "the weights are too large to add up: divide them all by one number"


@dataclass(frozen=True)
class AlwaysWeighted:
    """The engine puts the named column in the place of every `edge.weight`."""

    weight: EdgeColumn[float] | None = field(
        default=None,
        kw_only=True,
        metadata={"description": "An edge column to take the weights from", "weights": True},
    )


@dataclass(frozen=True)
class Weighted(AlwaysWeighted):
    """Unless one of the two parameters is given, every `edge.weight` is 1."""

    weighted: bool = field(default=False, kw_only=True, metadata={"description": "Heed the edges' weights"})

    def heeds_weights(self) -> bool:
        return self.weighted or self.weight is not None
