"""Runs programs on the engine itself, below the job service."""

import contextlib
import functools
import tempfile
from pathlib import Path

import networkx as nx

from pregel.cluster import Connection
from pregel.engine import coordinator
from pregel.engine.plan import JobListener, Plan
from pregel.engine.results.stored import open_result
from pregel.graph.keys import Keys
from pregel.program import catalog, parameters
from pregel.settings import Settings
from tests.graph.building import build_graph

PEELING = str(Path(__file__).parents[2] / "examples/peeling.py")  # This program removes vertices.


class Run(JobListener):
    """One job, and all that it reported. `at` maps a superstep to what to do after it, once."""

    def __init__(self, graph, program, params=None, *, at=None, folder=None, settings=None, **options):
        if isinstance(program, str):
            code = catalog.from_file(program) if ".py" in program else catalog.Catalog().get(program)
        else:
            code, params = catalog.from_class(type(program)), parameters.of(program)
        self.settings = Settings(**{"engine": options.pop("engine", "inline"), **(settings or {})})
        folder = Path(folder or tempfile.mkdtemp(dir=graph.folder.parent))
        self.plan = Plan(
            code, parameters.check(code, params or {}, Keys(graph)), graph.folder, folder, **options
        )
        self.inline_workers = coordinator.InlineWorkers()
        self.at = dict(at or {})
        self.records, self.losses, self.resumed_from = [], [], None

    def go(self):
        if self.settings.engine == "ray":
            with contextlib.closing(Connection(None)) as connection:
                self.outcome = coordinator.run(self.plan, self.settings, self, connection)
        else:
            self.outcome = coordinator.run(self.plan, self.settings, self, self.inline_workers)
        result = open_result(self.plan.result)
        self.table = result.page(0, len(result))
        return self

    @functools.cached_property
    def rows(self):
        rows = [tuple(row.values()) for row in self.table.to_pylist()]
        return {key: values[0] if len(values) == 1 else tuple(values) for key, *values in rows}

    def started(self, workers, uncompiled):
        self.workers, self.uncompiled = workers, uncompiled

    def recovering(self, cause):
        self.losses.append(cause)

    def resumed(self, superstep):
        self.resumed_from = superstep

    def superstep(self, record):
        self.records.append(record)
        self.at.pop(record.superstep, lambda _: None)(self)


def run(*arguments, compiled=True, **options):
    done = Run(*arguments, **options).go()
    assert (done.uncompiled is None) == compiled, done.uncompiled
    return done


def store(parent, graph, partitions=None):
    """Stores a networkx graph in a new folder."""
    weighted = graph.number_of_edges() and nx.is_weighted(graph)
    edges = list(graph.edges(data="weight") if weighted else graph.edges())
    folder = tempfile.mkdtemp(dir=parent)
    return build_graph(
        folder, edges, list(graph), graph.is_directed(), partitions, "keep" if graph.is_multigraph() else None
    )


def observed(done):
    """Returns the parts of a run that must be the same however it was computed."""
    return done.table, done.outcome[:3], [record[:4] for record in done.records]
