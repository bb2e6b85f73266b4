"""The two parameters that ask an algorithm to use weights."""

from dataclasses import dataclass, field

from pregel import EdgeColumn

TOO_LARGE = "the weights are too large to add up: divide them all by one number"


@dataclass(frozen=True)
class AlwaysWeighted:
    """If `weight` names a column, `edge.weight` reads that column."""

    weight: EdgeColumn[float] | None = field(
        default=None,
        kw_only=True,
        metadata={"description": "An edge column to take the weights from", "weights": True},
    )


@dataclass(frozen=True)
class Weighted(AlwaysWeighted):
    """Unless one of the two parameters is given, every `edge.weight` is 1."""

    weighted: bool = field(default=False, kw_only=True, metadata={"description": "Use the edges' weights"})

    def uses_weights(self) -> bool:
        return self.weighted or self.weight is not None
