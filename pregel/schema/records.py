"""The records that every interface shows."""

from datetime import UTC, datetime
from typing import Annotated, Any, Generic, Literal, TypeVar
from uuid import UUID

from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema

from pregel.schema import notebook

T = TypeVar("T")
Model = TypeVar("Model", bound=BaseModel)


Key = Annotated[
    int | str | bytes | UUID | tuple[int | str | bytes | UUID, ...],
    WithJsonSchema({"anyOf": [{"type": "integer"}, {"type": "string"}]}),  # JSON has the others spelled.
]
Status = Literal["queued", "running", "interrupted", "succeeded", "failed", "cancelled"]

HopDirection = Literal["forward", "backward", "both", "undirected", "unknown"]

INGEST = "ingest"  # the `algorithm` of a job that makes a graph
MATCH = "match"  # the `algorithm` of a search for a pattern, though a program may have that name too
MAX_PAGE = 10_000


def now() -> datetime:
    return datetime.now(UTC)


def example(**fields: Any) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": [fields]})


class Pruned(BaseModel):
    model_config = example(jobs=["5f0c2a9be317"], graph_versions=[], dry_run=True)

    jobs: list[str] = Field(description="Their results go with them.")
    graph_versions: list[str] = Field(
        description="Those that had no name any more, and that no other job needs."
    )
    dry_run: bool


class Origin(BaseModel):
    """One step in the making of a graph."""

    operation: str = Field(description="`ingest`, an operation, or the algorithm whose result was kept.")
    graph: str | None = Field(default=None, description="The graph that it began with, if that was another.")
    files: list[str] = Field(default=[], description="The names of the first few that it read.")
    params: dict[str, Any] = {}
    created: datetime = Field(default_factory=now)


class Graph(BaseModel):
    """The record of one version of a stored graph."""

    model_config = example(
        id="9d41c07a52e8",
        name="wiki",
        created="2026-01-05T09:30:00Z",
        vertices=3,
        edges=3,
        directed=True,
        weighted=True,
        partitions=16,
        report={"format": "mediawiki", "articles": 3, "red_links": 1},
        degrees={"out": [0, 3], "in": [0, 3]},
        base_url="https://wiki.example/wiki/",
    )

    id: str
    name: str
    created: datetime
    vertices: int
    edges: int
    directed: bool
    weighted: bool
    multigraph: bool = Field(default=False, description="Whether repeats of an edge are edges of their own.")
    vertex_columns: dict[str, str] = Field(default={}, description="Each column's type, by its name.")
    edge_columns: dict[str, str] = Field(default={}, description="Each column's type, by its name.")
    key_type: str | dict[str, str] | None = Field(
        default=None, description="If keys are neither signed integers nor text. A tuple lists its parts."
    )
    partitions: int
    report: dict[str, Any] = Field(description="What ingest read and dropped.")
    degrees: dict[str, list[int]] = Field(repr=False, description="Histograms of `out` and `in`, by log2.")
    base_url: str | None = Field(description="Where a wiki's articles are.")
    lineage: str | None = Field(
        default=None, description="All versions of a graph share it. If null, it is `id`."
    )
    made_from: list[Origin] = Field(default=[], repr=False, description="The last 50 steps, oldest first.")

    def _repr_html_(self) -> str:
        facts = self.model_dump(include={"vertices", "edges", "directed", "weighted", "partitions"})
        facts |= {name: ", ".join(getattr(self, name)) or [] for name in ("vertex_columns", "edge_columns")}
        rows = [
            (name.replace("_", " "), value) for name, value in (facts | self.report).items() if value != []
        ]
        return notebook.table(f"Graph {self.name}", ["fact", "value"], rows)


class Worker(BaseModel):
    pid: int
    node: str
    threads: int = 1


class Timings(BaseModel):
    """In seconds."""

    startup: float = 0
    compute: float = 0
    write: float = 0


class Progress(BaseModel):
    stage: str
    done: int
    total: int
    unit: str


class SavedGraph(BaseModel):
    """The graph that a run saved. Its lineage tells it from another that has taken the name."""

    name: str
    lineage: str


