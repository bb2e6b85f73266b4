"""Map/reduce over pairs of Python objects.

A key's hash puts it in one of many small partitions. Mappers spill their pairs to files, sorted by partition.
The sizes are then known, so each reducer takes as many consecutive partitions as fit in its memory budget.
"""

import collections
import contextlib
import dataclasses
import datetime
import enum
import itertools
import numbers
import pickle
import sys
import uuid
from collections.abc import Callable, Iterable, Iterator
from pathlib import PurePath
from typing import Any, TypeVar

import cloudpickle
import numpy as np
import pyarrow as pa
import xxhash
from numpy.typing import NDArray

from pregel.cluster import Connection
from pregel.errors import BadParameter
from pregel.mapreduce.runner import Runner
from pregel.mapreduce.shuffle import read_bucket, write_buckets
from pregel.process import user_code
from pregel.process.listener import Listener
from pregel.settings import Settings, load
from pregel.storage import Location, owners, writing

Item = TypeVar("Item")
K = TypeVar("K")
V = TypeVar("V")
R = TypeVar("R")

PARTITIONS = 4096
SPLIT_BYTES = 4 << 20
UNPICKLED_RATIO = 16  # how much larger objects are in memory than pickled, at worst
COMBINE_AT = 256  # A key's values are combined whenever this many have piled up.


