"""Names for the shell to complete. They come from the home or the server that the command would use."""

import re
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import typer

from pregel.errors import PregelError

if TYPE_CHECKING:
    from pregel.client import PregelClient

_SETTINGS = ("home", "config", "url", "token", "program_dir")


def algorithms(context: typer.Context) -> list[str]:
    return _names(context, lambda client: (algorithm.name for algorithm in client.algorithms()))


def graphs(context: typer.Context) -> list[str]:
    return _names(context, lambda client: (graph.name for graph in client.graphs()))


def jobs(context: typer.Context) -> list[str]:
    return _names(context, lambda client: (job.id for job in client.jobs()))


def _names(context: typer.Context, listed: Callable[["PregelClient"], Iterable[str]]) -> list[str]:
    """Only plain words: a shell puts a completion on the command line unquoted."""
    from pregel.client import PregelClient

    settings = {name: context.params.get(name) or context.find_root().params.get(name) for name in _SETTINGS}
    try:
        with PregelClient(**settings) as client:
            return [name for name in listed(client) if re.fullmatch(r"\w[\w.-]*", name)]
    except PregelError:
        return []
