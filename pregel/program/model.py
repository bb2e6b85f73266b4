"""The base classes of programs, and the objects that their methods receive."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, NamedTuple, Protocol, TypeVar

from pregel.program.steps import AlgorithmJob, Property
from pregel.program.values import Array, VertexId

V = TypeVar("V")
M = TypeVar("M")
F = TypeVar("F", bound=Callable[..., Any])
M_contra = TypeVar("M_contra", contravariant=True)
T_co = TypeVar("T_co", covariant=True)

Direction = Literal["out", "in", "both"]

ROLE = "_pregel_role"  # Stored programs hold this attribute of a decorated method, so its name is fixed.


def on_edge(method: F) -> F:
    """Marks a method `(self, message, edge)` that adapts a message of `send_to_neighbors` to each edge.

    The method returns the message to deliver along that edge, or None to deliver nothing.
    """
    setattr(method, ROLE, "on_edge")
    return method


def priority(method: F) -> F:
    """Marks a method `(self, vertex, message)` that returns an integer bucket for a vertex with a message.

    Each superstep computes only the vertices in the lowest bucket. Messages to the other vertices wait, and
    are combined with later ones, so the program needs a `combine` method.
    """
    setattr(method, ROLE, "priority")
    return method


def before_start(method: F) -> F:
    """Marks a method `(self, graph)` that gets a `GraphSize` at submission, and may return a warning."""
    setattr(method, ROLE, "before_start")
    return method


class GraphSize(NamedTuple):
    """The size of a job's graph, as a `before_start` method receives it."""

    vertices: int
    edges: int
    degrees: list[int]
    """How many vertices have an in- or out-degree of each bit length: 0, 1, 2 to 3, 4 to 7, and so on."""


class Messages(Protocol[T_co]):
    """The messages that a vertex received, in no particular order. They can be iterated more than once."""

    def __iter__(self) -> Iterator[T_co]: ...
    def __len__(self) -> int: ...


class Edge(Protocol):
    """One edge of a vertex."""

    @property
    def source(self) -> VertexId:
        """The id of the vertex at which the edge starts."""

    @property
    def target(self) -> VertexId:
        """The id of the vertex at which the edge ends."""

    @property
    def weight(self) -> float:
        """The edge's weight, which is 1 in an unweighted graph."""


class Edges(Protocol):
    """A vertex's edges in one direction. Parallel edges come one after another."""

    def __iter__(self) -> Iterator[Edge]: ...
    def __len__(self) -> int: ...


class EdgeColumn(Protocol[T_co]):
    """The type of a parameter that names an edge column. Read it as `self.name[edge]`.

    A null is read as None if the column's type is optional, and as zero otherwise.
    """

    @property
    def is_temporal(self) -> bool:
        """Whether the graph stores dates or timestamps in the column. They are read as microseconds."""

    @property
    def is_integral(self) -> bool:
        """Whether the graph stores integers, booleans, dates or timestamps in the column."""

    def __getitem__(self, edge: Edge) -> T_co: ...

    def total(self, vertex: "Vertex[Any, Any]") -> float:
        """The sum of the column over the vertex's out-edges. It is computed once, and then cached."""

    def remainder(self, edge: Edge) -> int:
        """What the cell loses by being read as a float. It is zero, except for an integer beyond 2**53."""


class VertexColumn(Protocol[T_co]):
    """The type of a parameter that names a vertex column. Read it as `self.name[vertex]`, or by id.

    A mapping or an earlier job's result may be given in place of a name. Nulls are as in `EdgeColumn`.
    """

    def __getitem__(self, vertex: "Vertex[Any, Any] | int") -> T_co: ...


