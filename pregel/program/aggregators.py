"""The class attributes through which a program's vertices share values, and their working memory."""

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
        """The current value."""


class Aggregator(Generic[T]):
    """Combines what vertices `add` in one superstep into a `value`, which the next superstep can read.

    `combine` must be associative and commutative. `initial` must be its identity, as 0 is for a sum, because
    it is combined in many times. After a superstep in which nothing was added, `value` is `initial`.
    """

    def __init__(self, type: type[T] | ArrayType, initial: T, combine: Callable[[T, T], T]) -> None:
        self.layout = Layout.of(type)
        self.initial = initial
        self.combine = combine
        self.value = initial
        """The aggregate of the last superstep."""

    def add(self, amount: T) -> None:
        """Combines the amount into this superstep's aggregate."""
        raise TypeError("only a vertex can add to an aggregator; coordinate sets Shared values")


class Sum(Aggregator[T]):
    """An aggregator that adds up ints or floats, or arrays of one length item by item."""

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
        """Adds the amount to the sum of the vertex `id`, from the next superstep on."""
        raise TypeError("only a vertex can add to Sums")

    def __getitem__(self, id: int) -> T:
        """What was added for this id in the last superstep."""
        raise TypeError("only a vertex can read these")


class Totals(Sums[T]):
    """`Sums` that accumulate over all supersteps. Vertices can read them, but `coordinate` cannot."""

    def set(self, id: int, value: T) -> None:
        """Sets a total by adding the difference, so only one vertex may set it in any superstep."""
        raise TypeError("only a vertex can set Totals")


class Tally:
    """A fast counter of floats by key, private to the computing vertex. A key is an int below `num_vertices`.

    It is empty whenever a vertex begins to compute. `tally[key]` reads a sum, and a loop gives `(key, sum)`
    in the order in which the keys were first added.
    """

    def __reduce__(self) -> tuple[Any, ...]:
        return Tally, ()

    def add(self, key: int, amount: float) -> None:
        """Adds the amount to the key's sum."""
        raise TypeError("only a vertex can use a Tally")

    def clear(self) -> None:
        """Removes every key."""
        raise TypeError("only a vertex can use a Tally")

    def __getitem__(self, key: int) -> float:
        raise TypeError("only a vertex can use a Tally")

    def __iter__(self) -> Iterator[tuple[int, float]]:
        raise TypeError("only a vertex can use a Tally")

    def __len__(self) -> int:
        return 0


class Scratch(Generic[T]):
    """Working memory: an array for each thread, with an int or a float for each vertex of the graph.

    The array is filled with `fill` only once, and is not reset between vertices. So a vertex must restore
    `fill` wherever it wrote, or else read only what it has written itself.
    """

    def __init__(self, type: type[T], fill: float = 0) -> None:
        if type not in (int, float):
            raise BadParameter("Scratch takes int or float")
        self.layout, self.fill = Layout.of(type), fill

    def __reduce__(self) -> tuple[Any, ...]:
        return Scratch, (self.layout.kind, self.fill)

    def array(self) -> Any:
        """This thread's numpy array."""
        raise TypeError("only a vertex can use a Scratch")


class Min(Aggregator[T]):
    """Aggregates the least value. It starts at the type's largest. Named tuples compare by field."""

    def __init__(self, type: type[T]) -> None:
        super().__init__(type, _ordered(type).filled(2**63 - 1, float("inf"), True), least)


class Max(Aggregator[T]):
    """Aggregates the greatest value. It starts at the type's smallest. Named tuples compare by field."""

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
