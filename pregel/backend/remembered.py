"""Remembers the results of recent jobs on tiny graphs.

Many of networkx's algorithms build the same few subgraphs over and over, or ask one graph the same question.
A job's result depends only on its graph and its options, so an equal request needs no second job.
"""

import collections
import hashlib
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from pregel.backend.adjacency import EdgeArrays
from pregel.backend.graph import Weights

if TYPE_CHECKING:
    from pregel.backend.columns import Columns

MAX_ANSWERS = 4096
MAX_BYTES = 8 << 10  # of one answer

# The least recently used comes first. Each step on it is atomic, so threads and forks need no lock.
_answers: "collections.OrderedDict[bytes, Columns]" = collections.OrderedDict()


def request_key(edges: EdgeArrays, weights: Weights, *facts: Any, options: Mapping[str, Any]) -> bytes | None:
    """A digest of all that decides a result. It is None if an option does not print as its whole value."""
    if not all(map(_is_plain, options.values())):
        return None
    described = len(edges.nodes), len(edges.sources), weights.column, facts, options
    digest = hashlib.sha256(ascii(described).encode())
    for array in edges.sources, edges.targets, weights.values:
        digest.update(b"" if array is None else array.tobytes())
    return digest.digest()


def recall(key: bytes) -> "Columns | None":
    if (answer := _answers.pop(key, None)) is not None:
        _answers[key] = answer
    return answer


def keep(key: bytes, answer: "Columns") -> None:
    if answer.nbytes <= MAX_BYTES:
        _answers[key] = answer
        if len(_answers) > MAX_ANSWERS:
            _answers.popitem(last=False)


def forget_all() -> None:
    _answers.clear()


def _is_plain(value: Any) -> bool:
    if type(value) in (list, tuple):
        return all(map(_is_plain, value))
    return value is None or type(value) in (bool, int, float, str)
