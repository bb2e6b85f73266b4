"""Turns a program's declaration into bytes and back, in the newest format.

The user's own classes and functions are pickled by value, since their source may exist only in a notebook.
No class of pregel's is pickled: the declaration is written as dictionaries of named fields, and whatever
the user's code imports from pregel is written as its stable name. The dictionaries' keys are part of the
stored format.
"""

import contextlib
import copyreg
import io
import marshal
import pickle
import types
import typing
from typing import Any

import cloudpickle

from pregel.errors import BadParameter
from pregel.process import user_code
from pregel.program.aggregators import Aggregator, Shared
from pregel.program.declaration import Declaration, Parameter
from pregel.program.declared_steps import DeclaredStep
from pregel.program.sources import remember_source, source_of
from pregel.program.stable_names import OBJECTS, stable_name
from pregel.program.values import Layout, is_named_tuple

BUILT_INS = "pregel.algorithms."

_FILL = "fill_aggregator"  # the stable name of the function `fill_aggregator`


def dumps(declaration: Declaration) -> bytes:
    """The program's own package is copied even if it is installed, because other nodes may lack it."""
    with user_code.by_value(declaration.cls.__module__.partition(".")[0]), io.BytesIO() as buffer:
        try:
            pickler = _Pickler(buffer)
            # The sources come last, because their list fills while the functions are written.
            pickler.dump(_declaration_fields(declaration) | {"sources": pickler.sources})
        except (pickle.PicklingError, TypeError) as error:
            raise BadParameter(f"{declaration.cls.__name__} cannot be sent to workers: {error}") from None
        return buffer.getvalue()


def loads(pickled: bytes) -> Declaration:
    return declaration_from(Unpickler(io.BytesIO(pickled)).load())


def declaration_from(fields: dict[str, Any]) -> Declaration:
    for code, source in fields.get("sources", ()):
        remember_source(code, source)
    return Declaration(
        fields["class"],
        {name: _parameter_from(parameter) for name, parameter in fields["parameters"].items()},
        _layout_from(fields["value"]),
        _layout_from(fields["message"]),
        fields["row"] and _layout_from(fields["row"]),
        fields["order_by"],
        fields["aggregators"],
        fields["shared"],
        {name: _step_from(step) for name, step in fields.get("steps", {}).items()},
    )


def fill_aggregator(empty: Aggregator[Any] | Shared[Any], fields: dict[str, Any]) -> None:
    """Restores an aggregator or a shared value, without calling a subclass's constructor."""
    vars(empty).update(fields["attributes"])
    empty.layout, empty.value = _layout_from(fields["layout"]), fields["value"]
    if isinstance(empty, Aggregator):
        empty.initial, empty.combine = fields["initial"], fields["combine"]


def _declaration_fields(declaration: Declaration) -> dict[str, Any]:
    return {
        "class": declaration.cls,
        "parameters": {name: _parameter_fields(given) for name, given in declaration.parameters.items()},
        "value": _layout_fields(declaration.value),
        "message": _layout_fields(declaration.message),
        "row": declaration.row and _layout_fields(declaration.row),
        "order_by": declaration.order_by,
        "aggregators": declaration.aggregators,
        "shared": declaration.shared,
        "steps": {name: _step_fields(step) for name, step in declaration.steps.items()},
    }


def _step_fields(step: DeclaredStep) -> dict[str, Any]:
    arguments = {name: layout and _layout_fields(layout) for name, layout in step.arguments.items()}
    return {"message": step.message and _layout_fields(step.message), "arguments": arguments}


def _step_from(fields: dict[str, Any]) -> DeclaredStep:
    arguments = {name: layout and _layout_from(layout) for name, layout in fields["arguments"].items()}
    return DeclaredStep(fields["message"] and _layout_from(fields["message"]), arguments)


def _aggregator_fields(member: Aggregator[Any] | Shared[Any]) -> dict[str, Any]:
    """`attributes` holds whatever a user's subclass has added."""
    fields = {"layout": _layout_fields(member.layout), "value": member.value}
    if isinstance(member, Aggregator):
        fields |= {"initial": member.initial, "combine": member.combine}
    return fields | {"attributes": {name: part for name, part in vars(member).items() if name not in fields}}


def _parameter_fields(parameter: Parameter) -> dict[str, Any]:
    return {
        "type": parameter.kind,
        "choices": parameter.choices,
        "many": parameter.many,
        "optional": parameter.optional,
        "default": parameter.default,
        "metadata": parameter.metadata,
        "column": parameter.column,
        "nullable": parameter.nullable,
    }


def _parameter_from(fields: dict[str, Any]) -> Parameter:
    always = [fields[name] for name in ("type", "choices", "many", "optional", "default", "metadata")]
    return Parameter(*always)._replace(column=fields.get("column"), nullable=fields.get("nullable", False))


def _layout_fields(layout: Layout) -> dict[str, Any]:
    parts = [_layout_fields(field) for field in layout.fields]
    flags = {"optional": layout.optional, "narrows": layout.narrows, "nested": layout.nested}
    return {"type": layout.kind, "fields": parts, "array": layout.is_array, **flags}


def _layout_from(fields: dict[str, Any]) -> Layout:
    parts = tuple(map(_layout_from, fields["fields"]))
    is_array, nested = fields.get("array", False), fields.get("nested", False)
    return Layout(fields["type"], parts, fields["optional"], fields["narrows"], is_array, nested)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, buffer: io.BytesIO) -> None:
        super().__init__(buffer)
        self.sources: list[tuple[types.CodeType, str]] = []

    def persistent_id(self, thing: object) -> str | None:
        return _FILL if thing is fill_aggregator else stable_name(thing)

    def reducer_override(self, thing: object) -> Any:
        if isinstance(thing, types.CodeType):  # cloudpickle drops the file's name, which errors must give
            if source := source_of(thing):
                self.sources.append((thing, source))
            return marshal.loads, (marshal.dumps(thing),)
        if isinstance(thing, Aggregator | Shared):
            create = copyreg.__newobj__  # type: ignore[attr-defined]
            return create, (type(thing),), _aggregator_fields(thing), None, None, fill_aggregator
        recipe = super().reducer_override(thing)
        # Unpickled in the process that made it, a tracked class would be overwritten instead of copied.
        if isinstance(recipe, tuple) and recipe[0] is cloudpickle.cloudpickle._make_skeleton_class:
            *arguments, _tracking_id, extra = recipe[1]
            if is_named_tuple(thing):  # annotations that are strings cannot be resolved without their module
                with contextlib.suppress(NameError):
                    recipe[2][0]["__annotations__"] = typing.get_type_hints(thing)
            return recipe[0], (*arguments, None, extra), *recipe[2:]
        return recipe


class Unpickler(pickle.Unpickler):
    def persistent_load(self, name: str) -> Any:
        return fill_aggregator if name == _FILL else OBJECTS[name]

    def find_class(self, module: str, name: str) -> Any:
        """A subclass of a built-in is stored with that built-in's types, which a rewrite may have dropped.

        An empty class takes the place of each. The program's fingerprint then differs from the stored one,
        so the class is declared again before it runs.
        """
        try:
            return super().find_class(module, name)
        except AttributeError:
            if not module.startswith(BUILT_INS):
                raise
            return type(name, (), {})
