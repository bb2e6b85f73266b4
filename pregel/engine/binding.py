"""Binds a program to a worker: its parameters, aggregators and shared values, in words."""

from collections.abc import Callable, Mapping
from typing import Any

from pregel.compiler.memory import Cells, Maybe, Struct
from pregel.compiler.primitives import like
from pregel.engine.edges import Focus
from pregel.engine.mail import Items
from pregel.program import Aggregator
from pregel.program.declaration import Declaration, Parameter
from pregel.program.values import Layout


class Reading(Struct):
    """A shared value, or an aggregator's value from the last superstep."""

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self._last = Cells(layout, 1)

    @property
    def value(self) -> Any:
        return self._last[0]


class Tally(Reading):
    """An aggregator, with a running value for each of the worker's partitions."""

    def __init__(self, aggregator: Aggregator[Any], focus: Focus, partitions: int) -> None:
        super().__init__(aggregator.layout)
        combine = aggregator.combine
        self._focus = focus
        self._running = Cells(aggregator.layout, partitions)
        self._combine: Callable[[Any, Any], Any] = lambda a, b: combine(a, b)  # theirs may be a built-in

    def add(self, amount: Any) -> None:
        partition = self._focus.partition
        self._running[partition] = self._combine(self._running[partition], like(self._running, amount))


class Several(Items):
    """A parameter that is a tuple. Its length is no part of its type."""

    def __init__(self, layout: Layout, items: tuple[Any, ...]) -> None:
        super().__init__(layout, len(items))
        self._count = len(items)
        self._sorted = Cells(layout, len(items))
        for index, (item, ranked) in enumerate(zip(items, sorted(items), strict=True)):
            self._cells[index], self._sorted[index] = item, ranked

    def __contains__(self, item: Any) -> bool:
        first, span = 0, self._count
        while span > 1:
            half = span >> 1
            first += half * (self._sorted[first + half] <= item)
            span -= half
        return span > 0 and self._sorted[first] == item


class Binding:
    """The program twice over the same aggregators: as an instance for Python, and as a struct for numba."""

    def __init__(
        self, declaration: Declaration, arguments: Mapping[str, Any], focus: Focus, partitions: int
    ) -> None:
        self.tallies = {
            name: Tally(member, focus, partitions) for name, member in declaration.aggregators.items()
        }
        self.readings = {
            name: Reading(member.layout) for name, member in declaration.shared.items()
        } | self.tallies
        self._initial = [
            member.layout.pack(member.initial) * partitions for member in declaration.aggregators.values()
        ]

        self.instance = declaration.instance(arguments)
        self.struct = Struct(5 * len(declaration.parameters) + len(self.readings) + 1)
        vars(self.struct)["__source__"] = declaration.cls
        for name, reading in self.readings.items():
            object.__setattr__(self.instance, name, reading)
            setattr(self.struct, name, reading)
        self.obstacle: str | None = None
        for name, parameter in declaration.parameters.items():
            if parameter.many and parameter.kind is str:
                self.obstacle = f"the parameter {name} is a tuple of str"
            else:
                setattr(self.struct, name, _field(parameter, getattr(self.instance, name)))
        for name in vars(self.instance).keys() - declaration.parameters.keys() - self.readings.keys():
            self.obstacle = f"the attribute {name} is not a dataclass field"

    def begin(self, values: Mapping[str, bytes]) -> None:
        """Starts a superstep, with the coordinator's aggregates and shared values."""
        for name, reading in self.readings.items():
            reading._last.bytes[:] = values[name]
        for tally, initial in zip(self.tallies.values(), self._initial, strict=True):
            tally._running.bytes[:] = initial

    def aggregates(self) -> dict[str, bytes]:
        return {name: bytes(tally._running.bytes) for name, tally in self.tallies.items()}


def _field(parameter: Parameter, value: Any) -> Any:
    kind = parameter.kind if parameter.kind in (float, bool, str) else int
    if parameter.many:
        field: Any = Several(Layout.of(kind), value or ())
    else:
        field = kind() if value is None else kind(value)
    return Maybe(field, value is not None) if parameter.optional else field