def map_reduce(
    items: Iterable[Item],
    mapper: Callable[[Item], Iterable[tuple[K, V]]],
    reducer: Callable[[K, list[V]], R],
    combiner: Callable[[K, list[V]], V] | None = None,
    **settings: Any,
) -> Iterator[tuple[K, R]]:
    """Yields `(key, reducer(key, values))` for each key that `mapper(item)` yields, in no stated order.

    Values keep the order of their items. `combiner(key, values)` may replace any run of them by one, any
    number of times. A task whose process dies is run again, so the functions should have no side effects.
    Keywords are settings, as for `PregelClient`.
    """
    chosen = load(**settings)
    with contextlib.ExitStack() as stack:
        with user_code.by_value():
            functions = _dumps((mapper, reducer, combiner))
        folder = stack.enter_context(_scratch(chosen))
        if chosen.engine != "inline":
            connection = stack.enter_context(contextlib.closing(Connection(chosen.ray_address)))
        splits = list(_write_splits(iter(items), folder))
        if chosen.engine != "inline":
            connection.wait(Listener())
        runner = Runner(chosen, Listener())
        runner.require([folder])

        mapped = runner.run("Mapping", _map, [(functions, split, runner.fixed_budget) for split in splits])
        spills = [spill for written, _ in mapped for spill in written]
        sizes = sum((sizes for _, sizes in mapped), np.zeros(PARTITIONS, np.int64))
        reducer_bytes = max(min(runner.memory_budget // UNPICKLED_RATIO, sizes.sum() // runner.cpus), 1)
        ends = [*np.flatnonzero(np.diff(sizes.cumsum() // reducer_bytes)) + 1, PARTITIONS]
        tasks = [
            (functions, spills, *span, folder / f"{span[0]}.out") for span in itertools.pairwise([0, *ends])
        ]
        for output in runner.run("Reducing", _reduce, tasks):
            yield from pickle.loads(output.read_bytes())


def _write_splits(items: Iterator[Any], folder: Location) -> Iterator[Location]:
    """Writes the items to files, each of which is the input split of one map task.

    Splits start at one item and double in size, up to `SPLIT_BYTES`. A few slow items then still spread over
    all CPUs, and many fast ones do not each pay for a task.
    """
    count = 1
    for number in itertools.count():
        taken = list(itertools.islice(items, count))
        if not taken:
            return
        with user_code.by_value(), writing(folder / f"{number}.items") as file:
            size = file.write(_dumps(taken))
        yield folder / f"{number}.items"
        count = max(min(count * (2 if number % 4 == 3 else 1), count * SPLIT_BYTES // size), 1)


def _map(functions: bytes, split: Location, memory_budget: int) -> tuple[list[Location], NDArray[np.int64]]:
    """Maps one input split. Returns the files that it spilled, and how many bytes each partition got."""
    mapper, _, combiner = pickle.loads(functions)
    spills: list[Location] = []
    sizes = np.zeros(PARTITIONS, np.int64)
    groups: dict[Any, list[Any]] = collections.defaultdict(list)

    def spill() -> None:
        partitions = collections.defaultdict(list)
        for key, values in groups.items():
            combined = [combiner(key, values)] if combiner and len(values) > 1 else values
            partitions[_stable_hash(key) % PARTITIONS].append((key, combined))
        groups.clear()
        order = sorted(partitions)
        pickled = [_dumps(partitions.pop(partition)) for partition in order]
        sizes[order] += [len(part) for part in pickled]
        spills.append(split.with_name(f"{split.name}.{len(spills)}.pairs"))
        write_buckets(
            spills[-1], [pa.record_batch({"partition": order, "pairs": pa.array(pickled, pa.large_binary())})]
        )

    buffered_bytes = 0
    for item in pickle.loads(split.read_bytes()):
        for key, value in mapper(item):
            values = groups[key]
            buffered_bytes += sys.getsizeof(value) + (8 if values else 200 + sys.getsizeof(key))
            values.append(value)
            if combiner and len(values) == COMBINE_AT:
                values[:] = [combiner(key, values[:])]
            if buffered_bytes > memory_budget // 4:
                spill()
                buffered_bytes = 0
    if groups:
        spill()
    return spills, sizes


def _reduce(functions: bytes, spills: list[Location], first: int, end: int, output: Location) -> Location:
    _, reducer, _ = pickle.loads(functions)
    groups: dict[Any, list[Any]] = collections.defaultdict(list)
    for spill in spills:
        batch = read_bucket(spill)
        start, stop = np.searchsorted(batch["partition"], [first, end])
        for part in batch["pairs"][start:stop]:
            for key, values in pickle.loads(part.as_buffer()):
                groups[key] += values
    with writing(output) as file:
        cloudpickle.dump([(key, reducer(key, values)) for key, values in groups.items()], file)
    return output


def _stable_hash(key: Any) -> int:
    """A hash that is the same in every process. Python's own is so only for numbers and tuples of them."""
    match key:
        case str():
            return _stable_hash(key.encode(errors="surrogatepass"))
        case bytes():
            return xxhash.xxh3_64_intdigest(key)
        case None:
            return 0
        case numbers.Number() | np.bool_() | uuid.UUID() | datetime.timedelta():
            return hash((key,))
        case tuple():
            return hash(tuple(map(_stable_hash, key)))
        case frozenset():
            return sum(map(_stable_hash, key))
        case datetime.datetime() if key.tzinfo:
            return _stable_hash(key.timestamp())
        case datetime.date() | enum.Enum() | PurePath():
            return _stable_hash(str(key))
    if dataclasses.is_dataclass(key):
        return _stable_hash(
            tuple(getattr(key, field.name) for field in dataclasses.fields(key) if field.compare)
        )
    raise BadParameter(f"a {type(key).__name__} cannot be a key: use text, numbers, dates, or tuples of them")


def _dumps(thing: Any) -> bytes:
    try:
        return bytes(cloudpickle.dumps(thing))
    except (pickle.PicklingError, TypeError) as error:
        raise BadParameter(f"map_reduce cannot send this to a task: {error}") from None


@contextlib.contextmanager
def _scratch(settings: Settings) -> Iterator[Location]:
    """Makes a folder that lasts while it is in use, and removes those that killed processes left."""
    owner = owners.Owner(settings.home / "scratch", settings)
    owner.claim()
    try:
        for folder in owner.abandoned():
            owners.remove(folder, settings)
        yield owners.scratch_in(owner.folder, settings)
    finally:
        owner.release()
