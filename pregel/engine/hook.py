"""The program on the coordinator's side: it folds aggregates, and runs `coordinate` after each barrier."""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any

from pregel.errors import JobFailed
from pregel.program import Step
from pregel.program.code import Code, blame


class Hook:
    def __init__(self, code: Code, arguments: Mapping[str, Any]) -> None:
        declaration = code.declaration
        self._name = code.name
        self._program = declaration.instance(arguments)
        self._aggregators = {name: getattr(self._program, name) for name in declaration.aggregators}
        self._members = self._aggregators | {
            name: getattr(self._program, name) for name in declaration.shared
        }
        self.summary: dict[str, Any] = {}
        self.values = self._packed()

    def barrier(self, superstep: int, messages: int, partials: Sequence[Mapping[str, bytes]]) -> Step:
        """Folds in partition order, so that the bits do not depend on the number of workers."""
        step = Step(superstep, messages, self.summary)
        try:
            for name, aggregator in self._aggregators.items():
                layout, words = aggregator.layout, b"".join(partial[name] for partial in partials)
                parts = (layout.unpack(words, index) for index in range(len(words) // 8 // layout.width))
                aggregator.value = layout.unpack(layout.pack(functools.reduce(aggregator.combine, parts)))
            self._program.coordinate(step)
            self.values = self._packed()
            self.summary = step.summary
        except (Exception, SystemExit) as error:
            raise JobFailed(
                f"{self._name} failed in coordinate, after superstep {superstep}: {blame(error)}"
            ) from None
        return step

    def aggregates(self) -> dict[str, Any]:
        return {name: jsonable(aggregator.value) for name, aggregator in self._aggregators.items()}

    def state(self) -> dict[str, Any]:
        values = {name: packed.hex() for name, packed in self.values.items()}
        return {"values": values, "summary": jsonable(self.summary, finite=False)}

    def restore(self, state: Mapping[str, Any]) -> None:
        self.summary = state["summary"]
        self.values = {name: bytes.fromhex(text) for name, text in state["values"].items()}
        for name, member in self._members.items():
            member.value = member.layout.unpack(self.values[name])

    def _packed(self) -> dict[str, bytes]:
        return {name: member.layout.pack(member.value) for name, member in self._members.items()}


def jsonable(value: Any, finite: bool = True) -> Any:
    """With `finite`, infinities and NaN become None, as strict JSON needs."""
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
