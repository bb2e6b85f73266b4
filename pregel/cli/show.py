"""Records on standard output: as text for people, or as JSON."""

import itertools
import json
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, TextIO

from pregel.schema.records import Algorithm, Graph, Job

if TYPE_CHECKING:
    import pyarrow as pa


def rows_as_json(tables: "Iterable[pa.Table | pa.RecordBatch]", stdout: TextIO) -> None:
    """One list, written a part at a time."""
    from pregel.jobs import formats

    separator = ""
    stdout.write("[")
    for part in filter(len, tables):
        stdout.write(separator + formats.as_json(formats.json_rows(part))[1:-1])
        separator = ", "
    print("]", file=stdout)


def rows(result: "pa.Table") -> None:
    from pregel.graph.key_spelling import shown

    table(result.column_names, zip(*(shown(column).to_pylist() for column in result.columns), strict=True))


def first_rows(head: "pa.Table") -> None:
    """Nulls sort last, so a search from one vertex would fill the screen with them. They are only counted."""
    filled = [
        at
        for at, row in enumerate(head.to_pylist(), 1)
        if any(cell is not None for cell in [*row.values()][1:])
    ]
    count = filled[-1] if filled and len(head) - filled[-1] > 2 else len(head)
    rows(head[:count])
    if count < len(head):
        print(f"(the next {len(head) - count:,} rows are null)")


def graph(graph: Graph) -> None:
    counts = f"{graph.vertices:,} vertices, {graph.edges:,} edges"
    print(f"{graph.name}: {counts} ({_kind(graph)}), in {graph.partitions} partitions")
    _facts({name: value for name, value in graph.report.items() if name != "warnings"})
    for kind, columns in ("vertex", graph.vertex_columns), ("edge", graph.edge_columns):
        if columns:
            _facts({f"{kind} columns": [f"{name} ({type})" for name, type in columns.items()]})


def job(job: Job) -> None:
    supersteps = "" if job.is_match else f"{_counted(job.supersteps, 'superstep')} in "
    took = f"{supersteps}{job.timings.compute:.2f} s"
    print(f"{job.algorithm} on {job.graph}: {took} {_where(job)} (job {job.id})")
    if job.stopped_by == "iterations":
        print(f"  {job.ending}")
    recovery = {"recoveries": job.recoveries or None, "resumed from superstep": job.resumed_from}
    _facts({f"only {name} where": given for name, given in job.part.items() if name != "reverse"})
    if job.part.get("reverse"):
        print("  with its edges reversed")
    _facts({name: value for name, value in recovery.items() if value is not None} | job.summary)
    if job.is_match and job.summary["matches"] == job.params["limit"]:
        print("  the search stopped at the limit, so there may be more")
    for name, size in job.tables.items():
        print(f"  table {name}: {_counted(size, 'row')} (pregel results {job.id} --table {name})")


def graphs(graphs: list[Graph]) -> None:
    table(
        ["name", "vertices", "edges", "kind", "created"],
        [(graph.name, graph.vertices, graph.edges, _kind(graph), graph.created) for graph in graphs],
    )


def jobs(jobs: list[Job]) -> None:
    table(
        ["id", "algorithm", "graph", "status", "supersteps", "created"],
        [(job.id, _work(job), job.graph, _status(job), job.supersteps, job.created) for job in jobs],
    )


def algorithms(algorithms: list[Algorithm]) -> None:
    """Grouped by the question that they answer. Those that name none come last.

    An algorithm that is shown alone has its parameters explained.
    """
    listed = sorted(algorithms, key=lambda algorithm: (algorithm.question is None, algorithm.question or ""))
    for question, group in itertools.groupby(listed, lambda algorithm: algorithm.question):
        print(f"# {question or 'Other programs'}")
        for algorithm in group:
            _algorithm(algorithm, explains=len(algorithms) == 1)
        print()


def _algorithm(algorithm: Algorithm, explains: bool) -> None:
    print(f"{algorithm.name}: {algorithm.description.partition(chr(10))[0]}")
    if algorithm.cost:
        print(f"    cost: {algorithm.cost}")
    for name, schema in algorithm.parameters.get("properties", {}).items():
        if name in algorithm.parameters.get("required", ()):
            usage = f"-p {name}=... (required)"
        else:
            default = schema.get("default")
            shown = "..." if default in (None, []) else json.dumps(default, ensure_ascii=False)
            usage = f"-p {name}={shown}"
        print(f"    {usage:<28}  {schema.get('description', '')}".rstrip() if explains else f"    {usage}")


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Aligned, with numbers to the right. Nothing is cut or wrapped, so a key can be copied."""
    from rich.cells import cell_len

    columns = []
    for name, *values in zip(header, *rows, strict=True):
        cells = [*map(_text, [name, *values])]
        width = max(map(cell_len, cells))
        right = any(isinstance(value, int | float) for value in values)
        padded = ((cell, " " * (width - cell_len(cell))) for cell in cells)
        columns.append([padding + cell if right else cell + padding for cell, padding in padded])
    for line in zip(*columns, strict=True):
        print("  ".join(line).rstrip())


def _facts(facts: dict[str, Any]) -> None:
    for name, value in facts.items():
        if name == "path" and isinstance(value, list):
            value = " -> ".join(map(str, value))
        print(f"  {name.replace('_', ' ')}: {_text(value)}")


def _text(value: Any) -> str:
    if value is None:
        return "null"
    if isinstance(value, float):
        # An amount of money keeps its cents.
        return f"{value:.15g}" if abs(value) < 1e13 and round(value, 2) == value else f"{value:.6g}"
    if isinstance(value, datetime):
        return f"{value.astimezone():%Y-%m-%d %H:%M:%S}"
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    if isinstance(value, dict) and value.keys() == {"column", "value", "records"}:
        value = f"{value['column']} {value['value']!r} ({value['records']:,} records)"
    # A key may hold control codes, which a terminal would obey.
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda code: repr(code[0])[1:-1], str(value))


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _where(job: Job) -> str:
    workers = _counted(len(job.workers), "Ray worker" if job.engine == "ray" else "worker")
    threads = _counted(sum(worker.threads for worker in job.workers), "thread")
    return f"inline, with {threads}" if job.engine == "inline" else f"on {workers}, with {threads}"


def _kind(graph: Graph) -> str:
    kinds = ["weighted"] * graph.weighted + ["multigraph"] * graph.multigraph
    return ", ".join(["directed" if graph.directed else "undirected", *kinds])


def _work(job: Job) -> str:
    """The algorithm, and the start of a match's pattern."""
    pattern = " ".join((job.pattern or "").split())
    return f"{job.algorithm} {pattern[:30]}{'...' * (len(pattern) > 30)}".rstrip()


def _status(job: Job) -> str:
    if job.waiting_for:
        return f"queued, waiting for {job.waiting_for}"
    return f"{job.status}, {job.ending}" if job.ending else job.status
