"""Checks what `run` has passed to `job.run`. A mistake is raised there, so that it gets the user's line."""

import inspect
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pregel.program import Property, VertexId
from pregel.program.declaration import Declaration
from pregel.program.features import names_reached


def step_name(declaration: Declaration, step: Any) -> str:
    method = getattr(step, "__func__", step)
    for name in declaration.steps:
        if getattr(declaration.cls, name) is method:
            return name
    raise TypeError(f"job.run takes a method with @step, which {getattr(step, '__name__', step)!r} is not")


def all_arguments(declaration: Declaration, name: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """The step's arguments in the order of its parameters, with defaults filled in."""
    wanted = declaration.steps[name].arguments
    if unknown := given.keys() - wanted.keys():
        raise TypeError(f"the step {name} has no parameter {min(unknown)}")
    parameters = inspect.signature(getattr(declaration.cls, name)).parameters
    arguments = {key: given.get(key, parameters[key].default) for key in wanted}
    if missing := [parameter for parameter, value in arguments.items() if value is inspect.Parameter.empty]:
        raise TypeError(f"the step {name} needs the argument {missing[0]}")
    return arguments


def member_name(declaration: Declaration, member: Any, refusal: str, *kinds: type) -> str:
    """The name of a property or of sets. It must be an instance of one of the kinds, or have cells of one."""
    for name, declared in {**declaration.properties, **declaration.sets}.items():
        kind = _kind_of(declared) if isinstance(declared, Property) else None
        if declared is member and (type(declared) in kinds or kind in kinds):
            return name
    raise TypeError(f"{refusal} of this algorithm")


def _kind_of(member: Property[Any]) -> Any:
    if member.layout.is_array:
        return None
    return int if member.layout.kind is VertexId else member.layout.kind


def check_reads_no_edge_column(step: Declaration) -> None:
    """An edge of a contracted graph stands for many, and so has no cell."""
    columns = {name for name, parameter in step.parameters.items() if parameter.column == "edge"}
    columns -= {step.weight_column}
    if columns and (read := columns & names_reached(step, "compute", "combine", "_on_edge", "_priority")):
        raise TypeError(
            f"the step {step.step} reads the edge column {min(read)}, but a contracted graph has only weights"
        )


def distinct_ids(start: Iterable[int], vertices: int) -> NDArray[np.int64]:
    ids = np.sort(start if isinstance(start, np.ndarray) else np.array(list(start)), axis=None)
    if len(ids) and (ids.dtype.kind not in "iu" or ids[0] < 0 or ids[-1] >= vertices):
        raise IndexError(f"start takes ids, which run from 0 to {vertices - 1}")
    ids = ids.astype(np.int64)
    return np.compress(np.diff(ids, prepend=-1), ids)  # `np.unique` takes seconds for millions.
