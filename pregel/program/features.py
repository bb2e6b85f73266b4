"""Works out from a program's code which parts of the engine it needs. The other parts are not compiled.

The analysis goes by names: a program whose code mentions `add_edge` is assumed to add edges. A wrong guess,
caused by a user's own method of that name, can cost time but never changes the result.
"""

import functools
import inspect
from collections.abc import Mapping
from typing import Any, NamedTuple

from pregel.errors import BadParameter
from pregel.program.aggregators import Totals
from pregel.program.code import Code
from pregel.program.combiners import Combiner, is_running, known_combiner
from pregel.program.declaration import Declaration, check_direction
from pregel.program.fingerprint import Walk, members
from pregel.program.model import GASProgram, Program
from pregel.program.values import Layout


class Change(NamedTuple):
    """What a gather-apply-scatter program broadcasts, for `scatter` to look at."""

    old: Any
    new: Any


class Features(NamedTuple):
    """What one program, or one step of an algorithm, needs from the engine."""

    fingerprint: str  # a digest of the program's code, for the compile cache
    message: Layout  # the type that travels along edges
    combines: bool  # It has a combiner, so a vertex gets at most one message.
    combiner: Combiner | None  # which one, if the engine has a fast path for it
    running: bool  # The combiner is `running_min` or `running_max`, so a mailbox keeps its message.
    prioritized: bool  # Messages wait until their vertex's bucket is the lowest.
    always_pushes: bool  # A broadcast must be delivered in the superstep that sends it.
    sends_singly: bool  # It calls `send`.
    reads_values: bool  # It reads other vertices' values.
    reads_hashes: bool  # It reads the hashes of keys.
    reads_edges: bool  # It reads other vertices' edges.
    adds_edges: bool
    mutates: bool  # It may add or remove edges or vertices.
    finishes: bool  # A vertex may halt permanently.
    reads_weights_on_edges: bool  # It has `@on_edge` or `gather`, which may read weights.
    can_sweep: bool  # Its messages can be combined tile by tile.
    coordinates: bool  # It overrides `coordinate`.
    can_loop: bool  # The compiled loop can run its barriers.
    master_sums: frozenset[str]  # the `Sums` that `coordinate` reads
    adds_outside_compute: bool  # `priority`, `initial` or `gather` may add to an aggregator.
    gathers: bool = False
    asynchronous: bool = False
    gather_from: str = "in"
    scatter_to: str = "out"

    @property
    def splits_hubs(self) -> bool:
        """Whether several threads may gather for one vertex of high degree.

        They read ranges of the stored edges, so they would miss added edges, and cannot add to aggregators.
        """
        return self.gathers and not (self.adds_outside_compute or self.adds_edges)

    @property
    def shares_removals(self) -> bool:
        """Whether every worker needs every removal, because it reads or adds the edges of other workers."""
        return self.reads_edges or self.adds_edges


def features_of(code: Code, arguments: Mapping[str, Any]) -> Features:
    # The cached features may come from an equal `Code`, which has its own copy of the message's class.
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
    fingerprint = (walk := Walk(for_compiler=True)).digest(code.declaration)
    return features_by_names(code.declaration, fingerprint, walk.names_used)


def _message(declaration: Declaration) -> Layout:
    if declaration.model is not GASProgram:
        return declaration.message
    scatters = hasattr(declaration.cls, "scatter")
    return Layout(Change, (declaration.value,) * 2) if scatters else Layout.of(int)


def features_by_names(declaration: Declaration, fingerprint: str, names: set[str]) -> Features:
    """`names` are the globals and attributes that the program's code mentions."""
    cls, gathers = declaration.cls, declaration.model is GASProgram
    edge_function = "scatter" if gathers else declaration.roles.get("on_edge", "")
    priority = declaration.roles.get("priority", "")
    _check_tables(declaration, "combine", edge_function, priority)
    combines, combiner = callable(getattr(cls, "combine", None)), known_combiner(cls)
    running = is_running(inspect.getattr_static(cls, "combine", None)) and not gathers
    adds_edges = "add_edge" in names
    outside_compute = ["initial", "gather", "combine"] if gathers else [priority]
    adds_outside_compute = "add" in names_reached(declaration, *outside_compute)

    # A pull calls the edge function one superstep after the message was sent. If that function reads state
    # which changes at the barrier, the message must be pushed at once instead.
    barrier_state = {*declaration.aggregators, *declaration.shared, *declaration.sums}
    barrier_state |= {*declaration.sets, *declaration.properties}
    always_pushes = adds_edges or bool(barrier_state & names_reached(declaration, edge_function))

    # Tiles gain nothing for arrays, or for `first`, with which a pull stops at the first message. They also
    # do not store an edge's position, which reading an edge column needs.
    prefers_pull = declaration.message.arrays or combiner == "first"
    needs_pull = priority or running or declaration.reads_edge_columns or adds_outside_compute or adds_edges

    # The compiled loop cannot run `coordinate`, move arrays, add edges, or add up `Sums` between phases.
    coordinates = cls.coordinate is not Program.coordinate
    needs_python = (coordinates and cls.coordinate_always) or declaration.uses_arrays or adds_edges
    needs_python = needs_python or (bool(declaration.sums) and adds_outside_compute)

    sums = {name for name, member in declaration.sums.items() if not isinstance(member, Totals)}
    return Features(
        fingerprint,
        _message(declaration),
        combines=combines,
        combiner=combiner,
        running=running,
        prioritized=bool(priority),
        always_pushes=always_pushes,
        sends_singly="send" in names,
        reads_values=gathers or ("value_of" in names and not declaration.steps),
        reads_hashes=bool(names & {"hash_of", "random"}),
        reads_edges=bool(names & {"edges_of", "weights_of", "common_neighbors"}),
        adds_edges=adds_edges,
        mutates=bool(names & {"add_edge", "remove", "remove_edge", "getattr"}),
        finishes=bool(names & {"finish", "remove", "getattr"}),
        reads_weights_on_edges=gathers or "on_edge" in declaration.roles,
        can_sweep=combines and not (prefers_pull or needs_pull),
        coordinates=coordinates,
        can_loop=declaration.takes_messages and not needs_python,
        master_sums=frozenset(sums & names_reached(declaration, "coordinate")),
        adds_outside_compute=adds_outside_compute,
        gathers=gathers,
    )


def _check_tables(declaration: Declaration, *methods: str) -> None:
    """Refuses rows from methods whose number of calls depends on whether messages are pushed or pulled."""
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
