"""Reads bzip2 from any offset in a file, so that several mappers can decompress one file.

A stream is a header, compressed blocks, and an end marker. Each block opens with a 48-bit marker, which need
not be aligned to a byte, and carries its own checksum. A block can therefore be wrapped as a stream of its
own and given to a decompressor. A marker's bits can also occur by chance inside a block.

indexed_bzip2 decompresses the blocks, several times faster than the standard library. It can also seek, but
only by an index that one process must first build from the whole file. So the markers are searched for here.
"""

import io
import itertools
import re
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import indexed_bzip2
import numpy as np

_BLOCK, _END = 0x314159265359, 0x177245385090
_MARKER_BITS, _CHECKSUM_BITS, _HEADER_BITS = 48, 32, 32
_MAX_BLOCK_BITS = 8 * 2_500_000  # 900,000 symbols of at most 20 bits, and their tables
_MAX_FALSE_MARKERS = 3  # in one block. Only about one block in a hundred million has any.
_WINDOW = 1 << 19


class _Marker(NamedTuple):
    bit: int
    opens_block: bool


def read_blocks(file: BinaryIO, start: int) -> Iterator[tuple[int, bytes]]:
    """Yields the file offset and the content of each block that starts at or after the byte `start`.

    Until one block has decoded, a marker that does not decode is skipped, since it may be a chance match.
    After that, each block must begin where the last one ended, or the file is corrupt. Readers of adjacent
    ranges therefore miss no damage, provided that each reads one block past its range.
    """
    size = file.seek(0, io.SEEK_END)
    markers = _markers(file, start)
    ahead: list[_Marker] = []

    def peek(index: int) -> _Marker | None:
        ahead.extend(itertools.islice(markers, max(0, index + 1 - len(ahead))))
        return ahead[index] if index < len(ahead) else None

    def decode(first: _Marker) -> tuple[bytes, int] | None:
        for index in range(1 + _MAX_FALSE_MARKERS):
            if not (after := peek(index)) or after.bit - first.bit > _MAX_BLOCK_BITS:
                break
            if (content := _decompress(file, first.bit, after.bit)) is not None:
                return content, after.bit
        return None

    expected = None if start else _HEADER_BITS
    while marker := peek(0):
        del ahead[0]
        if expected is not None and marker.bit != expected:
            if marker.bit < expected:
                continue
            break
        if marker.opens_block:
            if decoded := decode(marker):
                content, expected = decoded
                yield marker.bit // 8, content
            elif expected is not None:
                break
        elif expected is not None:
            stream_end = _after_zeros(file, (marker.bit + _MARKER_BITS + _CHECKSUM_BITS + 7) // 8)
            if stream_end == size:
                return
            expected = 8 * stream_end + _HEADER_BITS
            if not re.fullmatch(rb"BZh[1-9]", _read_at(file, stream_end, 4)):
                break
    if expected is not None:
        problem = "corrupt" if peek(0) else "cut short or corrupt"
        raise OSError(f"its bzip2 data is {problem} after byte {min(expected // 8, size):,}")


def _decompress(file: BinaryIO, start: int, end: int) -> bytes | None:
    length = end - start
    if length < _MARKER_BITS + _CHECKSUM_BITS:
        return None
    block = _bits(_read_at(file, start // 8, (end + 7) // 8 - start // 8), start % 8, length)
    # The checksum of a stream with one block equals that block's own, which follows its marker.
    checksum = block >> (length - _MARKER_BITS - _CHECKSUM_BITS) & 0xFFFFFFFF
    padding = -length % 8
    ending = (_END << _CHECKSUM_BITS | checksum) << padding
    ending_bits = _MARKER_BITS + _CHECKSUM_BITS + padding
    stream = b"BZh9" + (block << ending_bits | ending).to_bytes((length + ending_bits) // 8)
    try:
        with indexed_bzip2.open(io.BytesIO(stream), parallelization=1) as decompressor:
            content: bytes = decompressor.read()
            # A block that ends early, at a real marker, was followed by damage and not by `end`.
            return content if decompressor.tell_compressed() > 8 * (len(stream) - 1) else None
    except (RuntimeError, ValueError):
        return None


def _after_zeros(file: BinaryIO, offset: int) -> int:
    """Tapes and some archivers pad a stream with zeros."""
    while (data := _read_at(file, offset, 1 << 12)) and not data[0]:
        offset += len(data) - len(data.lstrip(b"\0"))
    return offset


def _read_at(file: BinaryIO, offset: int, size: int) -> bytes:
    """A file in a store has no descriptor, so `os.pread` would not do."""
    file.seek(offset)
    return file.read(size)


def _bits(data: bytes, start: int, length: int) -> int:
    return int.from_bytes(data) >> (8 * len(data) - start - length) & ((1 << length) - 1)


def _markers(file: BinaryIO, start: int) -> Iterator[_Marker]:
    """Finds the markers by table lookup, which is far faster than trying every bit position.

    Wherever a marker starts, its first 31 bits include a whole aligned 16-bit word. Two markers at 16 shifts
    give that word at most 32 values, so the full 48 bits are compared only where one of those occurs.
    """
    candidates: dict[int, list[tuple[int, int]]] = {}
    for marker, shift in itertools.product((_BLOCK, _END), range(16)):
        candidates.setdefault(marker >> (32 - shift) & 0xFFFF, []).append((marker, shift))
    is_candidate = np.zeros(1 << 16, bool)
    is_candidate[list(candidates)] = True

    for offset in itertools.count(start, _WINDOW):
        data = _read_at(file, offset, _WINDOW + 8)
        if not data:
            return
        words = np.frombuffer(data, ">u2", len(data) // 2)
        found = []
        for index in np.flatnonzero(is_candidate[words]).tolist():
            for marker, shift in candidates[int(words[index])]:
                bit = 16 * index - shift
                inside = 0 <= bit < 8 * _WINDOW and bit + _MARKER_BITS <= 8 * len(data)
                if inside and _bits(data[bit // 8 : bit // 8 + 7], bit % 8, _MARKER_BITS) == marker:
                    found.append(_Marker(8 * offset + bit, marker == _BLOCK))
        yield from sorted(found)
