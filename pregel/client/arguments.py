"""Turns the programs and values that a caller passes into what a request can hold."""

import os
import re
from collections.abc import Iterable, Mapping
from typing import Any

from pregel.client.job_rows import JobRows
from pregel.errors import BadParameter
from pregel.graph.key_spelling import for_json
from pregel.program import model

Program = str | os.PathLike[str] | model.Program | type[model.Program]


def plain(value: Any) -> Any:
    """Keys from numpy or in any collection, as plain numbers, text or a list. Other types are spelled.

    A mapping stays as it is.
    """
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return value
    is_collection = isinstance(value, Iterable) and not isinstance(value, str | bytes)
    return list(map(plain, value)) if is_collection else for_json(value)


def sendable(value: Any) -> Any:
    """A result that stands in for a column is sent as its job's id."""
    if isinstance(value, JobRows):
        return f"job:{value.job.id}"
    return (
        {for_json(plain(key)): cell for key, cell in value.items()} if isinstance(value, Mapping) else value
    )


def identified(program: Program) -> tuple[str, type | str | None, dict[str, Any]]:
    """A program's name, its code if that is the caller's own, and the parameters that came with it."""
    if isinstance(program, model.Program):
        from pregel.program import parameters

        return type(program).__name__, type(program), parameters.of(program)
    if isinstance(program, type):
        return program.__name__, program, {}
    if not isinstance(program, str | os.PathLike):
        raise BadParameter(
            f"cannot run {program!r}: give an algorithm's name, a file, or a program such as a VertexProgram"
        )
    text = os.fspath(program)
    return text, text if re.search(r"\.py(:\w+)?$", text) else None, {}