class Vertex(Protocol[V, M_contra]):
    """One vertex in one superstep, as `compute` receives it."""

    value: V
    """The vertex's state, which lasts between supersteps. It is the only attribute that can be set."""

    @property
    def id(self) -> VertexId:
        """The vertex's id, from 0 to `num_vertices - 1`. Ids sort as the vertices' keys do."""

    @property
    def superstep(self) -> int:
        """The number of the current superstep, from 0."""

    @property
    def num_vertices(self) -> int:
        """The number of vertices in the graph."""

    @property
    def directed(self) -> bool:
        """Whether the program sees a directed graph."""

    @property
    def number(self) -> int:
        """The number by which `edges_of` lists this vertex. It is below `num_vertices`, but is not the id."""

    @property
    def out_degree(self) -> int:
        """The number of edges that start at this vertex."""

    @property
    def in_degree(self) -> int:
        """The number of edges that end at this vertex."""

    @property
    def out_weight(self) -> float:
        """The total weight of the edges that start at this vertex."""

    @property
    def edges(self) -> Edges:
        """The edges that start at this vertex."""

    @property
    def in_edges(self) -> Edges:
        """The edges that end at this vertex."""

    def has_edge(self, id: int, direction: Direction = "out") -> bool:
        """Whether an edge leads to the vertex `id` ("out"), from it ("in"), or either way ("both")."""

    def value_of(self, id: int) -> V:
        """The value that the vertex `id` had at the last barrier."""

    def hash_of(self, id: int) -> int:
        """A 63-bit hash of the key of the vertex `id`. Unlike an id, it stays when the graph grows."""

    def random(self) -> float:
        """A repeatable random float, at least 0 and below 1.

        It depends only on the program's `seed`, the vertex's key, the step, the superstep and earlier draws.
        """

    def edges_of(self, id: int, direction: Literal["out", "in"] = "out") -> Array[int]:
        """The `number` of each neighbour of the vertex `id`, as a sorted, read-only array."""

    def weights_of(self, id: int, direction: Literal["out", "in"] = "out") -> Array[float]:
        """The weights of the edges that `edges_of` lists. The array is empty in an unweighted graph."""

    def id_of(self, number: int) -> VertexId:
        """The id of the vertex that `edges_of` lists by this number."""

    def common_neighbors(self, id: int, direction: Direction = "out", theirs: Direction = "out") -> int:
        """How many vertices are neighbours both of this one in `direction`, and of `id` in `theirs`."""

    def send(self, id: int, message: M_contra) -> None:
        """Sends a message to any vertex, which receives it in the next superstep."""

    def send_to_neighbors(self, message: M_contra, direction: Direction = "out") -> None:
        """Sends a message along every edge. It is stored once, so this is much faster than `send`."""

    def vote_to_halt(self) -> None:
        """Skips this vertex in later supersteps, until a message wakes it."""

    def finish(self) -> None:
        """Halts this vertex permanently. Later messages to it are dropped."""

    def remove(self) -> None:
        """Halts this vertex permanently, and removes its in- and out-edges at the barrier."""

    def add_edge(self, id: int, weight: float = 1.0) -> None:
        """Adds an edge to the vertex `id` at the barrier. If that edge exists, its weight is replaced."""

    def remove_edge(self, id: int) -> None:
        """Removes every edge to the vertex `id` at the barrier."""


@dataclass
class Step:
    """The superstep that has just ended, as `coordinate` sees it."""

    superstep: int
    """The superstep's number, from 0."""
    messages: int = 0
    """How many messages were sent in the superstep, before any were combined."""
    summary: dict[str, Any] = field(default_factory=dict)
    """A dict that lasts between supersteps, and is shown with the job. It must be valid as JSON."""
    _halted: bool = False
    _converged: bool | None = True
    _waking: bool = False
    _progress: tuple[str, int, int, str] | None = None

    def wake_all(self) -> None:
        """Wakes every halted vertex for the next superstep, except those that have finished."""
        self._waking = True

    def halt(self, converged: bool | None = True) -> None:
        """Ends the job. Set `converged` to False on giving up, and to None after a fixed number of rounds."""
        self._halted, self._converged = True, converged

    def progress(self, stage: str, done: int, total: int, unit: str = "rounds") -> None:
        """Reports that the named stage has completed `done` of `total` units."""
        self._progress = str(stage), int(done), int(total), str(unit)


class Rows(Protocol):
    """The finished result, as `summarize` sees it."""

    def __getitem__(self, column: str) -> Any:
        """A numpy masked array indexed by vertex id, masked where the result is null."""

    def key(self, id: int) -> int | str:
        """The key of the vertex `id`, as the input named it."""

    def warn(self, text: str) -> None:
        """Adds to the job's warnings."""


class Program:
    """What the programs of every model have in common. Each is a frozen dataclass of its parameters."""

    undirected: ClassVar[bool] = False
    """If true, the program sees the simple undirected graph: no loops, and one edge between neighbours."""

    merge_edges: ClassVar[Literal["lightest", "sum"]] = "lightest"
    """With `undirected`, how the weights of merged edges combine: the lightest for distances, or the sum."""

    keep_loops: ClassVar[bool] = False
    """With `undirected`, merges a vertex's loops into one edge instead of dropping them."""

    negative_weights: ClassVar[bool] = True
    """If this is false, a job that would see a negative weight is refused."""

    order_by: ClassVar[str | tuple[str, ...]] = ()
    """The columns that sort the result. A leading minus sorts in descending order."""

    coordinate_always: ClassVar[bool] = True
    """If this is false, `coordinate` runs only after superstep 0 and those that aggregated something."""

    def coordinate(self, step: Step) -> None:
        """The master compute. It runs as plain Python after each barrier, and may set shared values."""

    def summarize(self, rows: Rows) -> Mapping[str, Any]:
        """Runs once on the finished result, as plain Python. The mapping is added to the job's summary."""
        return {}


