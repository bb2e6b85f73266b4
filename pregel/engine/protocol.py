"""What the coordinator and its workers say to each other."""

from pathlib import Path
from typing import Any, NamedTuple

from pregel.engine.plan import Place
from pregel.program.code import Code

Letter = Any
"""Arrays for another worker: pickled if small, else a reference into Ray's object store."""


class Room(NamedTuple):
    node: str
    free: int  # bytes of memory


class Assignment(NamedTuple):
    code: Code
    arguments: dict[str, Any]
    graph: Path
    scratch: Path
    cuts: list[int]  # worker w owns the partitions from `cuts[w]` up to `cuts[w + 1]`
    worker: int
    push_share: float


class Ready(NamedTuple):
    place: Place
    obstacle: str | None  # why the program is not compiled


class Report(NamedTuple):
    """One worker's superstep."""

    active: int
    sent: int
    awake: int
    in_flight: bool
    aggregates: dict[str, bytes]  # a value for each partition
    letters: list[Letter]  # parcels for each worker, or None
    broadcasts: Letter
    complete: list[bool]  # for each lane, whether the broadcast covers all of the worker's edges
    seconds: float


class Delivery(NamedTuple):
    """What one worker needs to begin a superstep."""

    superstep: int
    values: dict[str, bytes]  # aggregates and shared values
    letters: list[Letter]  # parcels from each worker, or None
    broadcasts: list[Letter]
    everyone: list[bool]  # for each lane, whether the broadcasts cover every edge
    wake_all: bool
