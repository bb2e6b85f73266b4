"""What an `Algorithm` is made of: steps, properties and sets, and the job that its `run` is handed."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, NamedTuple, Protocol, TypeVar, overload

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
    """Marks the method `(self, vertex, messages, ...)` as a small vertex program, for `run` to start.

    Without `messages` it runs once for each vertex. The three options are as in a vertex program, and each
    is a function or a method of the class.
    """

    def mark(marked: F) -> F:
        setattr(marked, STEP, {"combine": combine, "on_edge": on_edge, "priority": priority})
        return marked

    return mark if method is None else mark(method)


class Property(Generic[T]):
    """A cell for each vertex, which is kept from step to step.

    `self.color[vertex]` reads or sets the vertex's own. `self.color[id]` reads any, as of the last barrier.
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
        """Its columns in a result, if it has this name. A named tuple has one for each field."""
        fields = self.layout.columns if self.layout.fields else {}
        return {f"{name}_{field}": layout for field, layout in fields.items()} or {name: self.layout}

    def __getitem__(self, vertex: Any) -> T:
        raise TypeError("only a step or output can read a Property: have a step add it to an aggregator")

    def __setitem__(self, vertex: Any, value: T) -> None:
        raise TypeError("only a step can set a Property")


class Sets:
    """Disjoint sets of vertices. At first, each vertex is in a set of its own."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Sets, ()

    def union(self, a: int, b: int) -> None:
        """Joins the sets of two ids. That takes effect at the barrier, and lasts."""
        raise TypeError("only a vertex can use Sets")

    def __getitem__(self, id: Any) -> VertexId:
        """The smallest id in the set of this id, or of this vertex."""
        raise TypeError("only a vertex can use Sets")


class StepRun(NamedTuple):
    """What came of one `job.run`."""

    vertices: int
    """How many could take part."""
    supersteps: int
    converged: bool
    """Whether it ended by itself, and not at its limit of supersteps."""


class AlgorithmGraph(Protocol):
    """A graph on which `run` can start steps: the job's own, or a contraction of it."""

    num_vertices: int

    def run(
        self,
        step: Callable[..., None],
        /,
        where: Property[bool] | None = None,
        start: Iterable[int] | None = None,
        supersteps: int | None = None,
        **arguments: Any,
    ) -> StepRun:
        """Runs a step until all have halted and no message is on its way, or for that many supersteps.

        Only vertices for which `where` holds take part, and only the ids in `start` are awake at first.
        Afterwards, each aggregator's `value` is its fold over the whole step.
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
        """A graph with one vertex for each group of vertices that have the same cell, or share a set.

        The member with the smallest id stands for its group. In the `summed` properties, it takes the sum of
        the members' cells. Weights are added up, and the edges inside a group become a loop.
        """

    def carry_down(self, *properties: Property[Any]) -> None:
        """Gives every vertex of the job's graph the cells that its group has in these properties."""

    def label_groups(self, labels: Property[Any]) -> None:
        """Sets that property, for every vertex of the job's graph, to the smallest id in its group."""


class AlgorithmJob(AlgorithmGraph, Protocol):
    """The job, as an algorithm's `run` sees it."""

    summary: dict[str, Any]
    """Shown with the job. It must fit in JSON."""
    converged: bool | None
    """Set it to False on giving up, and to None when the iterations asked for are done."""

    def separate(self, sets: Sets) -> None:
        """Puts each vertex in a set of its own again."""

    def warn(self, text: str) -> None:
        """Adds to the job's warnings."""

    def progress(self, stage: str, done: int, total: int, unit: str = "rounds") -> None:
        """Says how far the job has come."""
