"""Reads bzip2 from any place in a file.

A stream is a header, blocks, and an end mark. Each block opens with a 48-bit mark, at any bit, and carries
its own checksum, so it can be wrapped as a stream of its own. The marks can also occur by chance in a block.
"""

import bz2
import itertools
import os
import re
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import numpy as np

_BLOCK, _END = 0x314159265359, 0x177245385090
_MARK_BITS, _CHECKSUM_BITS, _HEADER_BITS = 48, 32, 32
_MAX_BLOCK_BITS = 8 * 2_500_000  # 900,000 symbols of at most 20 bits, and their tables
_MAX_FALSE_MARKS = 3  # in one block; about one block in a hundred million has even one
_WINDOW = 1 << 19


class _Mark(NamedTuple):
    bit: int
    opens_block: bool


def read_blocks(file: BinaryIO, start: int) -> Iterator[tuple[int, bytes]]:
    """The place and the content of each block that starts at or after a byte, to the end of the file.

    Until one block has decoded, marks that do not decode are passed over, as they may be false. From there
    on every bit is accounted for. So readers of adjacent ranges miss no damage if each goes one block past
    its range.
    """
    size = os.fstat(file.fileno()).st_size
    marks = _marks(file, start)
    ahead: list[_Mark] = []

    def peek(index: int) -> _Mark | None:
        ahead.extend(itertools.islice(marks, max(0, index + 1 - len(ahead))))
        return ahead[index] if index < len(ahead) else None

    def decode(first: _Mark) -> tuple[bytes, int] | None:
        for index in range(1 + _MAX_FALSE_MARKS):
            if not (after := peek(index)) or after.bit - first.bit > _MAX_BLOCK_BITS:
                break
            if (content := _decompress(file, first.bit, after.bit)) is not None:
                return content, after.bit
        return None

    expected = None if start else _HEADER_BITS
    while mark := peek(0):
        del ahead[0]
        if expected is not None and mark.bit != expected:
            if mark.bit < expected:
                continue
            break
        if mark.opens_block:
            if decoded := decode(mark):
                content, expected = decoded
                yield mark.bit // 8, content
            elif expected is not None:
                break
        elif expected is not None:
            stream_end = (mark.bit + _MARK_BITS + _CHECKSUM_BITS + 7) // 8
            if stream_end == size:
                return
            expected = 8 * stream_end + _HEADER_BITS
            if not re.fullmatch(rb"BZh[1-9]", os.pread(file.fileno(), 4, stream_end)):
                break
    if expected is not None:
        fault = "corrupt" if peek(0) else "cut short or corrupt"
        raise OSError(f"its bzip2 data is {fault} after byte {min(expected // 8, size):,}")


def _decompress(file: BinaryIO, start: int, end: int) -> bytes | None:
    length = end - start
    if length < _MARK_BITS + _CHECKSUM_BITS:
        return None
    block = _bits(os.pread(file.fileno(), (end + 7) // 8 - start // 8, start // 8), start % 8, length)
    checksum = block >> (length - _MARK_BITS - _CHECKSUM_BITS) & 0xFFFFFFFF  # of one block: the stream's too
    padding = -length % 8
    ending = (_END << _CHECKSUM_BITS | checksum) << padding
    ending_bits = _MARK_BITS + _CHECKSUM_BITS + padding
    stream = b"BZh9" + (block << ending_bits | ending).to_bytes((length + ending_bits) // 8)
    decompressor = bz2.BZ2Decompressor()
    try:
        content = decompressor.decompress(stream)
    except OSError:
        return None
    return content if decompressor.eof and not decompressor.unused_data else None


def _bits(data: bytes, start: int, length: int) -> int:
    return int.from_bytes(data) >> (8 * len(data) - start - length) & ((1 << length) - 1)


def _marks(file: BinaryIO, start: int) -> Iterator[_Mark]:
    """Any mark covers an aligned 16-bit word within its first 31 bits, and such a word has few values."""
    leads: dict[int, list[tuple[int, int]]] = {}
    for mark, lead in itertools.product((_BLOCK, _END), range(16)):
        leads.setdefault(mark >> (32 - lead) & 0xFFFF, []).append((mark, lead))
    telling = np.zeros(1 << 16, bool)
    telling[list(leads)] = True

    for offset in itertools.count(start, _WINDOW):
        data = os.pread(file.fileno(), _WINDOW + 8, offset)
        if not data:
            return
        words = np.frombuffer(data, ">u2", len(data) // 2)
        found = []
        for index in np.flatnonzero(telling[words]).tolist():
            for mark, lead in leads[int(words[index])]:
                bit = 16 * index - lead
                inside = 0 <= bit < 8 * _WINDOW and bit + _MARK_BITS <= 8 * len(data)
                if inside and _bits(data[bit // 8 : bit // 8 + 7], bit % 8, _MARK_BITS) == mark:
                    found.append(_Mark(8 * offset + bit, mark == _BLOCK))
        yield from sorted(found)
