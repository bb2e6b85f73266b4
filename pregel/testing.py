"""Runs a program on a small graph in one call, for unit tests."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pregel import storage
from pregel.client import PregelClient
from pregel.client.arguments import Program
from pregel.schema.records import Key
from pregel.settings import Settings

__all__ = ["run"]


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
) -> dict[Key, Any]:
    """Ingests `source` into a temporary home, runs the program there, and returns each vertex's value.

    The program and the source are anything that the client's `run` and `ingest` take. Unless `compiled` is
    true, the program runs as plain Python in the calling thread. `ingest` holds further options for reading
    the source, such as `vertices`. Other keywords are the program's parameters; one that shares its name
    with an argument of this function goes in `params`.

    The user's settings do not count, Ray is not started, and the home is removed afterwards.
    """
    reading: dict[str, Any] = {"name": "graph", "undirected": undirected, **(ingest or {})}
    options: dict[str, Any] = {"workers": workers, "max_supersteps": max_supersteps, "compiled": compiled}
    with tempfile.TemporaryDirectory(prefix="pregel-test-") as folder:
        home = Path(folder).resolve()
        # Settings that are built without validation read neither the environment nor a file.
        settings = Settings.model_construct(home=home, engine="inline", partitions=workers)
        with storage.disposable(home), PregelClient._with_settings(settings) as client:
            graph = client.ingest(source, **reading)
            return client.run(program, graph, params={**(params or {}), **more_params}, **options).to_dict()
