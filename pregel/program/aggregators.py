"""Values that the whole graph shares: aggregators flow to the master compute, shared values from it."""

from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

from pregel.errors import BadParameter
from pregel.program.values import ArrayType, Layout

T = TypeVar("T")


class Shared(Generic[T]):
    """A value that `coordinate` sets, and vertices read from the next superstep on.

    It starts at zero, or at a named tuple's defaults.
    """

    def __init__(self, type: type[T] | ArrayType) -> None:
        self.layout = Layout.of(type)
        self.value: T = self.layout.initial()


class Aggregator(Generic[T]):
    """Folds what vertices `add` in one superstep into the `value` that the next one reads.

    `combine` must be associative and commutative, and `initial` must be neutral to it: each chunk of
    vertices starts from `initial`. It is also the `value` after a superstep in which nothing was added.
    """

    def __init__(self, type: type[T] | ArrayType, initial: T, combine: Callable[[T, T], T]) -> None:
        self.layout = Layout.of(type)
        self.initial = initial
        self.combine = combine
        self.value = initial

    def add(self, amount: T) -> None:
        raise TypeError("only a vertex can add to an aggregator; coordinate sets Shared values")


class Sum(Aggregator[T]):
    """The sum of ints or floats, or that of arrays of one length, item by item."""

    def __init__(self, type: type[T] | ArrayType) -> None:
        layout = Layout.of(type)
        if layout.kind not in (int, float):
            raise BadParameter("Sum takes int, float or an Array of them; for other types, use Aggregator")
        super().__init__(type, layout.filled(0, 0.0, False), plus_items if layout.is_array else plus)


class Sums(Generic[T]):
    """A sum of ints or floats for each vertex id. Like any aggregator, it starts afresh in each superstep."""

    def __init__(self, type: type[T]) -> None:
        if type not in (int, float):
            raise BadParameter("Sums takes int or float")
        self.layout = Layout.of(type)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.layout.kind,)

    def add(self, id: int, amount: T) -> None:
        raise TypeError("only a vertex can add to Sums")

    def __getitem__(self, id: int) -> T:
        """What was added for this id in the last superstep."""
        raise TypeError("only a vertex can read these")


class Totals(Sums[T]):
    """`Sums` that are kept from superstep to superstep. Vertices read them, and `coordinate` cannot."""

    def set(self, id: int, value: T) -> None:
        """Adds the difference from the cell's total. So only one vertex may set a cell in a superstep."""
        raise TypeError("only a vertex can set Totals")


class Tally:
    """Adds up floats by key, for the computing vertex alone. A key is any int below `num_vertices`.

    It is empty whenever a vertex begins to compute, and gives `(key, sum)` in the order of first addition.
    """

    def __reduce__(self) -> tuple[Any, ...]:
        return Tally, ()

    def add(self, key: int, amount: float) -> None:
        raise TypeError("only a vertex can use a Tally")

    def clear(self) -> None:
        raise TypeError("only a vertex can use a Tally")

    def __getitem__(self, key: int) -> float:
        raise TypeError("only a vertex can use a Tally")

    def __iter__(self) -> Iterator[tuple[int, float]]:
        raise TypeError("only a vertex can use a Tally")

    def __len__(self) -> int:
        return 0


class Scratch(Generic[T]):
    """Working memory: each thread's own array, with an int or a float for each vertex.

    It is filled once, and not for each vertex that computes, so using a few cells costs only those few. A
    vertex must therefore put `fill` back where it wrote, or else read only what it has written itself.
    """

    def __init__(self, type: type[T], fill: float = 0) -> None:
        if type not in (int, float):
            raise BadParameter("Scratch takes int or float")
        self.layout, self.fill = Layout.of(type), fill

    def __reduce__(self) -> tuple[Any, ...]:
        return Scratch, (self.layout.kind, self.fill)

    def array(self) -> Any:
        raise TypeError("only a vertex can use a Scratch")


class Min(Aggregator[T]):
    """The least value, or the type's largest if there is none. Named tuples compare field by field."""

    def __init__(self, type: type[T]) -> None:
        super().__init__(type, _ordered(type).filled(2**63 - 1, float("inf"), True), least)


class Max(Aggregator[T]):
    """The greatest value, or the type's smallest if there is none. Named tuples compare field by field."""

    def __init__(self, type: type[T]) -> None:
        super().__init__(type, _ordered(type).filled(-(2**63), float("-inf"), False), greatest)


def _ordered(type: Any) -> Layout:
    if Layout.of(type).arrays:
        raise BadParameter("arrays have no order, so Min and Max cannot take them: use Aggregator")
    return Layout.of(type)


def plus_items(a: Any, b: Any) -> Any:
    if len(a) == 0 or len(b) == 0:
        return b if len(a) == 0 else a
    if len(a) != len(b):
        raise ValueError("a Sum was given arrays of different lengths")
    return a + b


def plus(a: T, b: T) -> T:
    return a + b  # type: ignore[operator, no-any-return]


def least(a: T, b: T) -> T:
    return b if b < a else a  # type: ignore[operator]


def greatest(a: T, b: T) -> T:
    return b if b > a else a  # type: ignore[operator]
