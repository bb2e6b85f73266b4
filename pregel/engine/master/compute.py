"""Master compute: reduces the workers' partial aggregates at each barrier, and calls `coordinate`."""

import functools
import math
import operator
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from pregel.engine.protocol import MasterState, Report
from pregel.errors import JobFailed
from pregel.program import Step, Sums, Totals
from pregel.program.code import Code, failure
from pregel.program.values import Layout


class MasterCompute:
    def __init__(self, code: Code, arguments: Mapping[str, Any], saved: MasterState | None) -> None:
        declaration = code.declaration
        self._name = code.name
        self.program = declaration.instance(arguments)
        self._aggregators = {name: getattr(self.program, name) for name in declaration.aggregators}
        self._members = self._aggregators | {name: getattr(self.program, name) for name in declaration.shared}
        self._sums = {
            name: _MasterSums(sums.layout)
            for name, sums in declaration.sums.items()
            if not isinstance(sums, Totals)
        }
        for name, sums in self._sums.items():
            object.__setattr__(self.program, name, sums)
        self._neutral = {
            name: member.layout.frozen_copy(member.layout.unpack(member.layout.pack(member.initial)))
            for name, member in self._aggregators.items()
        }
        for name in () if saved else self._aggregators:
            self._check_neutral(name)
        self._holds_arrays = any(member.layout.arrays for member in self._members.values())
        self._last_packed: list[Any] = []  # the objects from which `values` was packed
        self._last_logged: dict[str, tuple[bytes, Any]] = {}  # a cache: bytes, and their JSON value
        self.summary: dict[str, Any] = saved.summary if saved else {}
        self.arguments: dict[str, bytes] = {}  # the running step's arguments, packed as a shared value
        self.totals: dict[str, Any] = {}  # each aggregator's total over all supersteps of the running step
        self.set_values(saved.values if saved else {})

    def set_values(self, packed: Mapping[str, bytes]) -> None:
        """Sets the given aggregates and shared values, and updates `values`, which workers are sent."""
        for name in packed.keys() & self._members.keys():
            self._members[name].value = self._members[name].layout.unpack(packed[name])
        self._last_packed = []
        self.values: dict[str, bytes] = self._packed()

    def barrier(self, superstep: int, messages: int, reports: Sequence[Report]) -> Step:
        """Reduces each aggregator, and calls `coordinate`.

        Partial values are combined in the order of their chunks, so rounding does not depend on the number of
        threads or workers.
        """
        step = Step(superstep, messages, self.summary)
        partials = [report.aggregates for report in reports if report.aggregates]
        for name, sums in self._sums.items():
            sums.parts = [part for report in reports for part in (report.sums or {}).get(name, ())]
        try:
            for name, aggregator in self._aggregators.items():
                if not partials:
                    aggregator.value = self._neutral[name]
                    continue
                layout = aggregator.layout
                parts = _unpacked(layout, b"".join([partial.get(name, b"") for partial in partials]))
                total = functools.reduce(aggregator.combine, parts, aggregator.initial)
                aggregator.value = layout.unpack(layout.pack(total))
                if self.totals:
                    self.totals[name] = aggregator.combine(self.totals[name], aggregator.value)
            has_aggregated = bool(partials) or any(sums.parts for sums in self._sums.values())
            if self.program.coordinate_always or has_aggregated or superstep == 0:
                self.program.coordinate(step)
            self.values = self._packed()
            self.summary = step.summary
        except (Exception, SystemExit) as error:
            raise failure(self._name, f"coordinate, after superstep {superstep}", error) from None
        return step

    def aggregates(self) -> dict[str, Any]:
        return {name: jsonable(aggregator.value) for name, aggregator in self._aggregators.items()}

    def _check_neutral(self, name: str) -> None:
        """Every chunk starts from the initial value, so one that is not neutral would count many times."""
        aggregator, initial = self._aggregators[name], self._neutral[name]
        try:
            twice = aggregator.layout.pack(aggregator.combine(initial, initial))
        except Exception:  # A `combine` need not be able to take the initial value on both sides.
            return
        pairs = zip(*map(aggregator.layout.to_words, (initial, aggregator.layout.unpack(twice))), strict=True)
        if not all(np.array_equal(a, b, equal_nan=True) for a, b in pairs):
            raise JobFailed(
                f"{self._name}: the initial value of the aggregator {name} is not neutral, since combining "
                "it with itself changes it. Start from a neutral value, such as 0 for a sum"
            )

    def add_to_totals(self, logs: Mapping[str, Any]) -> None:
        """Adds the aggregates of the compiled loop's supersteps to `totals`."""
        for name in self.totals.keys() & logs.keys():
            aggregator = self._aggregators[name]
            logged = _unpacked(aggregator.layout, logs[name].tobytes())
            self.totals[name] = functools.reduce(aggregator.combine, logged, self.totals[name])

    def logged_aggregates(self, logs: Mapping[str, Any], row: int) -> dict[str, Any]:
        """Like `aggregates`, for the superstep in that row of the compiled loop's logs."""
        for name, log in logs.items():
            packed = log[row].tobytes()
            if packed != self._last_logged.get(name, (None,))[0]:
                self._last_logged[name] = packed, jsonable(self._aggregators[name].layout.unpack(packed))
        return {name: self._last_logged[name][1] for name in logs}

    def _packed(self) -> dict[str, bytes]:
        """Packs every value, unless all are the same objects as before. Arrays can change in place."""
        current = [member.value for member in self._members.values()]
        if (
            self._last_packed
            and not self._holds_arrays
            and all(map(operator.is_, current, self._last_packed))
        ):
            return self.values
        self._last_packed = current
        return {
            name: member.layout.pack(member.value) for name, member in self._members.items()
        } | self.arguments


class _MasterSums(Sums[Any]):
    """A `Sums` as `coordinate` sees it. Workers send their parts only if `coordinate` names the `Sums`."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.parts: list[Any] = []
        self._added_up: tuple[object, Any] = None, None

    def __getitem__(self, id: int) -> Any:
        if self._added_up[0] is not self.parts:
            cells = np.zeros(
                max((int(part.slots.max()) + 1 for part in self.parts), default=0), self.layout.format
            )
            for part in self.parts:
                np.add.at(cells, part.slots, part.rows.ravel().view(cells.dtype))
            self._added_up = self.parts, cells
        cells = self._added_up[1]
        return cells[id].item() if 0 <= id < len(cells) else self.layout.kind()


def _unpacked(layout: Layout, words: bytes) -> Iterable[Any]:
    if layout.fields or layout.is_array or layout.kind is bool:
        return layout.unpack_each(words)
    return memoryview(words).cast("d" if layout.kind is float else "q")


def jsonable(value: Any, finite: bool = True) -> Any:
    """With `finite`, infinities and NaN become None, as strict JSON needs."""
    if type(value) is int or (type(value) is float and math.isfinite(value)):
        return value
    if hasattr(value, "_asdict"):
        value = value._asdict()
    elif hasattr(value, "tolist"):
        value = value.tolist()
    match value:
        case float() if finite and not math.isfinite(value):
            return None
        case None | int() | float() | str():
            return value
        case list() | tuple():
            return [jsonable(item, finite) for item in value]
        case Mapping():
            return {str(key): jsonable(item, finite) for key, item in value.items()}
    raise JobFailed(f"a summary must fit in JSON, which a {type(value).__name__} does not")
