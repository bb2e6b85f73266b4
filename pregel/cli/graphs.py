"""The commands that make, change, describe and export graphs."""

from typing import Annotated, Any

from typer import Option

from pregel.cli import show
from pregel.cli.invocation import Invocation, app, command, delete, tell
from pregel.cli.options import GraphName, Mirror, Output, Raw, Top
from pregel.cli.outcome import TOP, check_output, confirm, show_graph
from pregel.errors import BadParameter
from pregel.operations import models
from pregel.schema.mentions import spell


@command(app, models.Ingest)
def ingest(call: Invocation, mirror: Mirror = None, **options: Any) -> None:
    """
    $ pregel ingest simplewiki-latest-pages-articles.xml.bz2 --name simple
    $ pregel ingest roads.csv --undirected --columns from,to,km
    $ pregel ingest --wiki simplewiki --links tables
    """
    call.settings |= {"mirror": mirror}
    if mirror and call.client.settings.url:
        raise BadParameter("a server downloads from its own mirror: leave --mirror out")
    show_graph(call, call.client.ingest(**options))


def _add_operation(model: type[models.GraphOperation | models.ColumnChange], *examples: str) -> None:
    """Adds the command that calls the client's method of the same name on a stored graph."""

    def perform(call: Invocation, graph: GraphName, **options: Any) -> None:
        show_graph(call, getattr(call.client, perform.__name__)(graph, **options))

    perform.__name__ = model.verb.replace("-", "_")
    perform.__doc__ = "\n".join(f"$ pregel {model.verb} {example}" for example in examples)
    command(app, model)(perform)


_add_operation(models.Subgraph, 'pay big --edges "amount >= 1000"', "simple moon --around Moon --hops 2")
_add_operation(models.Contract, "pay countries --by country --aggregate amount=sum")
_add_operation(models.Join, "pay accounts.csv --key account", "pay fees.csv --edges")
_add_operation(models.Append, "pay february.csv")
_add_operation(models.DropColumn, "pay risk")
_add_operation(models.RenameColumn, "pay amount euros")


def _add_table(model: type[models.Rows], *examples: str) -> None:
    """Adds the command that prints the first rows of a graph's vertices or edges."""
    name = model.__name__.lower()

    def perform(
        call: Invocation,
        graph: GraphName,
        top: Top = None,
        output: Output = None,
        raw: Raw = False,
        **options: Any,
    ) -> None:
        if output:
            count = call.client.export(graph, output, raw, vertices=model is models.Vertices, **options)
            tell(f"wrote {count:,} rows to {output}")
        limit = options.pop("limit", None)
        if top is None and (output or (limit is None and not call.json)):
            top = TOP
        shown = min((most for most in (top, limit) if most is not None), default=None)
        table = getattr(call.client, name)(graph, limit=shown, **options)
        if call.json:
            show.rows_as_json(table.to_batches(), call.stdout)
        else:
            show.rows(table)

    perform.__name__ = name
    lines = [f"$ pregel {name} {example}" for example in examples]
    perform.__doc__ = "\n".join(["With --json alone, every row is printed.\n", *lines])
    command(app, model)(perform)


_add_table(models.Vertices, "simple --degrees --order-by -in_degree --limit 20")
_add_table(models.Edges, "pay --where \"day >= '2025-02-01'\" --order-by -amount")


@command(app, models.Groups)
def groups(
    call: Invocation,
    graph: GraphName,
    top: Top = None,
    output: Output = None,
    raw: Raw = False,
    **options: Any,
) -> None:
    """With --json alone, every group is printed.

    $ pregel groups pay --by country --aggregate risk=mean --aggregate amount=sum
    $ pregel groups wiki --by topic_levels --level 2 -o subtopics.xlsx
    """
    from pregel.client.saving import save_stream

    destination = check_output(call, output)
    table = call.client.groups(graph, **options)
    if destination:
        count, warning = save_stream(table.to_reader(), destination, raw)
        if warning:
            tell(f"warning: {spell(warning, 'cli')}")
        tell(f"wrote {count:,} rows to {output}")
    first = table[: TOP if top is None else top]
    if call.json:
        show.rows_as_json([table if (top, output) == (None, None) else first], call.stdout)
    else:
        show.rows(first)


@command(app, models.Export)
def export(
    call: Invocation,
    graph: GraphName,
    output: Annotated[
        str,
        Option("--output", "-o", metavar="FILE|FOLDER/", help="The file, or the folder of Parquet parts."),
    ],
    **options: Any,
) -> None:
    """
    $ pregel export simple -o edges.parquet
    $ pregel export simple --vertices --degrees -o articles.csv
    """
    record = call.client.graph(graph)
    count = call.client.export(graph, output, **options)
    confirm(call, record, f"wrote {count:,} {'vertices' if options.get('vertices') else 'edges'} to {output}")


@command(app)
def graphs(call: Invocation) -> None:
    """List the graphs, newest first.

    $ pregel graphs --json
    """
    (call.print_json if call.json else show.graphs)(call.client.graphs())


@command(delete)
def graph(call: Invocation, name: GraphName) -> None:
    """Delete a graph. Results computed from it stay.

    $ pregel delete graph roads
    """
    confirm(call, call.client.delete_graph(name), f"deleted graph {name}")
