"""What the coordinator and its workers send each other."""

import enum
from typing import Any, NamedTuple

from pregel.engine.plan import Superstep
from pregel.graph.part import WHOLE, Part
from pregel.program.code import Code
from pregel.storage import Location
from pregel.storage.cache import Cache

ROUND = 1 << 32
"""In an asynchronous run, a vertex's bucket is this many times its round, plus its colour."""

LOOP_LOG_WORDS = 3
"""The compiled loop logs each superstep as its active vertices, messages and nanoseconds."""
MAX_LOOP_SUPERSTEPS = 1 << 13
"""The compiled loop returns to Python after this many supersteps, at the latest."""


class Tuning(NamedTuple):
    """Thresholds that choose between code paths. Tests lower them to reach each path on a small graph."""

    push_share: float = 0.05
    """Broadcasts are pushed if they cover no more than this share of the graph's edges, or half of it where
    there is no combiner and the copies must be sorted. With priorities it is some times higher."""
    chunk_work: int = 1 << 17
    """About how many edges a chunk holds. A vertex that gathers more than this is a hub."""
    combine_after: int = 1 << 20
    """Once a worker's outboxes hold this many messages, they are emptied before the next partition."""
    parallel_vertices: int = 1 << 14
    """Python wakes no second thread for fewer vertices or messages, unless the last superstep took long."""
    tiled_vertices: int = 1 << 18
    """With fewer vertices, their messages fit in the cache, and a pull is as quick as a sweep over tiles."""
    pulls_before_tiles: int = 4
    """Tiles are made after this many supersteps that they would have served, so a short job never pays."""
    direct_workers: int = 16
    """Up to this many workers send each other all their transfers directly. More use relays."""
    direct_bytes: int = 1 << 18
    """A transfer of this size needs no relay."""
    result_range_rows: int = 1 << 21
    """A result is made and sorted by as many workers as can each have this many of its rows."""
    table_words: int = 1 << 19
    """A thread writes its rows of a `Table` to a file once they, or their arrays, take this many words."""


class Assignment(NamedTuple):
    """One worker's part in a job."""

    code: Code
    arguments: dict[str, Any]
    graph: Location
    scratch: Location
    boundaries: list[int]  # Worker w owns the partitions from `boundaries[w]` up to `boundaries[w + 1]`.
    worker: int
    threads: int
    tuning: Tuning
    cache: Cache  # for tiles
    spare_memory: int = 1 << 62  # the bytes that it may take beyond the estimate
    compiled: bool = True  # whether to try to compile the program
    part: Part = WHOLE
    entries: int | None = None  # in a filtered graph, the length of all its lists of out-neighbours


class StepCall(NamedTuple):
    """One run of a step, or by default of a vertex program. Checkpoints omit the last two fields."""

    name: str | None = None
    kinds: tuple[str, ...] = ()  # the types of the arguments that have no annotation
    first: int = 0  # the job's superstep that is the step's superstep 0
    repeat: int = 0  # how often this step has run before
    graph: int = 0  # the number of a contracted graph, or 0 for the job's own
    where: str | None = None  # a boolean property
    start: Any = None  # an array of distinct ids


class Operation(NamedTuple):
    """Work that `run` asks for between two steps. Checkpoints store a digest of its `repr`."""

    graph: int
    names: tuple[str, ...]  # of properties or sets
    made: int = 0  # the number of the graph that a contraction makes


class Phase(enum.Enum):
    BEGIN = "Workers begin the next step of an algorithm, and count the vertices that take part."
    INITIALIZE = "Gather-apply-scatter vertices take their first values."
    DELIVER = "Messages go into mailboxes, and their vertices into buckets."
    FIND_HUBS = "Each worker finds out which of its hubs are woken."
    GATHER = "Each worker gathers its pieces of those hubs."
    COMPUTE = "Vertices compute."
    SEND = "Workers with few broadcasts push them, or leave them to be pulled if the others have many."
    # The others are phases of operations.
    SHARE_CELLS = "Every worker gets the cells that the graph's vertices have in some properties."
    SEND_EDGES = "Vertices are grouped by the first of those, and their edges go to their group's worker."
    MERGE_EDGES = "The edges between two groups become one."
    CARRY_DOWN = "Each vertex takes its group's cells."
    LABEL_GROUPS = "Each vertex takes its group's id."
    SEPARATE = "Each vertex is put in a set of its own."


class Command(NamedTuple):
    """Tells every worker to do one phase of a superstep."""

    superstep: int
    values: dict[str, bytes]  # aggregates and shared values, by name
    wake_all: bool
    complete: tuple[bool, ...]  # for each direction, whether the last broadcasts covered every edge
    tick: int  # counts the commands from 1, since the workers were loaded
    phase: Phase = Phase.COMPUTE
    bucket: int = 0  # the bucket to compute or, while delivering, the one that was computed last
    hubs: dict[int, bool] | None = None  # by slot, whether each of the graph's hubs is woken
    load: tuple[int, ...] = (0, 0)  # for each direction, the sum of the load that the workers reported
    last: int = -1  # A lone worker's compiled loop may run up to this superstep.
    work: StepCall | Operation | None = None  # between steps, the step that begins or the operation
    graphs: tuple[int, ...] = ()  # between steps, the contracted graphs that are still needed


class Report(NamedTuple):
    """What one worker did in a phase."""

    seconds: float = 0.0
    active: int = 0  # vertices that computed
    awake: int = 0  # those of them that did not halt, and those whose messages wait
    sent: int = 0  # messages, before any were combined
    aggregates: dict[str, bytes] | None = None  # for each aggregator, a partial value from each chunk
    complete: tuple[bool, ...] = (False, False)  # for each direction, whether broadcasts cover all its edges
    load: tuple[int, ...] = (0, 0)  # for each direction, its broadcasts' `TaskSequence.load`
    must_send: bool = False  # whether its broadcasts must wait until it knows all workers' load
    max_pushed: int = 0  # If the load of all workers' broadcasts is no more than this, they are pushed.
    lowest: int | None = None  # the lowest bucket in which one of its vertices waits
    hubs: dict[int, bool] | None = None  # by slot, whether each of the worker's hubs is woken
    sums: dict[str, list[Any]] | None = None  # each partition's part of the `Sums` that the master reads


class LoopLog(NamedTuple):
    """The supersteps that a lone worker has completed in the compiled loop."""

    counts: Any  # a row of `LOOP_LOG_WORDS` for each
    aggregates: dict[str, Any]  # for each aggregator, a row of words for each


class Summary(NamedTuple):
    """What a program's `summarize` has returned, and how many rows each of its tables has."""

    facts: dict[str, Any]
    warnings: list[str]
    tables: dict[str, int]


class Schedule(NamedTuple):
    """When the superstep loop pauses for a checkpoint, and when it gives up."""

    checkpoint_every: int | None
    checkpoint_seconds: float
    max_supersteps: int | None


class MasterState(NamedTuple):
    """All that the master knows at a barrier."""

    superstep: int  # the next one to run
    values: dict[str, bytes]
    wake_all: bool
    summary: dict[str, Any]
    steps: dict[str, Any] | None = None  # an algorithm's replay log, which fits in JSON


class Pause(NamedTuple):
    """Where the superstep loop stopped: at the job's end, or else for a checkpoint."""

    record: Superstep | None  # of the last superstep, if that has not been reported yet
    state: MasterState
    over: bool
    converged: bool | None
    warnings: tuple[str, ...] = ()


class Progress(NamedTuple):
    """The progress that an algorithm's `run` has reported."""

    stage: str
    done: int
    total: int
    unit: str
