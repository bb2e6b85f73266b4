"""The commands that run algorithms and find patterns, and that follow, stop and delete jobs."""

import json
from typing import Annotated, Any

from typer import Argument, Option

from pregel.cli import completion, show
from pregel.cli.invocation import Invocation, app, command, delete, tell
from pregel.cli.options import JobId, Output, Raw, TableName, Top
from pregel.cli.outcome import TOP, check_output, confirm, follow, rows_of, show_table
from pregel.errors import BadParameter, UnknownAlgorithm, did_you_mean, no_tables, no_vertex_rows
from pregel.operations.models import ClientRunOptions, Match, Prune, Resume
from pregel.operations.models.matches import split_names


@command(app, ClientRunOptions, "Run an algorithm, or a program of your own.")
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
    table: TableName = None,
    output: Output = None,
    raw: Raw = False,
    **options: Any,
) -> None:
    """
    $ pregel run pagerank -p damping=0.9 --top 20
    $ pregel run connected-components --graph roads -o components.parquet
    $ pregel run connected-components -o components/
    $ pregel run cycles -p max_length=4 --table cycles -o rings.xlsx
    $ pregel run my_program.py -p k=3
    """
    check_output(call, output)
    job = call.client.submit(program, graph, params=_params(param or []), **options)
    follow(call, job, top, output, raw, table)


@command(app, Match, optional={"pattern"})
def match(
    call: Invocation,
    graph: Annotated[
        str | None,
        Argument(
            metavar="GRAPH",
            help="The graph's name; by default, the newest.",
            autocompletion=completion.graphs,
        ),
    ] = None,
    top: Top = None,
    output: Output = None,
    raw: Raw = False,
    **options: Any,
) -> None:
    """
    $ pregel match "(a)->(b)->(a)" --where "a < b" --count
    $ pregel match pay "(a)-[x]->(b)-[y]->(a)" --where "x.day < y.day" --select a,b,x.amount -o back.csv
    $ pregel match simple "(a)->(b)->(c), NOT (a)->(c)" --limit 20 --top 20
    """
    if "pattern" not in options:  # A lone argument is the pattern.
        if graph is None or "(" not in graph:
            raise BadParameter('give a pattern, such as "(a)->(b)->(a)"')
        graph, options["pattern"] = None, graph
    if output and options.get("count"):
        raise BadParameter("--count stores no rows for -o to write: leave one of them out")
    check_output(call, output)
    if "select" in options:
        options["select"] = [name for text in options["select"] for name in split_names(text)]
    follow(call, call.client.submit_match(call.client.graph(graph), **options), top, output, raw)


@command(app)
def results(
    call: Invocation,
    job: JobId,
    top: Top = None,
    vertex: Annotated[str | None, Option(metavar="KEY", help="Show this vertex alone.")] = None,
    table: TableName = None,
    offset: Annotated[int | None, Option(min=0, help="How many of the table's rows to pass over.")] = None,
    output: Output = None,
    raw: Raw = False,
) -> None:
    """Show or save a job's result, waiting for it if need be. With --json alone, print every row.

    $ pregel results 5f0c2a9be317 --vertex Moon
    $ pregel results 5f0c2a9be317 -o ranks.csv
    $ pregel results 5f0c2a9be317 --table triangles --offset 20
    """
    from pregel.client import Result

    if (offset if table is None else vertex) is not None:
        raise BadParameter("--offset goes only with --table, and --vertex only without it")
    check_output(call, output)
    result = rows_of(call, call.client.job(job))
    if table is not None:
        if not isinstance(result, Result):
            raise no_tables(job)
        show_table(call, result, table, offset, top, output, raw)
        return
    if vertex is None:
        rows = result.head(TOP if top is None else top)
    elif isinstance(result, Result):
        rows = result.row(vertex)
    else:
        raise no_vertex_rows(job)
    if output:
        result.save(output, raw)
        tell(f"wrote {len(result):,} rows to {output}")
    if result.job.is_match and result.job.params["count"]:
        print(json.dumps([result.job.summary]) if call.json else len(result), file=call.stdout)
    elif not call.json:
        show.rows(rows)
    else:
        show.rows_as_json(
            result.batches() if (top, vertex, output) == (None, None, None) else [rows], call.stdout
        )


@command(app)
def jobs(call: Invocation) -> None:
    """List the jobs, newest first.

    $ pregel jobs --url localhost:8000
    """
    (call.print_json if call.json else show.jobs)(call.client.jobs())


@command(app)
def algorithms(
    call: Invocation,
    name: Annotated[
        str | None,
        Argument(
            metavar="[ALGORITHM]", help="Show this algorithm alone.", autocompletion=completion.algorithms
        ),
    ] = None,
) -> None:
    """List the algorithms and their parameters.

    $ pregel algorithms --json
    $ pregel algorithms clusters
    """
    known = {algorithm.name: algorithm for algorithm in call.client.algorithms()}
    if name is None:
        listed = list(known.values())
    elif found := known.get(name) or known.get(name.lower().replace("_", "-")):
        listed = [found]
    else:
        raise UnknownAlgorithm(f"no algorithm is called {name!r}: {did_you_mean(name, known)}")
    (call.print_json if call.json else show.algorithms)(listed)


@command(app)
def cancel(call: Invocation, job: JobId) -> None:
    """Stop a job for good.

    $ pregel cancel 5f0c2a9be317
    """
    record = call.client.cancel(job)
    confirm(call, record, f"job {job} {record.status if record.final else 'is stopping'}")


@command(app, Resume)
def resume(
    call: Invocation, job: JobId, top: Top = None, output: Output = None, raw: Raw = False, **options: Any
) -> None:
    """$ pregel resume 5f0c2a9be317 --workers 4"""
    check_output(call, output)
    follow(call, call.client.resume(job, **options), top, output, raw)


@command(delete)
def job(call: Invocation, job: JobId) -> None:
    """Delete a job and its result.

    $ pregel delete job 5f0c2a9be317
    """
    confirm(call, call.client.delete_job(job), f"deleted job {job}")


@command(app, Prune)
def prune(call: Invocation, **options: Any) -> None:
    """$ pregel prune --older-than 30d --dry-run"""
    pruned = call.client.prune(**options)
    verb = "would delete" if pruned.dry_run else "deleted"
    lines = [f"{verb} job {id}" for id in pruned.jobs] + [
        f"{verb} graph version {id}" for id in pruned.graph_versions
    ]
    confirm(call, pruned, "\n".join(lines) or "nothing is that old")


def _params(given: list[str]) -> dict[str, Any]:
    values: dict[str, list[str]] = {}
    for pair in given:
        name, equals, value = pair.partition("=")
        if not equals:
            raise BadParameter(f"-p takes KEY=VALUE, not {pair!r}")
        values.setdefault(name.strip().replace("-", "_"), []).append(value)
    return {name: several if len(several) > 1 else several[0] for name, several in values.items()}
