"""Reads an input split without copying it, where its file can be mapped into memory."""

import mmap
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from pregel.compiler.buffers import Bytes
from pregel.compiler.cache import read_only
from pregel.mapreduce.splits import MAX_RECORD_BYTES, InputSplit, record_too_long


def blocks_of(split: InputSplit, separator: bytes, size: int) -> Iterator[Bytes]:
    """Like `InputSplit.blocks`, but gives each block as a read-only array."""
    file = split.file
    if file.compression or file.encoding or not file.size or not isinstance(file.path, Path):
        yield from (read_only(np.frombuffer(block, np.uint8)) for block in split.blocks(separator, size))
        return
    with file.path.open("rb") as opened:
        content = mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ)
    start = content.find(separator, split.start, split.end + len(separator) - 1) if split.start else 0
    while 0 <= start < min(split.end, len(content)):
        end = content.find(separator, min(start + size, split.end))
        length = (len(content) if end < 0 else end) - start
        if length > MAX_RECORD_BYTES + size:
            raise record_too_long(file, separator)
        yield np.frombuffer(content, np.uint8, length, start)
        start = end
