"""Runs searches on the engine itself, and answers the same questions with DuckDB's self-joins."""

import contextlib
import itertools
import re
import tempfile
from pathlib import Path

import duckdb
import pyarrow as pa

from pregel import PregelClient
from pregel.cluster import Connection
from pregel.engine import coordinator
from pregel.engine.plan import JobListener, MatchPlan, Query
from pregel.engine.results.matches import StoredMatches
from pregel.settings import Settings


class Searchable:
    """A stored graph, and its tables in DuckDB. Both tables have columns named as ingest expects."""

    def __init__(self, home, edges, vertices=None, directed=True, **options):
        with PregelClient(home=home, engine="inline", partitions=3) as client:
            options["edge_columns"] = edges.column_names[2:] or None
            graph = client.ingest(
                edges, name="graph", vertices=vertices, undirected=not directed, replace=True, **options
            )
            self.vertices, self.edges = client.vertices(graph, degrees=True), client.edges(graph)
        self.folder, self.directed = Path(home) / "graphs" / graph.id, directed
        self.database = duckdb.connect(config={"threads": 1})
        self.database.register("stored_vertices", self.vertices).register("stored_edges", self.edges)
        self.database.execute("""
            SET TimeZone = 'UTC';
            CREATE TABLE vertices AS FROM stored_vertices;
            CREATE TABLE edges AS SELECT *, row_number() OVER () AS id FROM stored_edges;
            CREATE TABLE forward AS SELECT *, source AS tail, target AS head FROM edges;
            CREATE TABLE either AS FROM forward
                UNION ALL SELECT *, target, source FROM edges WHERE source <> target
        """)

    def joined(self, vertices, edges, absent, where, select):
        """An edge is `(name, source, target, is_directed)`. Returns the rows as sorted text."""

        def table(is_directed):
            return "forward" if is_directed and self.directed else "either"

        tables = [f"vertices {name}" for name in vertices] + [f"{table(edge[3])} {edge[0]}" for edge in edges]
        parts = [f"{x}.tail = {a}.vertex AND {x}.head = {b}.vertex" for x, a, b, _ in edges]
        parts += [f"{a}.vertex <> {b}.vertex" for a, b in itertools.combinations(vertices, 2)]
        parts += [f"{x[0]}.id <> {y[0]}.id" for x, y in itertools.combinations(edges, 2)]
        parts += [
            f"NOT EXISTS (FROM {table(is_directed)} WHERE tail = {a}.vertex AND head = {b}.vertex)"
            for _, a, b, is_directed in absent
        ]
        parts.append(f"({where or True})")
        bare = rf"(?<![\w.'])({'|'.join(vertices)})(?![\w.'])"
        columns, rest = (
            re.sub(bare, r"\1.vertex", text) for text in (", ".join(select), " AND ".join(parts))
        )
        return as_text(pa.table(self.database.sql(f"SELECT {columns} FROM {', '.join(tables)} WHERE {rest}")))


def as_text(table):
    return sorted(map(repr, zip(*(column.to_pylist() for column in table.columns), strict=True)))


def written(vertices, edges, absent=()):
    paths = [f"({a})-[{x}]-{'>' * is_directed}({b})" for x, a, b, is_directed in edges]
    paths += [f"NOT ({a})-{'>' * is_directed}({b})" for _, a, b, is_directed in absent]
    return ", ".join([*(f"({name})" for name in vertices), *paths])


class Search(JobListener):
    """One search, and all that it reported. `at` maps a round to what to do after it, once."""

    def __init__(
        self, graph, pattern, where=None, select=None, limit=None, count=False, *, at=None, **options
    ):
        self.settings = Settings(engine=options.pop("engine", "inline"), **options.pop("settings", {}))
        folder = Path(tempfile.mkdtemp(dir=graph.folder.parents[1]))
        self.plan = MatchPlan(Query(pattern, where, select, limit, count), graph.folder, folder, **options)
        self.at, self.losses, self.resumed_from, self.stages, self.stop = (
            dict(at or {}),
            [],
            None,
            set(),
            None,
        )

    def go(self):
        self.stop = None
        with contextlib.ExitStack() as stack:
            source = coordinator.InlineWorkers()
            if self.settings.engine == "ray":
                source = stack.enter_context(contextlib.closing(Connection(None)))
            self.outcome = coordinator.match(self.plan, self.settings, self, source)
        self.result = StoredMatches(self.plan.result)
        self.table = self.result.page(0, len(self.result))
        return self

    def check(self):
        if self.stop:
            raise self.stop

    def progress(self, stage, done, total, unit):
        assert 0 <= done <= total
        self.stages.add(stage)

    def started(self, workers, uncompiled):
        self.workers = workers

    def recovering(self, cause):
        self.losses.append(cause)

    def resumed(self, superstep):
        self.resumed_from = superstep

    def superstep(self, record):
        self.at.pop(record.superstep, lambda _: None)(self)
