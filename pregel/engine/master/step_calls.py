"""Checks what `run` has passed to `job.run`. A mistake is raised there, so that it gets the user's line."""

import inspect
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pregel.program.declaration import Declaration


def step_name(declaration: Declaration, step: Any) -> str:
    method = getattr(step, "__func__", step)
    for name in declaration.steps:
        if getattr(declaration.cls, name) is method:
            return name
    raise TypeError(f"job.run takes a method with @step, which {getattr(step, '__name__', step)!r} is not")


def all_arguments(declaration: Declaration, name: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """In the order of the step's parameters, and with their defaults."""
    wanted = declaration.steps[name].arguments
    if unknown := given.keys() - wanted.keys():
        raise TypeError(f"the step {name} has no parameter {min(unknown)}")
    parameters = inspect.signature(getattr(declaration.cls, name)).parameters
    arguments = {own: given.get(own, parameters[own].default) for own in wanted}
    if missing := [own for own, value in arguments.items() if value is inspect.Parameter.empty]:
        raise TypeError(f"the step {name} needs the argument {missing[0]}")
    return arguments


def property_name(declaration: Declaration, where: Any) -> str | None:
    for name, own in declaration.properties.items():
        if own is where and own.layout.kind is bool:
            return name
    if where is not None:
        raise TypeError("where takes a Property(bool) of this algorithm")
    return None


def distinct_ids(start: Iterable[int], vertices: int) -> NDArray[np.int64]:
    ids = np.unique(start if isinstance(start, np.ndarray) else np.array(list(start)))
    if len(ids) and (ids.dtype.kind not in "iu" or ids[0] < 0 or ids[-1] >= vertices):
        raise IndexError(f"start takes ids, which run from 0 to {vertices - 1}")
    return ids.astype(np.int64)
