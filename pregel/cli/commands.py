"""The commands. Each is a few lines over the client."""

import pkgutil
from typing import Annotated, Any

import typer
from typer import Argument, Option

from pregel.cli import completion, reshaping
from pregel.cli.invocation import Invocation, command, shared_options, tell
from pregel.cli.options import (
    Columns,
    DateOrder,
    DecimalMark,
    EdgeColumns,
    Encoding,
    Format,
    GraphName,
    JobId,
    KeyColumn,
    Mirror,
    Output,
    Raw,
    Repeats,
    Replace,
    Sheet,
    Threads,
    Top,
    VertexSheet,
    Vertices,
    Workers,
)
from pregel.cli.outcome import TOP, check_output, confirm, follow, show_graph, show_table
from pregel.errors import BadParameter

# Plain help: rich's takes longer to import than all the rest.
app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
app.callback(
    help="""Graph algorithms as vertex programs, compiled and run on Ray.

\b
  pregel ingest dump.xml.bz2
  pregel run pagerank
  pregel run inbound-count -o counts.csv
  pregel serve"""
)(shared_options)
delete = typer.Typer(no_args_is_help=True, help="Delete a job or a graph, and give its disk back.")
app.add_typer(delete, name="delete")


@app.command()
@command
def ingest(
    call: Invocation,
    files: Annotated[
        list[str] | None, Argument(metavar="FILE...", help="Dumps, edge lists, or folders of them.")
    ] = None,
    name: Annotated[str | None, Option(help="By default, the first file's name without extensions.")] = None,
    replace: Replace = False,
    keep_red_links: Annotated[bool, Option("--keep-red-links", help="Keep links to missing pages.")] = False,
    undirected: Annotated[bool, Option("--undirected", help="Let each edge lead both ways.")] = False,
    bipartite: Annotated[
        bool | None,
        Option(
            help="Whether sources and targets are two kinds of vertex, as users and films are.",
            show_default=False,
        ),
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
    wiki: Annotated[
        str | None, Option(metavar="DATABASE", help="Download this wiki, such as simplewiki.")
    ] = None,
    date: Annotated[str | None, Option(help="The date of its dump; by default, the newest.")] = None,
    links: Annotated[
        str | None,
        Option(metavar="text|tables", help="A wiki's tables also have the links that templates make."),
    ] = None,
    page_columns: Annotated[
        bool, Option("--page-columns", help="Give articles page_id, length and categories.")
    ] = False,
    partial: Annotated[bool, Option("--partial", help="Read a dump although parts are missing.")] = False,
    mirror: Mirror = None,
) -> None:
    """Make a graph from MediaWiki dumps or edge lists.

    \b
      pregel ingest simplewiki-latest-pages-articles.xml.bz2 --name simple
      pregel ingest roads.csv --undirected --columns from,to,km
      pregel ingest --wiki simplewiki --links tables
    """
    from pregel.client.staging import NO_EDGES

    call.settings |= {"mirror": mirror}
    if mirror and call.client.settings.url:
        raise BadParameter("a server downloads from its own mirror: leave --mirror out")
    graph = call.client.ingest(
        files or NO_EDGES,
        name,
        replace=replace,
        keep_red_links=keep_red_links,
        undirected=undirected,
        bipartite=bipartite,
        columns=columns,
        edge_columns=edge_columns,
        vertices=vertices,
        key=key,
        repeats=repeats,
        encoding=encoding,
        format=format,
        decimal=decimal,
        date_order=date_order,
        sheet=sheet,
        vertex_sheet=vertex_sheet,
        wiki=wiki,
        date=date,
        links=links,
        page_columns=page_columns or None,
        partial=partial or None,
    )
    show_graph(call, graph)


for reshaping_command in reshaping.COMMANDS:
    app.command()(reshaping_command)


@app.command()
@command
def run(
    call: Invocation,
    program: Annotated[
        str,
        Argument(
            metavar="ALGORITHM|FILE.py[:Class]",
            help="See `pregel algorithms`.",
            autocompletion=completion.algorithms,
        ),
    ],
    graph: Annotated[
        str | None, Option(help="The graph's name; by default, the newest.", autocompletion=completion.graphs)
    ] = None,
    param: Annotated[
        list[str] | None, Option("--param", "-p", metavar="KEY=VALUE", help="Repeat it for several values.")
    ] = None,
    top: Top = None,
    output: Output = None,
    raw: Raw = False,
    workers: Workers = None,
    threads: Threads = None,
    checkpoint_every: Annotated[int | None, Option(min=1, help="Supersteps between checkpoints.")] = None,
    checkpoint_seconds: Annotated[float | None, Option(help="Seconds between checkpoints.")] = None,
    max_supersteps: Annotated[int | None, Option(min=1, help="Stop here, converged or not.")] = None,
    store: Annotated[str | None, Option(metavar="COLUMN", help="Also keep the result on the graph.")] = None,
    save_graph: Annotated[
        str | None, Option(metavar="NAME", help="Store the graph as the job left it.")
    ] = None,
    replace: Annotated[
        bool, Option("--replace", help="Let --store or --save-graph take a name in use.")
    ] = False,
    no_compiled: Annotated[
        bool, Option("--no-compiled", help="Run as plain Python in this thread, for a debugger.")
    ] = False,
) -> None:
    """Run an algorithm, or a program of your own.

    \b
      pregel run pagerank -p damping=0.9 --top 20
      pregel run connected-components --graph roads -o components.parquet
      pregel run my_program.py -p k=3
    """
    check_output(call, output)
    options = {
        "workers": workers,
        "threads": threads,
        "checkpoint_every": checkpoint_every,
        "checkpoint_seconds": checkpoint_seconds,
        "max_supersteps": max_supersteps,
        "store": store,
        "save_graph": save_graph,
        "replace": replace or None,
        "compiled": not no_compiled,
    }
    job = call.client._submit(program, graph, _params(param or []), options)
    follow(call, job, top, output, raw)


@app.command()
@command
def results(
    call: Invocation,
    job: JobId,
    top: Top = None,
    vertex: Annotated[str | None, Option(metavar="KEY", help="Show this vertex alone.")] = None,
    table: Annotated[str | None, Option(metavar="NAME", help="Take this table of the result.")] = None,
    offset: Annotated[int | None, Option(min=0, help="How many of the table's rows to pass over.")] = None,
    output: Output = None,
    raw: Raw = False,
) -> None:
    """Show or save a job's result, waiting for it if need be. With --json alone, print every row.

    \b
      pregel results 5f0c2a9be317 --vertex Moon
      pregel results 5f0c2a9be317 -o ranks.csv
      pregel results 5f0c2a9be317 --table triangles --offset 20
    """
    from pregel.cli import show

    if (offset if table is None else vertex) is not None:
        raise BadParameter("--offset goes only with --table, and --vertex only without it")
    check_output(call, output)
    result = call.client.result(job)
    if table is not None:
        show_table(call, result, table, offset, top, output, raw)
        return
    rows = result.head(TOP if top is None else top) if vertex is None else result.row(vertex)
    if output:
        result.save(output, raw)
        tell(f"wrote {len(result):,} rows to {output}")
    if not call.json:
        show.rows(rows)
    else:
        show.rows_as_json(
            result.batches() if (top, vertex, output) == (None, None, None) else [rows], call.stdout
        )


@app.command()
@command
def export(
    call: Invocation,
    graph: GraphName,
    output: Annotated[
        str, Option("--output", "-o", metavar="FILE", help="A .csv, .tsv, .jsonl or .parquet file.")
    ],
    raw: Raw = False,
    vertices: Annotated[bool, Option("--vertices", help="Write the vertices instead.")] = False,
) -> None:
    """Write a graph's edges to a file, as source,target[,weight] and their columns.

    \b
      pregel export simple -o edges.parquet
    """
    record = call.client.graph(graph)
    call.client.export(graph, output, raw, vertices=vertices)
    written = f"{record.vertices:,} vertices" if vertices else f"{record.edges:,} edges"
    confirm(call, record, f"wrote {written} to {output}")


@app.command()
@command
def graphs(call: Invocation) -> None:
    """List the graphs, newest first.

    \b
      pregel graphs --json
    """
    from pregel.cli import show

    (call.print_json if call.json else show.graphs)(call.client.graphs())


@app.command()
@command
def jobs(call: Invocation) -> None:
    """List the jobs, newest first.

    \b
      pregel jobs --url localhost:8000
    """
    from pregel.cli import show

    (call.print_json if call.json else show.jobs)(call.client.jobs())


@app.command()
@command
def algorithms(call: Invocation) -> None:
    """List the algorithms and their parameters.

    \b
      pregel algorithms --json
    """
    from pregel.cli import show

    (call.print_json if call.json else show.algorithms)(call.client.algorithms())


@app.command()
@command
def cancel(call: Invocation, job: JobId) -> None:
    """Stop a job for good.

    \b
      pregel cancel 5f0c2a9be317
    """
    record = call.client.cancel(job)
    confirm(call, record, f"job {job} {record.status if record.final else 'is stopping'}")


@app.command()
@command
def resume(
    call: Invocation,
    job: JobId,
    top: Top = None,
    output: Output = None,
    raw: Raw = False,
    workers: Workers = None,
    threads: Threads = None,
) -> None:
    """Continue an interrupted job from its last checkpoint.

    \b
      pregel resume 5f0c2a9be317 --workers 4
    """
    check_output(call, output)
    follow(call, call.client.resume(job, workers, threads), top, output, raw)


@delete.command("job")
@command
def delete_job(call: Invocation, job: JobId) -> None:
    """Delete a job and its result.

    \b
      pregel delete job 5f0c2a9be317
    """
    confirm(call, call.client.delete_job(job), f"deleted job {job}")


@delete.command("graph")
@command
def delete_graph(call: Invocation, name: GraphName) -> None:
    """Delete a graph. Results computed from it stay.

    \b
      pregel delete graph roads
    """
    confirm(call, call.client.delete_graph(name), f"deleted graph {name}")


@app.command()
@command
def prune(
    call: Invocation,
    older_than: Annotated[str, Option(metavar="AGE", help="Such as 12h, 30d or 8w.")],
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would be deleted.")] = False,
) -> None:
    """Delete old jobs and their results, and the versions of graphs that only they kept.

    \b
      pregel prune --older-than 30d --dry-run
    """
    pruned = call.client.prune(older_than, dry_run)
    verb = "would delete" if dry_run else "deleted"
    lines = [f"{verb} job {id}" for id in pruned.jobs] + [
        f"{verb} graph version {id}" for id in pruned.graph_versions
    ]
    confirm(call, pruned, "\n".join(lines) or "nothing is that old")


@app.command()
@command
def serve(
    call: Invocation,
    host: Annotated[str | None, Option(help="Beyond loopback, set a token.  [default: 127.0.0.1]")] = None,
    port: Annotated[int | None, Option(help="0 takes any free port.  [default: 8000]")] = None,
    import_dir: Annotated[str | None, Option(help="The folder or URL that clients may ingest from.")] = None,
    mirror: Mirror = None,
) -> None:
    """Serve the REST API and the web page. Interrupted jobs are resumed.

    \b
      pregel serve --import-dir ~/dumps
      PREGEL_TOKEN=... pregel serve --host 0.0.0.0
    """
    import contextlib
    import logging

    from pregel.settings import load

    settings = load(host=host, port=port, import_dir=import_dir, mirror=mirror, **call.settings)
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("pregel").setLevel(logging.INFO)
    with contextlib.suppress(KeyboardInterrupt, SystemExit):  # a signal is how a server is meant to end
        pkgutil.resolve_name("pregel.api.server:serve")(settings)


def _params(given: list[str]) -> dict[str, Any]:
    values: dict[str, list[str]] = {}
    for pair in given:
        name, equals, value = pair.partition("=")
        if not equals:
            raise BadParameter(f"-p takes KEY=VALUE, not {pair!r}")
        values.setdefault(name.strip().replace("-", "_"), []).append(value)
    return {name: several if len(several) > 1 else several[0] for name, several in values.items()}
