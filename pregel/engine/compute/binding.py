"""Binds a program to a worker: its parameters, aggregators and shared values, in words."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pregel.compiler.memory import CACHE_LINE_WORDS, Cells, Maybe, Struct
from pregel.compiler.primitives import like
from pregel.engine.compute.columns import open_column
from pregel.engine.messaging.inbox import Items
from pregel.engine.protocol import Assignment
from pregel.engine.topology.edges import Cursor, bisect
from pregel.engine.topology.partitions import Partitions
from pregel.program import Aggregator
from pregel.program.declaration import Parameter
from pregel.program.values import Layout


class SharedValue(Struct):
    """A shared value, or an aggregator's value from the last superstep."""

    def __init__(self, last: Cells) -> None:
        super().__init__()
        self._last = last

    @property
    def value(self) -> Any:
        return self._last[0]


class ChunkAggregator(SharedValue):
    """An aggregator as one thread sees it. It adds to the partial value of the chunk that is computing.

    The partial values lie a cache line apart, so that threads on neighbouring chunks do not share one.
    """

    def __init__(self, aggregator: Aggregator[Any], last: Cells, partials: Cells, cursor: Cursor) -> None:
        super().__init__(last)
        combine = aggregator.combine
        self._cursor, self._partials = cursor, partials
        # The user's function may be a built-in, such as `max`, which only a Python function can hold.
        self._combine: Callable[[Any, Any], Any] = lambda a, b: combine(a, b)

    def add(self, amount: Any) -> None:
        row = CACHE_LINE_WORDS * self._cursor.chunk
        self._partials[row] = self._combine(self._partials[row], like(self._partials, amount))


class TupleParameter(Items):
    """A parameter that is a tuple. Its length is no part of its type, so it needs no new compilation."""

    def __init__(self, layout: Layout, items: tuple[Any, ...]) -> None:
        super().__init__(Cells(layout, len(items)))
        self._count = len(items)
        self._sorted = Cells(layout, len(items))
        for index, (item, ranked) in enumerate(zip(items, sorted(items), strict=True)):
            self._cells[index], self._sorted[index] = item, ranked

    def __contains__(self, item: Any) -> bool:
        position = bisect(self._sorted, 0, self._count, item)
        return position < self._count and self._sorted[position] == item


class Binding:
    """The words that a program's threads share, and the program over them: for Python and for numba."""

    def __init__(self, assignment: Assignment, partitions: Partitions) -> None:
        declaration, arguments = assignment.code.declaration, assignment.arguments
        chunks = len(partitions.partition_of_chunk)
        self._declaration, self._arguments = declaration, arguments
        members = declaration.shared | declaration.aggregators
        self._last = {name: Cells(member.layout, 1) for name, member in members.items()}
        self._partials, self._initial = {}, {}
        for name, aggregator in declaration.aggregators.items():
            self._initial[name] = np.frombuffer(aggregator.layout.pack(aggregator.initial), np.int64)
            self._partials[name] = Cells(aggregator.layout, CACHE_LINE_WORDS * chunks)
            self._partials[name].words[:] = self._initial[name]

        instance = declaration.instance(arguments)
        self._fields, self._columns = {}, {}
        self.fallback_reason: str | None = None
        for name, parameter in declaration.parameters.items():
            if parameter.column:
                self._columns[name] = open_column(name, assignment, partitions)
            elif parameter.many and parameter.kind is str:
                self.fallback_reason = f"the parameter {name} is a tuple of str"
            else:
                self._fields[name] = _field(parameter, getattr(instance, name))
        for name in vars(instance).keys() - declaration.parameters.keys() - members.keys():
            self.fallback_reason = f"the attribute {name} is not a dataclass field"

    @property
    def words(self) -> int:
        """The most that `struct` takes from an arena."""
        return 64 * (len(self._last) + len(self._declaration.parameters) + 1)

    def struct(self, cursor: Cursor) -> Struct:
        """The program as compiled code on that cursor's thread sees it."""
        fields = self._members(cursor) | self._fields
        for name, reader in self._columns.items():
            optional = self._declaration.parameters[name].optional
            fields[name] = (
                Maybe(reader(cursor), self._arguments[name] is not None) if optional else reader(cursor)
            )
        struct = Struct(5 * len(fields) + 1)  # The widest field, an optional str, takes five words.
        vars(struct)["__source__"] = self._declaration.cls
        for name, field in fields.items():
            setattr(struct, name, field)
        return struct

    def instance(self, cursor: Cursor) -> Any:
        """The program as Python sees it, over the same aggregators."""
        instance = self._declaration.instance(self._arguments)
        given = {
            name: reader(cursor)
            for name, reader in self._columns.items()
            if self._arguments[name] is not None
        }
        for name, member in (self._members(cursor) | given).items():
            object.__setattr__(instance, name, member)
        return instance

    def set_values(self, values: Mapping[str, bytes]) -> None:
        """Takes the master's aggregates and shared values, for the coming superstep to read."""
        for name, last in self._last.items():
            last.bytes[:] = values[name]

    def take_partials(self, chunks: NDArray[np.intp]) -> dict[str, bytes]:
        """What these chunks added to each aggregator. Their partial values start afresh."""
        taken, rows = {}, CACHE_LINE_WORDS * chunks
        for name, partials in self._partials.items():
            taken[name] = partials.words.take(rows, axis=0).tobytes()
            partials.words[rows] = self._initial[name]
        return taken

    def _members(self, cursor: Cursor) -> dict[str, Any]:
        return {name: SharedValue(self._last[name]) for name in self._declaration.shared} | {
            name: ChunkAggregator(aggregator, self._last[name], self._partials[name], cursor)
            for name, aggregator in self._declaration.aggregators.items()
        }


def _field(parameter: Parameter, value: Any) -> Any:
    kind = parameter.kind if parameter.kind in (float, bool, str) else int
    if parameter.many:
        field: Any = TupleParameter(Layout.of(kind), value or ())
    else:
        field = kind() if value is None else kind(value)
    return Maybe(field, value is not None) if parameter.optional else field
