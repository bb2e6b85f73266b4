"""The commands that make one graph from another, change a graph, or describe its groups."""

from typing import Annotated

from typer import Argument, Option

from pregel.cli.invocation import Invocation, command, tell
from pregel.cli.options import (
    Columns,
    DateOrder,
    DecimalMark,
    EdgeColumns,
    Encoding,
    Format,
    GraphName,
    KeyColumn,
    Output,
    Raw,
    Repeats,
    Replace,
    Sheet,
    Top,
    VertexSheet,
    Vertices,
)
from pregel.cli.outcome import TOP, check_output, show_graph
from pregel.errors import BadParameter

NewName = Annotated[str, Argument(metavar="NAME", help="The new graph's name.")]
Column = Annotated[str, Argument(metavar="COLUMN", help="A column of the vertices or of the edges.")]
ColumnOwner = Annotated[
    str | None, Option(metavar="vertices|edges", help="Whose column, if both have one of that name.")
]
Aggregates = Annotated[
    list[str] | None,
    Option("--aggregate", metavar="COLUMN=sum|min|max|mean", help="Repeat it for several columns."),
]


@command
def subgraph(
    call: Invocation,
    graph: GraphName,
    name: NewName,
    vertices: Annotated[str | None, Option(metavar="SQL", help="Keep the vertices that pass.")] = None,
    edges: Annotated[str | None, Option(metavar="SQL", help="Keep the edges that pass.")] = None,
    around: Annotated[list[str] | None, Option(metavar="KEY", help="Keep what is near; repeatable.")] = None,
    hops: Annotated[int, Option(min=0, help="How near.")] = 1,
    direction: Annotated[str, Option(metavar="out|in|both", help="Which way the hops go.")] = "both",
    largest_component: Annotated[bool, Option("--largest-component", help="Then keep only that.")] = False,
    replace: Replace = False,
) -> None:
    """Make a graph of some of another's vertices and edges.

    \b
      pregel subgraph pay big --edges "amount >= 1000" --largest-component
      pregel subgraph simple moon --around Moon --hops 2
    """
    arguments = vertices, edges, around or None, hops, direction, largest_component
    show_graph(call, call.client.subgraph(graph, name, *arguments, replace=replace))  # type: ignore[arg-type]


@command
def contract(
    call: Invocation,
    graph: GraphName,
    name: NewName,
    by: Annotated[str | None, Option(metavar="COLUMN", help="Without it, only repeats are merged.")] = None,
    aggregate: Aggregates = None,
    replace: Replace = False,
) -> None:
    """Make a graph with a vertex for each value of a vertex column.

    \b
      pregel contract pay countries --by country --aggregate amount=sum
    """
    show_graph(call, call.client.contract(graph, name, by, _aggregates(aggregate), replace=replace))


@command
def join(
    call: Invocation,
    graph: GraphName,
    file: Annotated[str, Argument(metavar="FILE", help="A table with a row for each vertex, or each edge.")],
    key: KeyColumn = None,
    replace: Annotated[bool, Option("--replace", help="Replace columns of the same names.")] = False,
    encoding: Encoding = None,
    decimal: DecimalMark = None,
    date_order: DateOrder = None,
    vertex_sheet: VertexSheet = None,
    repeats: Annotated[
        str | None, Option(metavar="sum|min|max", help="Merge the rows of one vertex or edge.")
    ] = None,
    edges: Annotated[bool, Option("--edges", help="The rows are edges, with source and target.")] = False,
    columns: Annotated[
        str | None, Option(metavar="SRC,DST", help="With --edges, the columns of their ends.")
    ] = None,
    sheet: Sheet = None,
) -> None:
    """Add a table's columns to a graph's vertices or edges.

    \b
      pregel join pay accounts.csv --key account
      pregel join pay fees.csv --edges
    """
    reading = {"encoding": encoding, "decimal": decimal, "date_order": date_order, "repeats": repeats}
    reading |= {"vertex_sheet": vertex_sheet, "columns": columns, "sheet": sheet}
    show_graph(call, call.client.join(graph, file, key, replace, edges=edges, **reading))


@command
def append(
    call: Invocation,
    graph: GraphName,
    files: Annotated[
        list[str] | None, Argument(metavar="[FILE]...", help="Edge lists, or folders of them.")
    ] = None,
    columns: Columns = None,
    edge_columns: EdgeColumns = None,
    vertices: Vertices = None,
    key: KeyColumn = None,
    repeats: Repeats = None,
    encoding: Encoding = None,
    format: Format = None,
    decimal: DecimalMark = None,
    date_order: DateOrder = None,
    sheet: Sheet = None,
    vertex_sheet: VertexSheet = None,
) -> None:
    """Add edges and vertices to a graph, as if they had been part of its input.

    \b
      pregel append pay february.csv
    """
    if not (files or vertices):
        raise BadParameter("there is nothing to append: give edge lists, or --vertices")
    options = {"columns": columns, "edge_columns": edge_columns, "key": key, "repeats": repeats}
    options |= {"encoding": encoding, "format": format, "decimal": decimal, "date_order": date_order}
    options |= {"sheet": sheet, "vertex_sheet": vertex_sheet}
    show_graph(call, call.client.append(graph, files or [], vertices=vertices, **options))


@command
def drop_column(call: Invocation, graph: GraphName, column: Column, of: ColumnOwner = None) -> None:
    """Remove a column of a graph's vertices or edges.

    \b
      pregel drop-column pay risk
    """
    show_graph(call, call.client.drop_column(graph, column, of=of))  # type: ignore[arg-type]


@command
def rename_column(
    call: Invocation,
    graph: GraphName,
    column: Column,
    to: Annotated[str, Argument(metavar="NAME", help="The column's new name.")],
    of: ColumnOwner = None,
) -> None:
    """Rename a column of a graph's vertices or edges.

    \b
      pregel rename-column pay amount euros
    """
    show_graph(call, call.client.rename_column(graph, column, to, of=of))  # type: ignore[arg-type]


@command
def groups(
    call: Invocation,
    graph: GraphName,
    by: Annotated[str, Option(metavar="COLUMN", help="The vertex column whose values are the groups.")],
    aggregate: Aggregates = None,
    top: Top = None,
    output: Output = None,
    raw: Raw = False,
) -> None:
    """Show each group's size, edges and best-known vertices, largest first. With --json alone, print all.

    \b
      pregel groups pay --by country --aggregate risk=mean
    """
    from pregel.cli import show
    from pregel.jobs import formats

    destination = check_output(call, output)
    table = call.client.groups(graph, by, _aggregates(aggregate))
    if destination:
        if warning := formats.save(table.schema, table.to_batches(), destination, raw):
            tell(f"warning: {warning}")
        tell(f"wrote {len(table):,} rows to {output}")
    first = table[: TOP if top is None else top]
    if call.json:
        show.rows_as_json([table if (top, output) == (None, None) else first], call.stdout)
    else:
        show.rows(first)


def _aggregates(given: list[str] | None) -> dict[str, str]:
    from pregel.request_models import aggregates_of

    return aggregates_of(given or [])


COMMANDS = (subgraph, contract, join, append, drop_column, rename_column, groups)
