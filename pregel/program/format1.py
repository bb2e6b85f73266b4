"""Reads the programs that release 0.1.0 stored, in format 1.

That release pickled its own classes, and its fingerprints covered their names and some of its code. This
module keeps those names and that code as they were, so that the rest of the package is free to change.
"""

import inspect
import io
from collections.abc import Iterator
from typing import Any, NamedTuple

from pregel.program import pickling
from pregel.program.aggregators import Aggregator, Shared
from pregel.program.declaration import Declaration
from pregel.program.fingerprint import Walk, members
from pregel.program.stable_names import OBJECTS, stable_name
from pregel.program.values import Layout, VertexId

_MODULES = ("pregel.errors", *(f"pregel.program.{name}" for name in ("aggregators", "model", "values")))


def loads(pickled: bytes) -> Declaration:
    """Unpickles into stand-ins for the old classes, and reads the newest format's fields from those."""
    unpickler = _Unpickler(io.BytesIO(pickled))
    old = unpickler.load()
    # The memo holds every object that was unpickled, including aggregators that a subclass overrides.
    for member in unpickler.memo.copy().values():
        if isinstance(member, Aggregator | Shared):
            state = dict(vars(member))
            vars(member).clear()
            names = ("value", "initial", "combine") if isinstance(member, Aggregator) else ("value",)
            fields = {name: state.pop(name) for name in names}
            fields["layout"] = _layout_fields(state.pop("layout"))
            pickling.fill_aggregator(member, fields | {"attributes": state})
    return pickling.declaration_from(
        {
            "class": old.cls,
            "parameters": {name: parameter._asdict() for name, parameter in old.parameters.items()},
            "value": _layout_fields(old.value),
            "message": _layout_fields(old.message),
            "row": old.row and _layout_fields(old.row),
            "order_by": old.order_by,
            "aggregators": old.aggregators,
            "shared": old.shared,
        }
    )


def fingerprint(declaration: Declaration) -> str:
    """What release 0.1.0 would have recorded for this program."""
    return _Walk().digest(declaration)


class _Attributes:
    """Stands in for `Declaration` and `Layout`, whose pickles only set attributes."""


class _Parameter(NamedTuple):
    type: Any
    choices: Any
    many: bool
    optional: bool
    default: Any
    metadata: Any


def _layout_fields(old: Any) -> dict[str, Any]:
    parts = [_layout_fields(field) for field in old.fields]
    return {"type": old.kind, "fields": parts, "optional": old.optional, "narrows": old.narrows}


class _Unpickler(pickling.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case ("pregel.program.declaration", "Declaration") | ("pregel.program.values", "Layout"):
                return _Attributes
            case "pregel.program.declaration", "Parameter":
                return _Parameter
        if module in _MODULES and name.removeprefix("_") in OBJECTS:
            return OBJECTS[name.removeprefix("_")]
        return super().find_class(module, name)


# The byte code of these three is in the fingerprint of every program with a `Sum`, `Min` or `Max`.
_COMBINERS: dict[str | None, Any] = {
    "sum": lambda a, b: a + b,
    "least": lambda a, b: b if b < a else a,
    "greatest": lambda a, b: b if b > a else a,
}


class _Walk(Walk):
    def tokens(self, thing: Any, names: list[str]) -> Iterator[str | bytes]:
        if thing is VertexId:
            yield "NewType"
            for part in "pregel.program.values", "VertexId":
                yield from self.tokens(part, names)
        elif isinstance(thing, Layout):
            yield "Layout"
            for part in self._parts(thing, names):
                yield from self.tokens(part, names)
        else:
            yield from self._contents(_COMBINERS.get(stable_name(thing), thing), names)

    def _members(self, cls: type) -> dict[str, Any]:
        return members(cls)

    def _annotations(self, cls: type) -> Iterator[str | bytes]:
        yield repr(inspect.get_annotations(cls)).replace(repr(VertexId), "pregel.program.values.VertexId")
