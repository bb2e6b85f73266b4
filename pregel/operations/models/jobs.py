"""The operations on jobs. The job service does their work."""

import re
from collections.abc import Collection
from datetime import timedelta
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, StrictBool, WithJsonSchema

from pregel.errors import BadParameter
from pregel.schema.mentions import field
from pregel.schema.options import Count, GraphName, Options, Shown, Threads
from pregel.schema.records import example

_AGE = r"([0-9]{1,6}(?:\.[0-9]+)?)\s*([smhdw])"
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_TUNING = Shown(section="Workers and checkpoints")
_FILTER = Shown("SQL", section="Part of the graph")

CheckpointSeconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class _Workers(Options):
    workers: Annotated[Count | None, _TUNING] = Field(
        default=None,
        description="How many workers, up to the graph's partitions. By default, one for each node.",
    )
    threads: Annotated[Threads | None, _TUNING] = Field(
        default=None, description="How many threads each worker has. By default, one for each core."
    )


class RunOptions(_Workers):
    """The options of a run. Those that are left out come from the settings."""

    vertices: Annotated[str | None, _FILTER] = Field(
        default=None, description="Run only on the vertices that pass this SQL expression."
    )
    edges: Annotated[str | None, _FILTER] = Field(
        default=None, description="Run only on the edges that pass this SQL expression."
    )
    reverse: Annotated[bool, Shown(section=_FILTER.section)] = Field(
        default=False, description="Follow each edge from its target to its source."
    )
    checkpoint_every: Annotated[Count | None, _TUNING] = Field(
        default=None, description="Supersteps between checkpoints."
    )
    checkpoint_seconds: Annotated[CheckpointSeconds | None, _TUNING] = Field(
        default=None, description="Seconds between checkpoints."
    )
    max_supersteps: Annotated[Count | None, _TUNING] = Field(
        default=None, description="Stop here, converged or not."
    )
    store: Annotated[str | None, Shown("COLUMN")] = Field(
        default=None, description="Also keep the result on the graph, as this vertex column."
    )
    save_graph: Annotated[GraphName | None, Shown("NAME")] = Field(
        default=None, description="Also store the graph as the job left it, with the result as columns."
    )
    replace: bool = Field(default=False, description="Let that column or graph take a name that is in use.")


class ClientRunOptions(RunOptions):
    """A server cannot use its caller's thread, so REST lacks this option."""

    compiled: StrictBool = Field(
        default=True,
        description="Compile the program. Otherwise it runs as plain Python in the calling thread, where a "
        "debugger can follow it.",
    )


class _Parameters(Options):
    params: dict[str, Any] = Field(default={}, description="The algorithm's parameters.")


class Run(_Parameters, RunOptions):
    """Run an algorithm."""

    model_config = example(algorithm="pagerank", graph="wiki", params={"damping": 0.9})

    algorithm: str = Field(description="The algorithm's name.")
    graph: str | None = Field(default=None, description="The graph's name. By default, the newest is taken.")

    def refuse_shared_names(self, parameters: Collection[str]) -> None:
        """An option's name always means the option, and a parameter of that name goes in `params`.

        Python takes both as keywords, so there it is refused to set such an option and not the parameter.
        """
        for name in sorted(self.model_fields_set - {"algorithm", "graph", "params"}):
            if name in parameters and name not in self.params and getattr(self, name) is not None:
                raise BadParameter(
                    f"{field(name)} is an option of every job, and also a parameter of {self.algorithm}: "
                    "give the parameter's value in params"
                )


class RunKeywords(_Parameters, ClientRunOptions):
    """What the client's `run` takes by keyword, beside the program's own parameters."""


class ClientRun(Run, RunKeywords):
    """A run as a client gives it to its job service."""


class Resume(_Workers):
    """Continue an interrupted job from its last checkpoint."""

    model_config = example(workers=2)


class Store(Options):
    """Keep a finished job's result on its graph, as vertex columns."""

    model_config = example(column="rank")

    column: str = Field(
        kw_only=False, description="The column's name. A result of several columns gets it as a prefix."
    )
    replace: bool = Field(default=False, description="Replace a column that this algorithm did not store.")


def _as_age(given: object) -> object:
    if isinstance(given, str) and (found := re.fullmatch(_AGE, given.strip())):
        return timedelta(**{_UNITS[found[2]]: float(found[1])})
    if not isinstance(given, timedelta) or given < timedelta(0):
        raise ValueError("give a number and one of the units s, m, h, d and w, as in 30d")
    return given


class Prune(Options):
    """Delete old jobs and their results, and the versions of graphs that only they kept."""

    model_config = example(older_than="30d", dry_run=True)

    older_than: Annotated[
        timedelta | str,
        BeforeValidator(_as_age),
        WithJsonSchema({"type": "string", "pattern": f"^{_AGE}$"}),
        Shown("AGE"),
    ] = Field(
        kw_only=False,
        description="An age such as 12h, 30d or 8w. It counts from a job's end, or from the submission of "
        "one that was interrupted.",
    )
    dry_run: bool = Field(default=False, kw_only=False, description="Only say what would be deleted.")

    @property
    def age(self) -> timedelta:
        assert isinstance(self.older_than, timedelta)
        return self.older_than
