"""Binds a program to a worker, by storing its parameters, columns and aggregators for compiled code."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from pregel.compiler.heap import ScratchHeap
from pregel.compiler.memory import Cells, OptionalField, StringArray, Struct
from pregel.engine.compute.aggregates import Aggregates
from pregel.engine.compute.columns import open_column
from pregel.engine.compute.properties import PropertyCells, PropertyStores
from pregel.engine.compute.scratch import ThreadScratch
from pregel.engine.compute.sets import WorkerSets
from pregel.engine.compute.sums import Adder, WorkerSums
from pregel.engine.compute.tables import WorkerTables
from pregel.engine.compute.tally import ThreadTally
from pregel.engine.memory import MemoryBudget
from pregel.engine.messaging.exchange import values_channel
from pregel.engine.messaging.inbox import Items
from pregel.engine.protocol import Assignment
from pregel.engine.threads import ThreadPool
from pregel.engine.topology.edges import Cursor, bisect
from pregel.engine.topology.partitions import Partitions
from pregel.program.declaration import Declaration, Parameter
from pregel.program.step_programs import ARGUMENTS
from pregel.program.values import Layout


class TupleParameter(Items):
    """A parameter that is a tuple. Its length is no part of its type, so it needs no new compilation."""

    def __init__(self, kind: type, items: tuple[Any, ...]) -> None:
        super().__init__(_stored(kind, items))
        self._count = len(items)
        self._sorted = _stored(kind, sorted(items))

    def __contains__(self, item: Any) -> bool:
        position = bisect(self._sorted, 0, self._count, item)
        return position < self._count and self._sorted[position] == item


def _stored(kind: type, items: Sequence[Any]) -> Any:
    if kind is str:
        return StringArray(pa.array([*items, ""], pa.large_string()))
    cells = Cells(Layout.of(kind), len(items))
    for index, item in enumerate(items):
        cells[index] = item
    return cells


class Binding:
    """The state that a program's threads share. It builds the program as a struct or a Python instance."""

    def __init__(
        self,
        assignment: Assignment,
        partitions: Partitions,
        budget: MemoryBudget,
        properties: Mapping[str, PropertyStores],
        tables: WorkerTables | None = None,
    ) -> None:
        declaration, arguments = assignment.code.declaration, assignment.arguments
        self._declaration, self._arguments = declaration, arguments
        self._properties, self._budget, self._tables = properties, budget, tables
        self.aggregates = Aggregates(declaration, len(partitions.partition_of_chunk), budget)
        vertices, self._partition_of_chunk = partitions.graph.vertices, partitions.partition_of_chunk
        self._sums = {name: WorkerSums(sums, vertices, budget) for name, sums in declaration.sums.items()}
        self._sets = {name: WorkerSets(partitions, sets.sized) for name, sets in declaration.sets.items()}
        # Vertices add to these, and what they have added reaches every worker at the barrier.
        self.sums: dict[str, WorkerSums | WorkerSets] = {**self._sums, **self._sets}
        self._members = {*declaration.shared, *declaration.aggregators, *declaration.sums, declaration.tally}
        self._members |= {*declaration.scratches, *declaration.sets, *declaration.properties, ARGUMENTS}
        self._members |= declaration.tables.keys()

        instance = declaration.instance(arguments)
        self.seed = seed if isinstance(seed := getattr(instance, "seed", 0), int | float | str) else 0
        self._fields, self._columns = {}, {}
        self.fallback_reason: str | None = None
        for name, parameter in declaration.parameters.items():
            if parameter.column and name != declaration.weight_column:
                self._columns[name] = open_column(name, assignment, partitions)
            else:
                self._fields[name] = _field(parameter, getattr(instance, name))
        for name in vars(instance).keys() - declaration.parameters.keys() - self._members:
            self.fallback_reason = f"the attribute {name} is not a dataclass field"

    @property
    def words(self) -> int:
        """An upper bound on the words that `struct` takes from an arena."""
        return 80 * (len(self._members) + len(self._declaration.parameters) + 1)

    def for_step(self, declaration: Declaration) -> "Binding":
        """The steps of an algorithm share everything but their aggregates, which the master gives them."""
        binding = copy.copy(self)
        binding._declaration = declaration
        binding.aggregates = Aggregates(declaration, len(self._partition_of_chunk), self._budget)
        return binding

    def begin_superstep(self, pool: ThreadPool) -> None:
        """Lets vertices read what was added to each `Sums` and joined in each `Sets` before the barrier."""
        for sums in self._sums.values():
            sums.begin_superstep()
        for sets in self._sets.values():
            sets.begin_superstep(pool)

    def adder(self) -> Adder | None:
        """A linked list with an `Adder` for each `Sums`. Call it after every thread has been built."""
        chain = None
        for sums in self._sums.values():
            chain = Adder(sums, self._partition_of_chunk, chain)
        return chain

    def struct(self, cursor: Cursor, scratch: ScratchHeap) -> Struct:
        """The program as compiled code on that cursor's thread sees it."""
        fields = self._for_thread(cursor, scratch) | self._fields
        for name, reader in self._columns.items():
            optional = self._declaration.parameters[name].optional
            fields[name] = (
                OptionalField(reader(cursor), self._arguments[name] is not None)
                if optional
                else reader(cursor)
            )
        struct = Struct(5 * len(fields) + 1)  # The widest field, an optional str, takes five words.
        vars(struct)["__source__"] = self._declaration.cls
        for name, field in fields.items():
            setattr(struct, name, field)
        return struct

    def instance(self, cursor: Cursor, scratch: ScratchHeap) -> Any:
        """The program as Python sees it, over the same aggregators."""
        instance = self._declaration.instance(self._arguments)
        given = {
            name: reader(cursor)
            for name, reader in self._columns.items()
            if self._arguments[name] is not None
        }
        for name, member in (self._for_thread(cursor, scratch) | given).items():
            object.__setattr__(instance, name, member)
        return instance

    def _for_thread(self, cursor: Cursor, scratch: ScratchHeap) -> dict[str, Any]:
        declaration, members = self._declaration, dict[str, Any](self.aggregates.for_thread(cursor))
        if declaration.tally:
            members[declaration.tally] = ThreadTally(cursor)
        if self._tables:
            members |= self._tables.for_thread(cursor)
        for name, declared in declaration.scratches.items():
            members[name] = ThreadScratch(declared, cursor.vertices)
        for name, sums in self.sums.items():
            members[name] = sums.for_thread(cursor)
        for name in declaration.properties:
            members[name] = PropertyCells(self._properties[values_channel(name)], cursor, scratch)
        return members


def _field(parameter: Parameter, value: Any) -> Any:
    kind = str if parameter.column else parameter.kind if parameter.kind in (float, bool, str) else int
    if parameter.many:
        field: Any = TupleParameter(kind, value or ())
    else:
        field = kind() if value is None else kind(value)
    return OptionalField(field, value is not None) if parameter.optional else field
