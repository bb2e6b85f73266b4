"""Runs a program on a small graph in one call, for unit tests."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa

from pregel import storage
from pregel.client import PregelClient, Result
from pregel.client.arguments import Program
from pregel.errors import JobFailed
from pregel.schema.records import Job, Key
from pregel.settings import Settings

__all__ = ["run"]

MAX_SUPERSTEPS = 10_000  # A program that never halts should fail its test, and not hang it.


class Values(dict[Key, Any]):
    """Each vertex's value by its key, with the rest of a result whose home is about to be removed."""

    def __init__(self, result: Result) -> None:
        super().__init__(result.items())
        self.tables: dict[str, pa.Table] = dict(result.tables)
        self.job: Job = result.job


def run(
    program: Program,
    source: Any,
    compiled: bool = False,
    *,
    params: Mapping[str, Any] | None = None,
    ingest: Mapping[str, Any] | None = None,
    undirected: bool = False,
    workers: int | None = None,
    max_supersteps: int | None = None,
    **more_params: Any,
) -> Values:
    """Ingests `source` into a temporary home, runs the program there, and returns each vertex's value.

    The program and the source are anything that the client's `run` and `ingest` take. Unless `compiled` is
    true, the program runs as plain Python in the calling thread. `ingest` holds further options for reading
    the source, such as `vertices`. Other keywords are the program's parameters; one that shares its name
    with an argument of this function goes in `params`.

    The returned dict also has the result's `tables` and `job`. Unless `max_supersteps` is given, a program
    that has not ended after 10,000 supersteps raises `JobFailed`.

    The user's settings do not count, Ray is not started, and the home is removed afterwards.
    """
    reading: dict[str, Any] = {"name": "graph", "undirected": undirected, **(ingest or {})}
    limit = MAX_SUPERSTEPS if max_supersteps is None else max_supersteps
    options: dict[str, Any] = {"workers": workers, "max_supersteps": limit, "compiled": compiled}
    with tempfile.TemporaryDirectory(prefix="pregel-test-") as folder:
        home = Path(folder).resolve()
        # Settings that are built without validation read neither the environment nor a file.
        settings = Settings.model_construct(home=home, engine="inline", partitions=workers)
        with storage.disposable(home), PregelClient._with_settings(settings) as client:
            graph = client.ingest(source, **reading)
            result = client.run(program, graph, params={**(params or {}), **more_params}, **options)
            if max_supersteps is None and result.job.stopped_by == "max_supersteps":
                raise JobFailed(
                    f"{result.job.algorithm} has not ended after {limit:,} supersteps: see that every "
                    "vertex comes to vote_to_halt() and that every loop ends, or give a higher max_supersteps"
                )
            return Values(result)
