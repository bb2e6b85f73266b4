"""The names under which stored programs and fingerprints refer to pregel's own objects.

A pickle normally refers to a class by its module and name, so moving the class would break every stored
job. Stored programs use the names in this table instead. An entry may be added or may point at a
renamed object, but its name is part of the stored format, and never changes.
"""

from typing import Any

from pregel import errors, program
from pregel.program import aggregators, model

OBJECTS: dict[str, Any] = {
    **{name: getattr(program, name) for name in program.__all__},
    **{name: member for name, member in vars(errors).items() if isinstance(member, type)},
    "Edges": model.Edges,
    "Program": model.Program,
    "sum": aggregators.plus,
    "sum of arrays": aggregators.plus_items,
    "least": aggregators.least,
    "greatest": aggregators.greatest,
}

_NAMES = {id(member): name for name, member in OBJECTS.items()}


def stable_name(thing: object) -> str | None:
    return _NAMES.get(id(thing))
