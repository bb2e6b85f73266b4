"""What an `Algorithm` is made of: steps, properties and sets, and the job that its `run` is handed."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, NamedTuple, NoReturn, Protocol, TypeVar, overload

from pregel.errors import BadParameter
from pregel.program.values import ArrayType, Layout, VertexId

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])

STEP = "_pregel_step"  # Stored programs hold this attribute of a decorated method, so its name is fixed.


@overload
def step(method: F, /) -> F: ...
@overload
def step(*, combine: Any = None, on_edge: Any = None, priority: Any = None) -> Callable[[F], F]: ...
def step(method: Any = None, /, *, combine: Any = None, on_edge: Any = None, priority: Any = None) -> Any:
    """Marks a method `(self, vertex, messages, ...)` of an `Algorithm` as a step, which `run` can start.

    A step is a small vertex program. Without `messages` it runs once for each vertex. `combine`, `on_edge`
    and `priority` work as in a vertex program, and each takes a function or a method of the class.
    """

    def mark(marked: F) -> F:
        setattr(marked, STEP, {"combine": combine, "on_edge": on_edge, "priority": priority})
        return marked

    return mark if method is None else mark(method)


class Property(Generic[T]):
    """A value for each vertex of an `Algorithm`, which lasts from step to step.

    `self.color[vertex]` reads or sets the vertex's own value. `self.color[id]` reads the value that any
    vertex had at the last barrier.
    """

    def __init__(self, type: type[T] | Callable[[Any], T] | ArrayType, initial: Any = None) -> None:
        self.hint, self.layout = type, Layout.of(type)
        try:
            self.initial = (
                self.layout.initial() if initial is None else self.layout.unpack(self.layout.pack(initial))
            )
        except TypeError as error:
            raise BadParameter(f"a Property's initial value does not fit its type: {error}") from None

    def __reduce__(self) -> tuple[Any, ...]:
        return Property, (self.hint, self.initial)

    def columns(self, name: str) -> dict[str, Layout]:
        """The result columns of a property with this name. A named tuple has one for each field."""
        fields = self.layout.columns if self.layout.fields else {}
        return {f"{name}_{field}": layout for field, layout in fields.items()} or {name: self.layout}

    def __getitem__(self, vertex: Any) -> T:
        raise TypeError("only a step or output can read a Property: have a step add it to an aggregator")

    def __setitem__(self, vertex: Any, value: T) -> None:
        raise TypeError("only a step can set a Property")


class Sets:
    """Disjoint sets of vertices (union-find). At first, each vertex is in a set of its own."""

    def __init__(self, sized: bool = False) -> None:
        self.sized = sized

    def __reduce__(self) -> tuple[Any, ...]:
        return Sets, (True,) if self.sized else ()

    def union(self, a: int, b: int) -> None:
        """Joins the sets of two ids. That takes effect at the barrier, and lasts."""
        raise TypeError("only a vertex can use Sets")

    def __getitem__(self, id: Any) -> VertexId:
        """The smallest id in the set of this id, or of this vertex."""
        raise TypeError("only a vertex can use Sets")

    def size(self, id: Any) -> int:
        """How many vertices are in the set of this id, or of this vertex. It needs `Sets(sized=True)`."""
        raise TypeError("only a vertex can use Sets")


class StepRun(NamedTuple):
    """The outcome of one step, as `job.run` returns it."""

    vertices: int
    """How many vertices could take part."""
    supersteps: int
    """How many supersteps the step ran."""
    converged: bool
    """Whether the step ended by itself, and not at its limit of supersteps."""

    def __bool__(self) -> NoReturn:
        """A tuple is always true, so `while job.run(step):` would never end."""
        raise TypeError("the outcome of job.run is neither true nor false: test its .vertices or .converged")


class AlgorithmGraph(Protocol):
    """A graph on which `run` can start steps: the job's own, or a contraction of it."""

    num_vertices: int
    """The number of vertices in this graph."""

    def run(
        self,
        step: Callable[..., None],
        /,
        where: Property[bool] | None = None,
        start: Iterable[int] | None = None,
        supersteps: int | None = None,
        **arguments: Any,
    ) -> StepRun:
        """Runs a step until every vertex has halted and no message is pending, or for `supersteps` at most.

        Only vertices for which `where` holds take part, and only the ids in `start` are awake at first.
        Other keywords go to the step. Afterwards, each aggregator's `value` covers the whole step.
        """

    def iterate(
        self,
        step: Callable[..., None],
        /,
        where: Property[bool] | None = None,
        start: Iterable[int] | None = None,
        **arguments: Any,
    ) -> Iterator[int]:
        """Runs a step one superstep at a time, and yields the number of each after its barrier.

        The loop's body reads that superstep's aggregates, and may set shared values for the next. Leaving the
        loop ends the step.
        """

    def contract(self, by: Property[Any] | Sets, summed: Iterable[Property[Any]] = ()) -> "AlgorithmGraph":
        """Returns a graph with one vertex for each group of vertices that have the same value in `by`.

        The member with the smallest id represents its group, and takes the sum of the members' values in each
        `summed` property. Weights between two groups are added up, and the edges inside one become a loop.
        """

    def carry_down(self, *properties: Property[Any]) -> None:
        """Copies each group's values of these properties to all its members in the job's graph."""

    def label_groups(self, labels: Property[Any]) -> None:
        """Sets `labels`, for every vertex of the job's graph, to the smallest id in its group."""


class AlgorithmJob(AlgorithmGraph, Protocol):
    """The job, as an algorithm's `run` sees it."""

    summary: dict[str, Any]
    """A dict that is shown with the job. It must be valid as JSON."""
    converged: bool | None
    """Set it to False on giving up, and to None after a fixed number of rounds."""

    def separate(self, sets: Sets) -> None:
        """Puts each vertex in a set of its own again."""

    def warn(self, text: str) -> None:
        """Adds to the job's warnings."""

    def progress(self, stage: str, done: int, total: int, unit: str = "rounds") -> None:
        """Reports that the named stage has completed `done` of `total` units."""
