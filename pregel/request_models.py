"""The requests that every door takes, and how they are checked."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from datetime import timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    StrictInt,
    ValidationError,
    WithJsonSchema,
)

from pregel.errors import BadParameter, did_you_mean
from pregel.records import INGEST, Model, example

MAX_THREADS = 1024
Aggregate = Literal["sum", "min", "max", "mean"]
Repeats = Literal["sum", "min", "max", "keep"]
Decimal = Literal["point", "comma"]
DateOrder = Literal["dmy", "mdy", "ymd"]
Links = Literal["text", "tables"]
ColumnOwner = Literal["vertices", "edges"]
Count = Annotated[int, Field(gt=0, lt=2**63, strict=True)]
Threads = Annotated[int, Field(gt=0, le=MAX_THREADS, strict=True)]

GivenKey = StrictInt | str | list[StrictInt | str]  # A list is the parts of a tuple.
Parts = Annotated[list[str], Field(min_length=1)]  # the columns of a key that is a tuple
Columns = str | list[str | Parts]

PART_JOINER = "\x1f"  # Unlike a plus, it cannot be mistaken for a letter of one column's name.


def one_name(columns: object) -> object:
    """The columns of a tuple as the text that stands for them. Any other value stays as it is."""
    is_several = isinstance(columns, list | tuple) and all(isinstance(name, str) for name in columns)
    return PART_JOINER.join(columns) if is_several else columns  # type: ignore[arg-type]


def checked(model: type[Model], values: Mapping[str, Any], noun: str = "option") -> Model:
    """Builds a model from what a user gave, or says in one line what is wrong with it."""
    try:
        return model(**values)
    except ValidationError as error:
        fault = error.errors()[0]
    name = str(fault["loc"][0]) if fault["loc"] else ""
    if fault["type"] == "extra_forbidden":
        raise BadParameter(f"unknown {noun} {name!r}: {did_you_mean(name, model.model_fields)}")
    cause = fault["msg"].removeprefix("Value error, ")
    raise BadParameter(f"bad {noun} {name}: {cause[0].lower()}{cause[1:]}")


def _fits_a_url(name: str) -> str:
    unprintable = any(unicodedata.category(character) in ("Cc", "Cs") for character in name)
    if unprintable or not name.strip(". ") or len(name) > 200 or "/" in name or "\\" in name:
        raise ValueError(
            "a graph's name has 1 to 200 characters, not only dots, and no slash or control code"
        )
    return name


GraphName = Annotated[str, AfterValidator(_fits_a_url)]


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class JobRequest(Request):
    """A run of an algorithm. Options left out come from the settings."""

    model_config = example(algorithm="pagerank", graph="wiki", params={"damping": 0.9})

    algorithm: str
    graph: str | None = Field(default=None, description="By default, the newest.")
    params: dict[str, Any] = Field(default={}, description="As the algorithm's schema has them.")
    workers: Count | None = Field(default=None, description="At most the graph's `partitions`.")
    threads: Threads | None = Field(default=None, description="In each worker; by default, its cores.")
    checkpoint_every: Count | None = Field(default=None, description="Supersteps between checkpoints.")
    checkpoint_seconds: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    max_supersteps: Count | None = None
    store: str | None = Field(default=None, description="Also keep the result as this vertex column.")
    save_graph: GraphName | None = Field(
        default=None, description="Also store the graph as the job left it, with the result as columns."
    )
    replace: bool | None = Field(default=None, description="Lets `store` or `save_graph` take a name in use.")

    def with_keywords(self, keywords: Mapping[str, Any], parameters: Collection[str]) -> Self:
        """Adds keywords that name options. Where the program has a parameter of that name, it wins."""
        params = {name: value for name, value in keywords.items() if name in parameters}
        options = {name: value for name, value in keywords.items() if name not in parameters}
        return checked(type(self), dict(self) | options | {"params": self.params | params})


class ClientJobRequest(JobRequest):
    """A run as a client asks for it. Only an embedded one can honour `compiled=False`, so REST lacks it."""

    compiled: StrictBool | None = None


class ResumeRequest(Request):
    model_config = example(workers=2)

    workers: Count | None = None
    threads: Threads | None = None


class IngestRequest(Request):
    """How to name and read a new graph."""

    name: GraphName | None = Field(default=None, examples=["wiki"])
    replace: bool = False
    keep_red_links: bool = False
    undirected: bool = False
    bipartite: bool | None = Field(
        default=None, description="Whether sources and targets are different kinds."
    )
    columns: Columns | None = Field(default=None, description="Source, target and weight; `a+b` is a tuple.")
    repeats: Repeats | None = None
    encoding: str | None = None
    edge_columns: str | list[str] | None = Field(default=None, description="Further columns to keep, or `*`.")
    key: str | Parts | None = Field(default=None, description="The column of keys in the table of vertices.")
    format: str | None = Field(default=None, description="The files' format, if it is not to be detected.")
    decimal: Decimal | None = Field(default=None, description="The decimal mark. The other groups thousands.")
    date_order: DateOrder | None = Field(default=None, description="Of day, month and year in local dates.")
    sheet: str | None = Field(default=None, description="The sheet of a workbook that has the edges.")
    vertex_sheet: str | None = Field(default=None, description="The sheet that has the table of vertices.")
    page_columns: bool | None = Field(
        default=None, description="Give articles page_id, length and categories."
    )
    partial: bool | None = Field(default=None, description="Read a dump although parts of it are missing.")
    links: Links | None = Field(default=None, description="Whether a wiki's text or its SQL tables are read.")
    wiki: str | None = Field(
        default=None, pattern=r"^[a-z0-9_]{2,64}$", description="Download this wiki, such as simplewiki."
    )
    date: str | None = Field(
        default=None, pattern=r"^[0-9]{4}-?[0-9]{2}-?[0-9]{2}$", description="Of its dump; else the newest."
    )


class SubgraphRequest(Request):
    """What to keep of a graph. The conditions apply in the order in which they stand here."""

    model_config = example(name="moon", around="Moon", hops=2)

    name: GraphName
    replace: bool = False
    vertices: str | None = Field(default=None, description="A SQL expression that each vertex must pass.")
    edges: str | None = Field(default=None, description="A SQL expression that each edge must pass.")
    around: StrictInt | str | Annotated[list[GivenKey], Field(min_length=1)] | None = None
    hops: int = Field(default=1, ge=0, lt=2**31)
    direction: Literal["out", "in", "both"] = "both"
    largest_component: bool = False
    preview: bool | None = Field(default=None, description="Only give the summary, and store nothing.")

    @property
    def centres(self) -> list[GivenKey]:
        return self.around if isinstance(self.around, list) else [] if self.around is None else [self.around]


def aggregates_of(given: Iterable[str]) -> dict[str, str]:
    """Reads COLUMN=HOW, as the command line and a query string have it."""
    aggregates: dict[str, str] = {}
    for pair in given:
        column, equals, how = pair.rpartition("=")
        if not equals:
            raise BadParameter(f"an aggregate is COLUMN=sum, min, max or mean, not {pair!r}")
        if aggregates.setdefault(column, how) != how:
            raise BadParameter(f"a column takes one aggregate, and {column!r} has two: ask for each in turn")
    return aggregates


class GroupsRequest(Request):
    by: str
    aggregate: dict[str, Aggregate] = {}

    @classmethod
    def of(cls, by: str, pairs: Iterable[str]) -> "GroupsRequest":
        return checked(cls, {"by": by, "aggregate": aggregates_of(pairs)})


class ContractRequest(Request):
    model_config = example(name="rings", by="ring", aggregate={"amount": "sum"})

    name: GraphName
    replace: bool = False
    by: str | None = Field(default=None, description="A vertex column. Without it, only repeats are merged.")
    aggregate: dict[str, Aggregate] = {}


class JoinRequest(Request):
    key: str | Parts | None = Field(default=None, description="The table's column of keys.")
    replace: bool = Field(default=False, description="Replace columns of the same names.")
    repeats: Literal["sum", "min", "max"] | None = Field(
        default=None, description="How to merge the rows that lead to one vertex or edge."
    )
    edges: bool | None = Field(default=None, description="Whether the rows are edges, instead of vertices.")
    columns: Columns | None = Field(default=None, description="Those of the sources and the targets.")
    sheet: str | None = Field(default=None, description="The sheet of a workbook that has the edges.")
    encoding: str | None = None
    vertex_sheet: str | None = None
    decimal: Decimal | None = None
    date_order: DateOrder | None = None


class AppendRequest(Request):
    """How to read more input. By default it is read as the graph's own was."""

    columns: Columns | None = None
    edge_columns: str | list[str] | None = None
    repeats: Repeats | None = Field(default=None, description="Only for a graph that has no rule yet.")
    key: str | Parts | None = None
    encoding: str | None = None
    format: str | None = None
    sheet: str | None = None
    vertex_sheet: str | None = None
    decimal: Decimal | None = None
    date_order: DateOrder | None = None


