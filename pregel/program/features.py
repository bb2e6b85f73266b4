"""Which parts of the engine a program needs. Nothing is compiled, copied or exchanged for the rest."""

import functools
import inspect
from collections.abc import Mapping
from typing import Any, NamedTuple

from pregel.errors import BadParameter
from pregel.program.aggregators import Totals
from pregel.program.code import Code
from pregel.program.combiners import Combiner, is_running, understood
from pregel.program.declaration import Declaration, check_direction
from pregel.program.fingerprint import Walk, members
from pregel.program.model import GASProgram, Program
from pregel.program.values import Layout


class Change(NamedTuple):
    """What a gather-apply-scatter program broadcasts, for `scatter` to look at."""

    old: Any
    new: Any


class Features(NamedTuple):
    fingerprint: str  # of the code as this process sees it
    message: Layout  # of what travels along edges
    combines: bool  # whether a vertex gets one message at most
    combiner: Combiner | None  # if the engine understands it
    running: bool  # whether a mailbox keeps its message once that has been read
    prioritized: bool  # whether messages wait for their bucket's turn
    always_pushes: bool  # whether a broadcast must be delivered in the superstep that sends it
    sends_singly: bool
    reads_values: bool  # those of other vertices
    reads_hashes: bool  # those of keys
    reads_edges: bool  # those of other vertices
    adds_edges: bool
    mutates: bool  # whether it may add or remove anything
    finishes: bool  # whether a vertex may halt for good
    reads_weights_on_edges: bool  # in `@on_edge` or in `gather`
    can_sweep: bool  # whether its messages can be combined tile by tile
    coordinates: bool  # whether it has a `coordinate` of its own
    can_loop: bool  # whether compiled code can do its simple barriers
    master_sums: frozenset[str]  # the `Sums` that `coordinate` reads
    adds_outside_compute: bool  # whether `priority`, `initial` or `gather` may add to an aggregator
    gathers: bool = False
    asynchronous: bool = False
    gather_from: str = "in"
    scatter_to: str = "out"

    @property
    def splits_hubs(self) -> bool:
        """The pieces of a hub belong to no chunk, and are cut from the stored edges."""
        return self.gathers and not (self.adds_outside_compute or self.adds_edges)

    @property
    def shares_removals(self) -> bool:
        """Whether every worker must hear of every removal, because it reads or adds others' edges."""
        return self.reads_edges or self.adds_edges


def features_of(code: Code, arguments: Mapping[str, Any]) -> Features:
    # Equal codes have their own copies of the user's classes, and compiled code must not see two of those.
    features = _of_class(code)._replace(message=_message(code.declaration))
    if not features.gathers:
        return features
    program = code.declaration.instance(arguments)
    asynchronous = bool(program.asynchronous)
    if asynchronous and features.adds_edges:
        raise BadParameter(
            f"{code.name}: an asynchronous program cannot add edges, since they decide its order"
        )
    for name in "gather_from", "scatter_to":
        check_direction(name, getattr(program, name))
    return features._replace(
        can_sweep=features.can_sweep and not asynchronous,
        can_loop=features.can_loop and not asynchronous,
        prioritized=asynchronous,
        always_pushes=asynchronous or features.always_pushes,
        asynchronous=asynchronous,
        gather_from=program.gather_from,
        scatter_to=program.scatter_to,
    )


@functools.lru_cache(maxsize=64)
def _of_class(code: Code) -> Features:
    fingerprint = (walk := Walk()).digest(code.declaration)
    return features_by_names(code.declaration, fingerprint, walk.names_used)


def _message(declaration: Declaration) -> Layout:
    if declaration.model is not GASProgram:
        return declaration.message
    scatters = hasattr(declaration.cls, "scatter")
    return Layout(Change, (declaration.value,) * 2) if scatters else Layout.of(int)


def features_by_names(declaration: Declaration, fingerprint: str, names: set[str]) -> Features:
    """A program is taken to use whatever its code names. A namesake of its own changes no answer."""
    gathers = declaration.model is GASProgram

    # A broadcast that is pulled meets its edges a superstep later. By then, these may have changed.
    changing = {*declaration.aggregators, *declaration.shared, *declaration.sums}
    changing |= {*declaration.sets, *declaration.properties}
    edge_function = "scatter" if gathers else declaration.roles.get("on_edge", "")
    sums = {name for name, own in declaration.sums.items() if not isinstance(own, Totals)}
    others = ["initial", "gather", "combine"] if gathers else [declaration.roles.get("priority", "")]
    _check_tables(declaration, "combine", edge_function, declaration.roles.get("priority", ""))
    combine = getattr(declaration.cls, "combine", None)
    mutates = bool(names & {"add_edge", "remove", "remove_edge", "getattr"})
    prioritized = "priority" in declaration.roles
    running = is_running(inspect.getattr_static(declaration.cls, "combine", None)) and not gathers
    adds_outside_compute = "add" in names_reached(declaration, *others)
    # A pull is as quick for arrays, and stops early for `first`. Tiles know no edge's place in its columns.
    is_better_pulled = declaration.message.arrays or understood(declaration.cls) == "first"
    needs_pull = prioritized or declaration.reads_edge_columns or adds_outside_compute or "add_edge" in names
    coordinates = declaration.cls.coordinate is not Program.coordinate
    needs_master = coordinates and declaration.cls.coordinate_always
    has_early_sums = bool(declaration.sums) and adds_outside_compute  # These are added up by themselves.
    return Features(
        fingerprint,
        _message(declaration),
        combines=callable(combine),
        combiner=understood(declaration.cls),
        running=running,
        prioritized=prioritized,
        always_pushes="add_edge" in names or bool(changing & names_reached(declaration, edge_function)),
        sends_singly="send" in names,
        reads_values=gathers or ("value_of" in names and not declaration.steps),
        reads_hashes=bool(names & {"hash_of", "random"}),
        reads_edges=bool(names & {"edges_of", "weights_of", "common_neighbors"}),
        adds_edges="add_edge" in names,
        mutates=mutates,
        finishes=bool(names & {"finish", "remove", "getattr"}),
        reads_weights_on_edges=gathers or "on_edge" in declaration.roles,
        can_sweep=callable(combine) and not (is_better_pulled or needs_pull or running),
        coordinates=coordinates,
        can_loop=declaration.takes_messages
        and not (needs_master or declaration.uses_arrays or "add_edge" in names or has_early_sums),
        master_sums=frozenset(sums & names_reached(declaration, "coordinate")),
        adds_outside_compute=adds_outside_compute,
        gathers=gathers,
    )


def _check_tables(declaration: Declaration, *methods: str) -> None:
    """How often these methods are called, and in which order, depends on the routes that messages take."""
    for method in methods if declaration.tables else ():
        names = names_reached(declaration, method)
        if "add" in names and (tables := names & declaration.tables.keys()):
            raise BadParameter(
                f"{method.lstrip('_')} cannot add to the table {min(tables)}, since the engine decides how "
                "often to call it: add the rows where the vertex computes"
            )


def names_reached(declaration: Declaration, *methods: str) -> set[str]:
    """The names in some methods' code, and in that of every method and function that they call."""
    walk, unread = Walk(), members(declaration.cls)
    wanted = set(methods)
    while wanted := wanted & unread.keys():
        for member in map(unread.pop, wanted):
            if inspect.isroutine(member) or isinstance(member, property):
                list(walk.tokens(member, []))
        wanted = walk.names_used
    return walk.names_used
