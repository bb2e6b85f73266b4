"""The vertex program, and what it is handed. docs/programs.md says when each effect becomes visible."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, Literal, NamedTuple, Protocol, TypeVar

from pregel.program.steps import AlgorithmJob
from pregel.program.values import Array as Array
from pregel.program.values import VertexId as VertexId

V = TypeVar("V")
M = TypeVar("M")
F = TypeVar("F", bound=Callable[..., Any])
M_contra = TypeVar("M_contra", contravariant=True)
T_co = TypeVar("T_co", covariant=True)

Direction = Literal["out", "in", "both"]

ROLE = "_pregel_role"  # Stored programs hold this attribute of a decorated method, so its name is fixed.


def on_edge(method: F) -> F:
    """Marks the method `(self, message, edge)` that says what `send_to_neighbors` delivers along an edge.

    It returns a message, or None for nothing.
    """
    setattr(method, ROLE, "on_edge")
    return method


def priority(method: F) -> F:
    """Marks the method `(self, vertex, message)` that gives a woken vertex its bucket, an integer.

    A superstep computes only the lowest bucket. The other vertices' messages wait, and go on combining.
    """
    setattr(method, ROLE, "priority")
    return method


def before_start(method: F) -> F:
    """Marks the method `(self, graph)` that sees a `GraphSize` at submission, and may return a warning."""
    setattr(method, ROLE, "before_start")
    return method


class GraphSize(NamedTuple):
    vertices: int
    edges: int
    degrees: list[int]
    """How many vertices have an in- or out-degree of each bit length: 0, 1, 2 to 3, 4 to 7, and so on."""


class Messages(Protocol[T_co]):
    """What a vertex received, in no stated order. It can be read more than once, and is false if empty."""

    def __iter__(self) -> Iterator[T_co]: ...
    def __len__(self) -> int: ...


class Edge(Protocol):
    @property
    def source(self) -> VertexId: ...
    @property
    def target(self) -> VertexId: ...
    @property
    def weight(self) -> float: ...


class Edges(Protocol):
    def __iter__(self) -> Iterator[Edge]: ...
    def __len__(self) -> int: ...


class EdgeColumn(Protocol[T_co]):
    """The type of a parameter that names an edge column. A null is None if `T` is optional, and else zero."""

    def __getitem__(self, edge: Edge) -> T_co: ...

    def total(self, vertex: "Vertex[Any, Any]") -> float:
        """The sum of the numbers on the vertex's out-edges. It is added up once, and then remembered."""


class VertexColumn(Protocol[T_co]):
    """The same for a vertex column, for which a mapping or an earlier result may stand in."""

    def __getitem__(self, vertex: "Vertex[Any, Any] | int") -> T_co: ...


class Vertex(Protocol[V, M_contra]):
    """One vertex in one superstep."""

    value: V

    @property
    def id(self) -> VertexId: ...
    @property
    def superstep(self) -> int: ...
    @property
    def num_vertices(self) -> int: ...
    @property
    def directed(self) -> bool: ...
    @property
    def number(self) -> int:
        """The number by which `edges_of` lists this vertex."""

    @property
    def out_degree(self) -> int: ...
    @property
    def in_degree(self) -> int: ...
    @property
    def out_weight(self) -> float: ...
    @property
    def edges(self) -> Edges: ...
    @property
    def in_edges(self) -> Edges: ...

    def has_edge(self, id: int, direction: Direction = "out") -> bool:
        """Whether an edge leads to that vertex; or from it ("in"), or either ("both")."""

    def value_of(self, id: int) -> V:
        """Any vertex's value as it stood at the last barrier."""

    def hash_of(self, id: int) -> int:
        """63 bits that depend on that vertex's key alone. Unlike an id, they stay when the graph grows."""

    def random(self) -> float:
        """From 0 up to 1, by the program's `seed`, the key, the step, the superstep and the draws before."""

    def edges_of(self, id: int, direction: Literal["out", "in"] = "out") -> Array[int]:
        """Any vertex's neighbours: a sorted, read-only array of numbers below `num_vertices`, but not ids."""

    def weights_of(self, id: int, direction: Literal["out", "in"] = "out") -> Array[float]:
        """The weights of those edges. It is empty where they all weigh 1 for lack of weights."""

    def id_of(self, number: int) -> VertexId:
        """The id of a vertex that `edges_of` has listed."""

    def common_neighbors(self, id: int, direction: Direction = "out", theirs: Direction = "out") -> int:
        """How many vertices are neighbours of this one in `direction`, and of that one in `theirs`."""

    def send(self, id: int, message: M_contra) -> None:
        """Sends to any vertex, neighbour or not."""

    def send_to_neighbors(self, message: M_contra, direction: Direction = "out") -> None:
        """Sends along every edge. This stores one message, so it is much faster than a loop of `send`."""

    def vote_to_halt(self) -> None:
        """Sleeps until a message arrives."""

    def finish(self) -> None:
        """Halts for good. Messages to this vertex are dropped from now on."""

    def remove(self) -> None:
        """Finishes, and takes this vertex's edges away, both ways, at the barrier."""

    def add_edge(self, id: int, weight: float = 1.0) -> None:
        """Adds an edge to that vertex at the barrier, or replaces the weight of one that is there."""

    def remove_edge(self, id: int) -> None:
        """Takes every edge to that vertex away at the barrier."""