GraphRequest = IngestRequest | SubgraphRequest | ContractRequest | JoinRequest | AppendRequest
OPERATIONS: dict[str, type[GraphRequest]] = {
    "subgraph": SubgraphRequest,
    "contract": ContractRequest,
    "join": JoinRequest,
    "append": AppendRequest,
}


def operation_of(request: GraphRequest) -> str:
    return next((name for name, kind in OPERATIONS.items() if isinstance(request, kind)), INGEST)


def _as_age(given: object) -> object:
    units = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
    if isinstance(given, str) and (
        found := re.fullmatch(r"\s*([0-9]{1,6}(?:\.[0-9]+)?)\s*([smhdw])\s*", given)
    ):
        return timedelta(**{units[found[2]]: float(found[1])})
    if not isinstance(given, timedelta):
        raise ValueError("give a number and one of the units s, m, h, d and w, as in 30d")
    return given


class PruneRequest(Request):
    model_config = example(older_than="30d", dry_run=True)

    older_than: Annotated[
        timedelta,
        BeforeValidator(_as_age),
        WithJsonSchema({"type": "string", "pattern": r"^[0-9]{1,6}(\.[0-9]+)?[smhdw]$"}),
    ] = Field(ge=timedelta(0), description="Counted from a job's end, or an interrupted one's submission.")
    dry_run: bool = Field(default=False, description="Only say what would be deleted.")


class StoreRequest(Request):
    model_config = example(column="rank")

    column: str = Field(description="A result of several columns gets this before each one's name.")
    replace: bool = Field(default=False, description="Replace a column that this algorithm did not store.")


class DropColumnRequest(Request):
    model_config = example(column="rank")

    column: str
    of: ColumnOwner | None = Field(default=None, description="Needed only if both have such a column.")


class RenameColumnRequest(Request):
    model_config = example(column="rank", to="old_rank")

    column: str
    to: str = Field(description="The new name, which must be free.")
    of: ColumnOwner | None = Field(default=None, description="Needed only if both have such a column.")


ColumnRequest = DropColumnRequest | RenameColumnRequest


def column_operation_of(request: ColumnRequest) -> str:
    return "drop-column" if isinstance(request, DropColumnRequest) else "rename-column"