class Job(BaseModel):
    """The record of a run, a match, an ingest or an operation, as it stood when it was read."""

    model_config = example(
        id="5f0c2a9be317",
        algorithm="connected-components",
        graph="wiki",
        graph_id="9d41c07a52e8",
        params={},
        created="2026-01-05T09:31:00Z",
        finished="2026-01-05T09:31:02Z",
        status="succeeded",
        supersteps=4,
        converged=True,
        compiled=True,
        engine="ray",
        workers=[{"pid": 4242, "node": "127.0.0.1", "threads": 8}],
        timings={"startup": 1.6, "compute": 0.2, "write": 0.1},
        summary={"components": 1, "largest": 3},
    )

    id: str
    algorithm: str
    graph: str
    graph_id: str | None = Field(description="The version of the graph. An ingest has none until it ends.")
    lineage: str | None = Field(default=None, description="That of the graph. If null, it is `graph_id`.")
    operation: bool = Field(default=False, description="Whether it reshapes the graph, and runs no program.")
    pattern: str | None = Field(default=None, description="What a match searches for. Other jobs have none.")
    params: dict[str, Any]
    part: dict[str, Any] = Field(
        default={}, description="A run's `vertices`, `edges` and `reverse`, if given."
    )
    temporary: bool = Field(default=False, description="Whether it is unlisted, and soon deleted by itself.")
    created: datetime
    finished: datetime | None = None
    status: Status = "queued"
    waiting_for: str | None = Field(default=None, description="What keeps a queued job from starting.")
    supersteps: int = 0
    converged: bool | None = Field(default=None, description="Null if it only ran the iterations asked for.")
    stopped_by: Literal["convergence", "iterations", "max_supersteps", "giving up"] | None = None
    compiled: bool | None = None
    recoveries: int = 0
    restarts: int = Field(default=0, description="How often it was resumed after an interruption.")
    resumed_from: int | None = None
    engine: Literal["ray", "inline"] | None = Field(default=None, description="Null in the oldest records.")
    workers: list[Worker] = []
    timings: Timings = Timings()
    summary: dict[str, Any] = {}
    tables: dict[str, int] = Field(default={}, description="How many rows each table of the result has.")
    stored_columns: list[str] = Field(default=[], description="The vertex columns that its result became.")
    saved_graph: SavedGraph | None = None
    error: str | None = None
    error_type: str | None = Field(default=None, description="The class that the Python client raises.")
    error_field: str | None = Field(default=None, description="The option that the error names first.")
    error_parameter: str | None = Field(default=None, description="The parameter that the program refused.")
    warnings: list[str] = []
    progress: Progress | None = None

    @property
    def makes_graph(self) -> bool:
        """If so, its summary is a graph's record, and it has no rows."""
        return self.operation or self.algorithm == INGEST

    @property
    def is_match(self) -> bool:
        """If so, it has a row for each match of its pattern, and not for each vertex."""
        return self.pattern is not None

    @property
    def ending(self) -> str | None:
        """What to say of a run that ended without converging."""
        if self.stopped_by == "iterations":
            return "ran the iterations asked for"
        return "not converged" if self.converged is False else None

    @property
    def active(self) -> bool:
        return self.status in ("queued", "running")

    @property
    def final(self) -> bool:
        return not self.active and self.status != "interrupted"


class Superstep(BaseModel):
    model_config = example(
        superstep=2,
        active=3,
        messages=3,
        aggregates={"change": 0.04},
        seconds=[0.01, 0.02],
        checkpoint=False,
        resumed=False,
    )

    superstep: int
    active: int
    messages: int
    aggregates: dict[str, Any]
    seconds: list[float] = Field(description="Each worker's.")
    checkpoint: bool = Field(description="Whether one was written after this superstep.")
    resumed: bool = Field(description="Whether the job went on from here, after a fault or an interruption.")


class Algorithm(BaseModel):
    model_config = example(
        name="label-propagation",
        description="Communities by the commonest label.",
        parameters={"type": "object", "properties": {"iterations": {"type": "integer", "default": 10}}},
        columns=["label"],
    )

    name: str
    description: str
    parameters: dict[str, Any] = Field(description="A JSON Schema.")
    columns: list[str]
    question: str | None = Field(default=None, description="What it answers, by which lists are grouped.")
    cost: str | None = None


class Neighbor(BaseModel):
    model_config = example(vertex="Moon", direction="out", weight=1.0)

    vertex: Key
    direction: Literal["out", "in"]
    weight: float


class Computation(BaseModel):
    """The run whose result a vertex column holds."""

    job: str
    graph: str
    lineage: str
    part: dict[str, Any] = Field(description="The run's `vertices`, `edges` and `reverse`, if given.")
    holds_keys: bool = Field(default=False, description="Whether the column's cells are keys of vertices.")


class Page(BaseModel, Generic[T]):
    items: list[T]
    total: int