@dataclass
class Step:
    """The superstep that has just ended, as `coordinate` sees it."""

    superstep: int
    messages: int = 0
    """How many were sent in it, before any were combined."""
    summary: dict[str, Any] = field(default_factory=dict)
    """Kept from barrier to barrier, and shown with the job. It must fit in JSON."""
    _halted: bool = False
    _converged: bool | None = True
    _waking: bool = False

    def wake_all(self) -> None:
        """Has every halted vertex compute in the next superstep, unless it has finished."""
        self._waking = True

    def halt(self, converged: bool | None = True) -> None:
        """Ends the job now. Pass False when giving up, and None when the iterations asked for are done."""
        self._halted, self._converged = True, converged


class Rows(Protocol):
    """The finished result, as `summarize` sees it."""

    def __getitem__(self, column: str) -> Any:
        """A numpy masked array indexed by vertex id, masked where the result is null."""

    def key(self, id: int) -> int | str:
        """The key that users know this vertex by."""

    def warn(self, text: str) -> None:
        """Adds to the job's warnings."""


class Program:
    """What the programs of every model have in common. Each is a frozen dataclass of its parameters."""

    undirected: ClassVar[bool] = False
    """See the simple undirected graph: no direction, no loops, one edge between neighbours."""

    merge_edges: ClassVar[Literal["lightest", "sum"]] = "lightest"
    """In that graph, what the one edge weighs: the least suits distances, and the sum suits strengths."""

    keep_loops: ClassVar[bool] = False
    """In that graph, a vertex's loops merge into one edge, and are not dropped."""

    negative_weights: ClassVar[bool] = True
    """If this is false, a job that would see a negative weight is refused."""

    order_by: ClassVar[str | tuple[str, ...]] = ()
    """The columns that sort the result. A leading minus sorts falling."""

    coordinate_always: ClassVar[bool] = True
    """If this is false, `coordinate` runs only after superstep 0 and those that aggregated something."""

    def coordinate(self, step: Step) -> None:
        """Runs once after each barrier, as plain Python: reads aggregators, and sets shared values."""

    def summarize(self, rows: Rows) -> Mapping[str, Any]:
        """Runs once on the finished result, as plain Python. What it returns joins the job's summary."""
        return {}


class VertexProgram(Program, Generic[V, M]):
    """Subclass this as a frozen dataclass, giving the types of the value and of the messages.

    Fields are the parameters. Two more methods are optional, as are those with `@on_edge` and `@priority`:

    - `combine(self, a, b)` merges two messages to one vertex. It must be associative and commutative.
      It may also be `min`, `max`, `operator.add` or `first`.
    - `output(self, vertex)` returns the vertex's row. Its return annotation names the columns.
    """

    def compute(self, vertex: Vertex[V, M], messages: Messages[M]) -> None:
        """Runs for every vertex in superstep 0, and later for those that are awake or got a message."""
        raise NotImplementedError


class GASProgram(Program, Generic[V, M]):
    """Gather, apply, scatter. Subclass this with the types of the value and of what is gathered.

    Three more methods are optional:

    - `initial(self, vertex)` returns the value before the first round, which is otherwise zero.
    - `scatter(self, edge, old, new)` says whether to wake the edge's far end. Without it, any change wakes.
    - `output(self, vertex)` is as in a vertex program.
    """

    gather_from: ClassVar[Direction] = "in"
    scatter_to: ClassVar[Direction] = "out"

    asynchronous: ClassVar[bool] = False
    """An update sees its neighbours' newest values, and no two neighbours update at once."""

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
    """One partition of the graph in one superstep."""

    index: int
    count: int
    superstep: int
    num_vertices: int
    ids: Array[int]
    """Its vertices' ids, rising."""
    state: dict[Any, Any]
    """Kept between supersteps, and pickled into checkpoints."""

    def matrix(self, direction: Literal["out", "in"] = "out") -> Any:
        """A scipy CSR array of weights, with a row for each of `ids` and a column for each id."""

    def owner(self, ids: Any) -> Any:
        """The partition of each id."""

    def send(self, index: int, message: Any) -> None:
        """Sends a copy of any picklable object, which wakes that partition in the next superstep."""

    def vote_to_halt(self) -> None:
        """Sleeps until a message arrives."""


class PartitionProgram(Program):
    """Plain Python on a whole partition, so that scipy or any other library can do the work."""

    def compute(self, part: Partition, messages: list[Any]) -> None:
        """Runs for every partition in superstep 0, and later for those that are awake or got a message."""
        raise NotImplementedError

    def output(self, part: Partition) -> Any:
        """A value for each of `part.ids`, or a dict of such columns."""
        return [None] * len(part.ids)


class Algorithm(Program):
    """Several steps, each a small vertex program, which `run` puts in order.

    Subclass this as a frozen dataclass. Vertices keep their state in properties. Without `output`, those are
    the result's columns.
    """

    def run(self, job: AlgorithmJob) -> None:
        """Plain Python. A recovery calls it again, so it must ask for the same steps on the same answers."""
        raise NotImplementedError


MODELS = (VertexProgram, GASProgram, PartitionProgram, Algorithm)
