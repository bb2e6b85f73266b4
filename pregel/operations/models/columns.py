"""The operations on a graph's columns. They do too little to need a job."""

from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

from pydantic import BeforeValidator, Field

from pregel.schema.options import Aggregate, Options, Shown
from pregel.schema.records import example

if TYPE_CHECKING:
    from pregel.graph.stored import StoredGraph
    from pregel.storage import Location


def pairs_as_mapping(given: object) -> object:
    """Reads a list of COLUMN=HOW, as the command line and a query string have it."""
    if not given or not isinstance(given, list):
        return given
    aggregates: dict[str, str] = {}
    for pair in map(str, given):
        column, equals, how = pair.rpartition("=")
        if not equals:
            raise ValueError(f"an aggregate is a column and a function, as in amount=sum, not {pair!r}")
        if aggregates.setdefault(column, how) != how:
            raise ValueError(f"a column takes one aggregate, and {column!r} has two: ask for each in turn")
    return aggregates


ColumnOwner = Literal["vertices", "edges"]
Aggregates = Annotated[
    dict[str, Aggregate],
    BeforeValidator(pairs_as_mapping),
    Shown("COLUMN=sum|min|max|mean", is_repeated=True),
    Field(description="How the values of some columns are merged."),
]


class ColumnChange(Options):
    verb: ClassVar[str]

    column: Annotated[str, Shown("COLUMN", is_argument=True)] = Field(
        kw_only=False, description="A column of the vertices or of the edges."
    )
    of: ColumnOwner | None = Field(default=None, description="Whose column it is, if both have that name.")

    @property
    def new_name(self) -> str | None:
        return None

    def perform(self, graph: "StoredGraph", folder: "Location") -> None:
        """Seals the graph's next version in the folder."""
        from pregel.operations.column_changes import change_column

        change_column(graph, self, folder)


class DropColumn(ColumnChange):
    """Remove a column of a graph's vertices or edges."""

    verb = "drop-column"
    model_config = example(column="rank")


class RenameColumn(ColumnChange):
    """Rename a column of a graph's vertices or edges."""

    verb = "rename-column"
    model_config = example(column="rank", to="old_rank")

    to: Annotated[str, Shown("NAME", is_argument=True)] = Field(
        kw_only=False, description="The column's new name, which must be free."
    )

    @property
    def new_name(self) -> str:
        return self.to
