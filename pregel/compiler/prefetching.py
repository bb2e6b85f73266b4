"""Hints that let compiled code overlap its cache misses. In the interpreter they do nothing."""

import functools
from typing import Any

from pregel.compiler import words


def prefetch(array: Any, index: int) -> None:
    """Starts to fetch an element into the cache. The index may lie beyond the array."""


def prefetch_stream(array: Any, index: int) -> None:
    """Like `prefetch`, but into the second-level cache only, for an array that is read once and in order."""


def _prefetch(locality: int, context: Any, builder: Any, signature: Any, args: Any) -> None:
    words.prefetch(builder, words.element(context, builder, signature, args, words.WORD(0)), locality)


words.emits(prefetch)(functools.partial(_prefetch, 3))
words.emits(prefetch_stream)(functools.partial(_prefetch, 2))
