"""The options that say how files are read. Each operation that reads files has those that apply to it."""

from typing import Annotated

from pydantic import Field

from pregel.schema.options import Count, DateOrder, Decimal, Links, Options, Repeats, Separator, Shown

ANY_FILE, WIKI_DUMPS, EDGE_LISTS = "Any file", "Wiki dumps", "Edge lists"
VERTEX_TABLE = "Table of vertices"
RECORDS = "Records and vertices"

Parts = Annotated[list[str], Field(min_length=1)]  # the columns of a key that is a tuple
Columns = str | list[str | Parts]
KeyColumn = Annotated[
    str | Parts | None,
    Shown("COLUMN", section=VERTEX_TABLE),
    Field(description="The column of keys in the table of vertices. A+B makes a tuple."),
]


class TableOptions(Options):
    """How to read any table."""

    key: KeyColumn = None
    encoding: Annotated[str | None, Shown("NAME", section=ANY_FILE)] = Field(
        default=None, description="The encoding of a text file, if it is not UTF-8."
    )
    decimal: Annotated[Decimal | None, Shown(section=ANY_FILE)] = Field(
        default=None, description="The decimal mark of numbers in text. The other mark groups thousands."
    )
    date_order: Annotated[DateOrder | None, Shown(section=ANY_FILE)] = Field(
        default=None, description="The order of day, month and year in dates like 01/02/2025."
    )
    sheet: Annotated[str | None, Shown("NAME", section=EDGE_LISTS)] = Field(
        default=None, description="The sheet of a workbook that has the edges."
    )
    vertex_sheet: Annotated[str | None, Shown("NAME", section=EDGE_LISTS)] = Field(
        default=None, description="The sheet of a workbook that has the table of vertices."
    )


class EdgeListOptions(TableOptions):
    """How to read edges."""

    columns: Annotated[Columns | None, Shown("SRC,DST[,WEIGHT]", section=EDGE_LISTS)] = Field(
        default=None, description="The columns of the source, the target and any weight. A+B makes a tuple."
    )
    edge_columns: Annotated[str | list[str] | None, Shown("A,B|*", section=EDGE_LISTS)] = Field(
        default=None,
        description="Further columns of the edges to keep, or * for all. All are kept by default, unless you "
        "choose the columns or a rule for repeats.",
    )
    repeats: Annotated[Repeats | None, Shown(section=EDGE_LISTS)] = Field(
        default=None,
        description="What becomes of repeated edges. By default, rows with a weight or other columns are "
        "each an edge, and bare pairs are merged.",
    )
    format: Annotated[str | None, Shown("NAME", section=ANY_FILE)] = Field(
        default=None, description="The format of the files, such as adjlist. By default it is detected."
    )
    separator: Annotated[Separator | None, Shown(section=ANY_FILE)] = Field(
        default=None,
        description="What separates the fields in a file of edges or records. By default it is detected.",
    )


class NewGraphOptions(EdgeListOptions):
    """How to read the input of a new graph."""

    key: Annotated[str | Parts | None, Shown("COLUMN", section=RECORDS)] = Field(
        default=None,
        description="The column of keys in the records, or in the table of vertices. A+B makes a tuple.",
    )
    link_by: Annotated[Columns | None, Shown("A,B", section=RECORDS)] = Field(
        default=None,
        description="Read the rows as records, and connect those that share a value in one of these columns.",
    )
    max_shared: Annotated[Count | None, Shown("N", section=RECORDS)] = Field(
        default=None, description="Pass over the values that more records have."
    )
    undirected: Annotated[bool, Shown(section=ANY_FILE)] = Field(
        default=False, description="Let each edge lead both ways."
    )
    bipartite: Annotated[bool | None, Shown(section=EDGE_LISTS)] = Field(
        default=None,
        description="Whether sources and targets are two kinds of vertex, as users and films are.",
    )
    keep_red_links: Annotated[bool, Shown(section=WIKI_DUMPS)] = Field(
        default=False, description="Keep the links to missing articles, which then become vertices."
    )
    page_columns: Annotated[bool, Shown(section=WIKI_DUMPS)] = Field(
        default=False, description="Give each article the columns page_id, length and categories."
    )
    partial: Annotated[bool, Shown(section=WIKI_DUMPS)] = Field(
        default=False, description="Read a dump although parts of it are missing."
    )
    links: Annotated[Links | None, Shown(section=WIKI_DUMPS)] = Field(
        default=None,
        description="Whether to read a wiki's text, or its SQL tables, which also have the links that "
        "templates make.",
    )
