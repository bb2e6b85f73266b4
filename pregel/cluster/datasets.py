"""Exchanges tables with Ray Data. The rows pass between tasks and files, and never through the driver."""

import sys
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import cloudpickle
import pyarrow as pa

from pregel.cluster.connection import Connection
from pregel.cluster.failures import Raised, explain
from pregel.errors import ClusterError, PregelError
from pregel.process.listener import Listener

T = TypeVar("T")

_ROWS_PER_BLOCK = 1 << 20

_connection: list[Connection] = []  # A Dataset is lazy, so its Ray must last as long as the process.


def is_dataset(source: object) -> bool:
    return isinstance(source, getattr(sys.modules.get("ray.data"), "Dataset", ()))


def for_each_block(dataset: Any, function: Callable[[pa.Table], T], address: str | None) -> list[T]:
    """Calls the function on each block, on the block's node. A retried call gives one answer."""
    import ray

    def call(block: pa.Table) -> pa.Table:
        try:
            answers: list[T | Raised] = [function(block)] if len(block) else []
        except PregelError as error:
            answers = [Raised(error)]
        return pa.table({"answer": pa.array(map(cloudpickle.dumps, answers), pa.binary())})

    _connect(address)
    try:
        rows = dataset.map_batches(call, batch_format="pyarrow", batch_size=None).take_all()
    except ray.exceptions.RayError as error:
        raise ClusterError(f"the Dataset cannot be computed: {explain(error, 'one of its tasks')}") from error
    answers = [cloudpickle.loads(row["answer"]) for row in rows]
    for answer in answers:
        if isinstance(answer, Raised):
            raise answer.error
    return answers


def from_pages(page: Callable[[int, int], pa.Table], rows: int, address: str | None) -> Any:
    """A Dataset whose tasks each call `page(offset, limit)`."""
    _connect(address)
    try:
        from ray import data
    except ImportError:
        raise PregelError("Ray Data is not installed: pip install 'ray[data]'") from None

    size = _ROWS_PER_BLOCK

    def read(numbers: pa.Table) -> Iterator[pa.Table]:
        for number in numbers["id"].to_pylist():
            yield page(number * size, size)

    blocks = max(-(-rows // size), 1)
    return data.range(blocks, override_num_blocks=blocks).map_batches(
        read, batch_format="pyarrow", batch_size=None
    )


def _connect(address: str | None) -> None:
    """Left to itself, Ray Data would start a Ray with its defaults, which probe cloud metadata addresses."""
    if not _connection:
        _connection.append(Connection(address))
    _connection[0].wait(Listener())
