"""Divides files into input splits. Mappers read them in parallel, each byte once."""

import itertools
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass

from pregel.errors import BadInput
from pregel.mapreduce.input_files import InputFile
from pregel.mapreduce.read_ahead import read_ahead

MAX_RECORD_BYTES = 1 << 30
_MIN_SPLIT_BYTES = 1 << 18
_SPLITS_PER_CPU = 4


@dataclass(frozen=True)
class InputSplit:
    """A range of a file's bytes, which one map task reads.

    Records need not line up with the range. A split owns the content from the first separator that starts
    in its range up to the first that starts beyond it. A file's first split also owns what comes before that.
    """

    file: InputFile
    start: int
    end: int

    def blocks(self, separator: bytes, size: int) -> Iterator[bytearray]:
        """Yields the split's content in blocks of about `size` bytes, each ending just before a separator.

        Where one task has to unpack a whole file, a thread of its own does that meanwhile.
        """
        blocks = self._blocks(separator, size)
        return blocks if is_divisible(self.file) else read_ahead(blocks)

    def _blocks(self, separator: bytes, size: int) -> Generator[bytearray, None, None]:
        block = bytearray()
        searched = 0
        for chunk in _owned(self.file.chunks(self.start, self.end), self.start == 0, self.end, separator):
            block += chunk
            if len(block) < size:
                continue
            boundary = block.rfind(separator, max(searched, 1))
            if boundary > 0:
                rest = block[boundary:]
                del block[boundary:]
                yield block
                block = rest
            elif len(block) > MAX_RECORD_BYTES:
                raise record_too_long(self.file, separator)
            searched = len(block) - len(separator)
        if block:
            yield block


def record_too_long(file: InputFile, separator: bytes) -> BadInput:
    return BadInput(
        f"{file.path} goes on for over {MAX_RECORD_BYTES >> 20} MiB without {separator.decode()!r}, which is "
        "the limit for one record"
    )


def input_splits(files: Sequence[InputFile], cpus: int, block_bytes: int) -> list[InputSplit]:
    """The splits, in input order."""
    even_size = sum(file.size for file in files) // (cpus * _SPLITS_PER_CPU) + 1
    splits = []
    for file in files:
        # A plain split should fit in one block. A compressed split is allowed several blocks of text,
        # because each also decompresses one bzip2 block that it does not own, and that should be rare.
        largest = block_bytes // 2 if file.compression else block_bytes * 7 // 8
        size = max(min(even_size, largest), _MIN_SPLIT_BYTES)
        count = max(1, -(-file.size // size)) if is_divisible(file) else 1
        boundaries = [file.size * index // count for index in range(count + 1)]
        splits += [InputSplit(file, start, end) for start, end in itertools.pairwise(boundaries)]
    return splits


def is_divisible(file: InputFile) -> bool:
    return not file.encoding and file.compression in (None, "bzip2")


def _owned(chunks: Iterable[tuple[int, bytes]], started: bool, end: int, separator: bytes) -> Iterator[bytes]:
    """Trims the chunks to what the split that ends at `end` owns. `started` is true for a file's first split.

    It always reads one chunk beyond the range, so that damage between two bzip2 splits is noticed.
    """
    tail = b""  # the last bytes, in which a separator may have begun
    within = 0  # how many bytes from the start of `tail` lie in the range
    for offset, chunk in chunks:
        data, first = tail + chunk, 0
        if offset < end:
            within = len(data)
        if not started:
            first = data.find(separator, 0, within + len(separator) - 1)
            started = first >= 0
        if started and (last := data.find(separator, within)) >= 0:
            yield data[first:last]
            return
        settled = len(data) if started and offset < end else max(len(data) - len(separator) + 1, 0)
        tail, within = data[settled:], max(within - settled, 0)
        if started:
            yield data[first:settled]
        elif offset >= end and not within:
            return
    if started:
        yield tail
