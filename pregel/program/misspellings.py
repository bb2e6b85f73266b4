"""Finds members of a program's class that are probably misspellings of names that the engine reads.

These are warnings and not errors, because a working program may own a helper with such a name. A member
that the program itself uses is taken for a helper, and is not reported.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from pregel.program.declaration import Declaration, closest, near_miss
from pregel.program.fingerprint import Walk, members
from pregel.program.model import GASProgram
from pregel.program.parameters import METADATA

# Each name that the engine reads, with its synonyms, which a comparison of spellings would miss.
_METHODS = {
    "combine": ("merge", "reduce", "reducer", "combine_messages", "merge_messages", "message_combiner"),
    "output": ("result", "to_row", "get_output"),
    "coordinate": ("master", "master_compute", "hook"),
    "summarize": ("summary",),
}
_SETTINGS = {
    "undirected": ("symmetric",),
    "merge_edges": (),
    "coordinate_always": (),
    "keep_loops": ("loops", "self_loops"),
    "negative_weights": (),
    "order_by": ("order", "ordering", "sort", "sort_by", "sorted_by"),
}
_GAS_METHODS = {"initial": ("init", "initialize", "initial_value"), "scatter": ("signal", "wake")}
_GAS_SETTINGS = {
    "gather_from": ("gather_edges",),
    "scatter_to": ("scatter_edges",),
    "asynchronous": ("async",),
}
_BOUNDS = {"min": "ge", "minimum": "ge", "gte": "ge", "max": "le", "maximum": "le", "lte": "le"}


def warnings_for(name: str, declaration: Declaration, params: Mapping[str, Any]) -> list[str]:
    """`params` are the job's checked parameters."""
    suspects = dict(_misspelt_members(declaration)) | dict(_settings_given_as_parameters(declaration, params))
    if suspects:
        (walk := Walk()).digest(declaration)
        suspects = {member: remark for member, remark in suspects.items() if member not in walk.names_used}
    return [f"{name}: {remark}" for remark in (*suspects.values(), *_misspelt_metadata(declaration))]


def _misspelt_members(declaration: Declaration) -> Iterator[tuple[str, str]]:
    gas = declaration.model is GASProgram
    methods, settings = (_METHODS | _GAS_METHODS, _SETTINGS | _GAS_SETTINGS) if gas else (_METHODS, _SETTINGS)
    taken = {*vars(declaration.model), *methods, *settings, *declaration.roles.values()}
    taken |= {*declaration.aggregators, *declaration.shared, *declaration.sums, declaration.tally or ""}
    taken |= {*declaration.scratches, *declaration.sets, *declaration.properties, *declaration.steps}
    taken |= declaration.tables.keys()
    for name, member in members(declaration.cls).items():
        is_method = callable(member) or isinstance(member, staticmethod | classmethod)
        meant = near_miss(name, methods if is_method else settings)
        if meant and name not in taken and not _defined_beside(declaration.cls, name, meant):
            yield name, f"{name} is ignored, since pregel reads no such name: did you mean {meant}?"


def _defined_beside(cls: type, name: str, meant: str) -> bool:
    """Whether the right name is defined too. A base class does not count, since an override was meant."""
    return meant in next(vars(base) for base in cls.__mro__ if name in vars(base) or meant in vars(base))


def _settings_given_as_parameters(
    declaration: Declaration, params: Mapping[str, Any]
) -> Iterator[tuple[str, str]]:
    """An annotation makes a class attribute a dataclass field, of which pregel reads only the default."""
    for name in (_SETTINGS.keys() - {"undirected"}) & params.keys():  # That one may be a parameter.
        given = tuple(params[name]) if isinstance(params[name], list) else params[name]
        if given != getattr(declaration.cls, name):
            yield name, f"{name}={params[name]!r} is ignored, since pregel reads {name} from the class"


def _misspelt_metadata(declaration: Declaration) -> Iterator[str]:
    for name, parameter in declaration.parameters.items():
        given = parameter.metadata or {}
        for key in map(str, given):
            meant = _BOUNDS.get(key.lower()) or closest(key.lower(), *METADATA)
            if meant and meant not in given:
                yield f"the metadata {key!r} of {name} is ignored: did you mean {meant!r}?"