class VertexProgram(Program, Generic[V, M]):
    """A Pregel program. Subclass `VertexProgram[Value, Message]` as a frozen dataclass, and write `compute`.

    The dataclass's fields are the program's parameters. Methods with `@on_edge` and `@priority` are optional,
    and so are these two:

    - `combine(self, a, b)` merges two messages to one vertex. It must be associative and commutative.
      It may also be `min`, `max`, `operator.add` or `first`.
    - `output(self, vertex)` returns the vertex's row. Its return annotation names the columns.
    """

    def compute(self, vertex: Vertex[V, M], messages: Messages[M]) -> None:
        """Runs for every vertex in superstep 0, and later for those that are awake or got a message."""
        raise NotImplementedError


class GASProgram(Program, Generic[V, M]):
    """A gather-apply-scatter program, in which a vertex reads its neighbours instead of getting messages.

    Subclass `GASProgram[Value, Gathered]`, and write `gather`, `combine` and `apply`. These are optional:

    - `initial(self, vertex)` returns the value before the first round, which is otherwise zero.
    - `scatter(self, edge, old, new)` says whether to wake the edge's far end. Without it, any change wakes.
    - `output(self, vertex)` is as in a vertex program.
    """

    gather_from: ClassVar[Direction] = "in"
    """The edges along which a vertex gathers."""

    scatter_to: ClassVar[Direction] = "out"
    """The edges along which a vertex wakes its neighbours."""

    asynchronous: ClassVar[bool] = False
    """If true, an update sees its neighbours' newest values, and no two neighbours update at once."""

    def gather(self, edge: Edge, neighbor: V) -> M | None:
        """What one edge contributes, given the value at its far end. None contributes nothing."""
        raise NotImplementedError

    def combine(self, a: M, b: M) -> M:
        """Merges two contributions. It must be associative and commutative."""
        raise NotImplementedError

    def apply(self, vertex: Vertex[V, Any], total: M | None) -> None:
        """Sets the vertex's value. `total` is None if no edge contributed."""
        raise NotImplementedError


class Partition(Protocol):
    """One of the graph's `count` partitions in one superstep, as a `PartitionProgram` receives it."""

    index: int
    count: int
    superstep: int
    num_vertices: int
    ids: Array[int]
    """The ids of the partition's vertices, in ascending order."""
    state: dict[Any, Any]
    """A dict that lasts between supersteps, and is pickled into checkpoints."""

    def matrix(self, direction: Literal["out", "in"] = "out") -> Any:
        """A scipy CSR array of weights, with a row for each of `ids` and a column for each id."""

    def owner(self, ids: Any) -> Any:
        """The index of the partition that holds each of these ids."""

    def send(self, index: int, message: Any) -> None:
        """Sends a copy of any picklable object to the partition `index`, for the next superstep."""

    def vote_to_halt(self) -> None:
        """Skips this partition in later supersteps, until a message wakes it."""


class PartitionProgram(Program):
    """A program in plain Python on whole partitions, so that a library such as scipy can do the work."""

    def compute(self, part: Partition, messages: list[Any]) -> None:
        """Runs for every partition in superstep 0, and later for those that are awake or got a message."""
        raise NotImplementedError

    def output(self, part: Partition) -> Any:
        """Returns a value for each of `part.ids`, or a dict of such columns."""
        return [None] * len(part.ids)


class Algorithm(Program):
    """An algorithm in several steps. Each `@step` is a small vertex program, and `run` puts them in order.

    Subclass this as a frozen dataclass. Vertices keep their state in `Property` attributes, which become the
    result's columns unless the class has an `output` method.
    """

    def run(self, job: AlgorithmJob) -> None:
        """Starts the steps, in plain Python.

        A recovery calls it again, so given the same results it must start the same steps.
        """
        raise NotImplementedError

    if not TYPE_CHECKING:  # Type checkers would take any attribute for one that can be set.

        def __setattr__(self, name, value):
            """Steps run in subclasses, which a frozen dataclass does not protect."""
            if isinstance(getattr(type(self), name, None), Property):
                raise TypeError(
                    f"{name} has a value for each vertex: set one, as in self.{name}[vertex] = ..."
                )
            super().__setattr__(name, value)


MODELS = (VertexProgram, GASProgram, PartitionProgram, Algorithm)
