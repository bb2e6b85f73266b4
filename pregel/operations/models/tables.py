"""The operations that read a graph as a table. They change nothing, and need no job."""

from typing import TYPE_CHECKING, Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from pregel.errors import BadParameter
from pregel.operations.models.columns import pairs_as_mapping
from pregel.schema.mentions import option
from pregel.schema.options import GroupAggregate, Options, Shown

if TYPE_CHECKING:
    import pyarrow as pa

    from pregel.graph.stored import StoredGraph
    from pregel.operations.groups import Scratch

RAW = "In CSV and TSV, leave text that looks like a formula as it is."


class Rows(Options):
    """Which rows and columns of a table are read, and in what order."""

    where: Annotated[str | None, Shown("SQL")] = Field(
        default=None, kw_only=False, description="A SQL expression that each row must pass."
    )
    columns: Annotated[str | list[str] | None, Shown("A,B", is_repeated=True)] = Field(
        default=None,
        description="The columns to give after the keys. By default, or as `*`, all the stored ones. "
        "Vertices also have in_degree and out_degree, and edges those of their ends, such as source.country.",
    )
    order_by: Annotated[str | list[str] | None, Shown("[-]COLUMN", is_repeated=True)] = Field(
        default=None,
        description="The columns to sort by. A leading minus sorts in descending order. Nulls come last, and "
        "ties go by key.",
    )
    offset: int = Field(default=0, ge=0, le=2**53, description="How many rows to skip.")
    limit: int | None = Field(default=None, ge=0, le=2**53, description="The most rows to give.")

    @property
    def of_edges(self) -> bool:
        raise NotImplementedError

    @property
    def has_every_row(self) -> bool:
        return (self.where, self.offset, self.limit) == (None, 0, None)


class Edges(Rows):
    """Show a graph's edges as a table, in which an undirected edge has one row."""

    @property
    def of_edges(self) -> bool:
        return True


class Vertices(Rows):
    """Show a graph's vertices as a table, by default in the order of their keys."""

    degrees: bool = Field(default=False, description="Also give the vertices' in_degree and out_degree.")

    @property
    def of_edges(self) -> bool:
        return False


class _Written(Options):
    """This is a base class so that `raw` comes first among an export's positional arguments."""

    raw: bool = Field(default=False, kw_only=False, description=RAW)


class Export(Vertices, _Written):
    """Write a graph's edges, or its vertices, to a .csv, .tsv, .xlsx, .jsonl or .parquet file.

    A path that ends in a slash is a folder of Parquet parts. In Python, it returns the number of rows.
    """

    vertices: bool = Field(default=False, description="Write the vertices, and not the edges.")

    @model_validator(mode="after")
    def _only_vertices_have_degrees(self) -> Self:
        if self.degrees and not self.vertices:
            raise BadParameter(f"{option('degrees', True)} needs {option('vertices', True)}: edges have none")
        return self

    @property
    def of_edges(self) -> bool:
        return not self.vertices


class Groups(Options):
    """Show each group's size, edges and best-known vertices, with the largest group first."""

    by: Annotated[str, Shown("COLUMN")] = Field(
        kw_only=False,
        description="The vertex column whose values are the groups. Each item of a list is a group.",
    )
    aggregate: Annotated[
        dict[str, GroupAggregate],
        BeforeValidator(pairs_as_mapping),
        Shown("COLUMN=sum|min|max|mean|count_distinct", is_repeated=True),
    ] = Field(
        default={},
        kw_only=False,
        description="How to aggregate some columns of each group's vertices, or of the edges inside it. "
        "If both have a column x, the edges' is edge.x.",
    )
    level: int | None = Field(
        default=None,
        ge=1,
        description="For communities that were found with levels, the level whose groups to show. The "
        "coarsest is 1. The groups that hold them come first, as level_1, level_2 and so on.",
    )

    def perform(self, graph: "StoredGraph", scratch: "Scratch") -> "pa.Table":
        from pregel.operations.groups import groups

        return groups(graph, self.by, self.aggregate, scratch, self.level)
