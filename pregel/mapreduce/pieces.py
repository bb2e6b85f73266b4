"""Cuts files, compressed or not, into pieces that mappers read side by side, each byte exactly once."""

import codecs
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from pregel.errors import BadInput, TooLarge
from pregel.mapreduce import bzip2

MAX_RECORD_BYTES = 1 << 30
ALWAYS_UNPACKED_BYTES = 16 << 20  # whatever the ratio

_CHUNK = 1 << 20
_MIN_PIECE = 1 << 18
_PIECES_PER_CPU = 4
_COMPRESSIONS = {
    "bzip2": rb"BZh[1-9](1AY&SY|\x17rE8P\x90)",
    "gzip": rb"\x1f\x8b",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
}
_ARCHIVES = {"7z": rb"7z\xbc\xaf", "xz": rb"\xfd7zXZ", "zip": rb"PK\x03\x04", "tar": rb"(?s).{257}ustar[\0 ]"}


@dataclass(frozen=True)
class InputFile:
    path: Path
    size: int
    compression: str | None
    encoding: str | None  # None for UTF-8, which is passed on as it is
    max_unpack_ratio: int | None = None

    @classmethod
    def open(
        cls, path: Path, encoding: str | None = None, max_unpack_ratio: int | None = None
    ) -> "InputFile":
        """Knows the compression by the file's content."""
        try:
            with path.open("rb") as file:
                head, size = file.read(16), file.seek(0, 2)
        except OSError as error:
            raise BadInput(f"cannot read {path}: {error.strerror}") from error
        compression = next((name for name, magic in _COMPRESSIONS.items() if re.match(magic, head)), None)
        if encoding and codecs.lookup(encoding).name in ("utf-8", "utf-8-sig"):
            encoding = None
        return cls(path, size, compression, encoding, max_unpack_ratio)

    def check_unpacked(self, unpacked: int, packed: int) -> None:
        """A ratio, unlike a total, lets each reader judge what it has read so far, and stop early."""
        if self.max_unpack_ratio and unpacked > max(self.max_unpack_ratio * packed, ALWAYS_UNPACKED_BYTES):
            raise TooLarge(
                f"{self.path} unpacks to over {self.max_unpack_ratio} times its size, which is this server's "
                "limit: send it uncompressed, or raise max_unpack_ratio"
            )

    def head(self, size: int) -> bytes:
        """The start of the content: at least `size` bytes, unless that is all."""
        head = b""
        for _, chunk in self.chunks():
            head += chunk
            if len(head) >= size:
                break
        for name, magic in _ARCHIVES.items():
            if re.match(magic, head):
                raise BadInput(
                    f"{self.path} is a {name} archive: unpack it. Only gzip, zstd and bzip2 are read"
                )
        return head

    def chunks(self, start: int = 0, end: int = 0) -> Iterator[tuple[int, bytes]]:
        """The content from a byte of the file on, each chunk with its place. None reaches across `end`."""
        try:
            if self.encoding:
                unpacked = (chunk for _, chunk in self._unpacked(0, 0))
                yield from ((0, text.encode()) for text in codecs.iterdecode(unpacked, self.encoding))
            else:
                yield from self._unpacked(start, end)
        except UnicodeError as error:
            raise BadInput(f"{self.path} is not {self.encoding} text: {error}") from error
        except OSError as error:
            if error.errno:
                raise BadInput(f"cannot read {self.path}: {error.strerror}") from error
            raise BadInput(f"{self.path} cannot be unpacked: {error}. Download or copy it again") from error

    def _unpacked(self, start: int, end: int) -> Iterator[tuple[int, bytes]]:
        unpacked = 0
        with self.path.open("rb") as file:
            if self.compression == "bzip2":
                for place, chunk in bzip2.read_blocks(file, start):
                    unpacked += len(chunk)
                    self.check_unpacked(unpacked, place - start)
                    yield place, chunk
            elif self.compression:
                with pa.CompressedInputStream(file, self.compression) as stream:
                    while chunk := stream.read(_CHUNK):
                        unpacked += len(chunk)
                        self.check_unpacked(unpacked, file.tell())
                        yield 0, chunk
            else:
                file.seek(start)
                while chunk := file.read(min(_CHUNK, end - start) if start < end else _CHUNK):
                    yield start, chunk
                    start += len(chunk)


@dataclass(frozen=True)
class Piece:
    """Owns the content from the first separator that starts in its range to the first that starts beyond.

    The first piece of a file also owns what comes before any separator.
    """

    file: InputFile
    start: int
    end: int

    def blocks(self, separator: bytes, size: int) -> Iterator[bytearray]:
        """The piece's content, cut just before separators into blocks of about `size` bytes."""
        block = bytearray()
        searched = 0
        for chunk in _owned(self.file.chunks(self.start, self.end), self.start == 0, self.end, separator):
            block += chunk
            if len(block) < size:
                continue
            cut = block.rfind(separator, max(searched, 1))
            if cut > 0:
                rest = block[cut:]
                del block[cut:]
                yield block
                block = rest
            elif len(block) > MAX_RECORD_BYTES:
                raise BadInput(
                    f"{self.file.path} goes on for over {MAX_RECORD_BYTES >> 20} MiB without "
                    f"{separator.decode()!r}, which is the limit for one record"
                )
            searched = len(block) - len(separator)
        if block:
            yield block


def split(files: Sequence[InputFile], cpus: int, block_bytes: int) -> list[Piece]:
    """Pieces in the input's order. A gzip, zstd or re-encoded file can be read only from its start."""
    share = sum(file.size for file in files) // (cpus * _PIECES_PER_CPU) + 1
    pieces = []
    for file in files:
        # Text packs to a quarter or less, and each bzip2 piece unpacks one block that it does not own.
        most = block_bytes // 2 if file.compression else block_bytes * 7 // 8
        whole = file.encoding or file.compression in ("gzip", "zstd")
        count = 1 if whole else max(1, -(-file.size // max(min(share, most), _MIN_PIECE)))
        bounds = [file.size * index // count for index in range(count + 1)]
        pieces += [Piece(file, start, end) for start, end in itertools.pairwise(bounds)]
    return pieces


def _owned(chunks: Iterable[tuple[int, bytes]], started: bool, end: int, separator: bytes) -> Iterator[bytes]:
    """Always reads a chunk from beyond the range, which is how damage to bzip2 is sure to be noticed."""
    held = b""  # the last bytes, in which a separator may have begun
    within = 0  # how many bytes from the start of `held` lie in the range
    for place, chunk in chunks:
        data, first = held + chunk, 0
        if place < end:
            within = len(data)
        if not started:
            first = data.find(separator, 0, within + len(separator) - 1)
            started = first >= 0
        if started and (last := data.find(separator, within)) >= 0:
            yield data[first:last]
            return
        settled = len(data) if started and place < end else max(len(data) - len(separator) + 1, 0)
        held, within = data[settled:], max(within - settled, 0)
        if started:
            yield data[first:settled]
        elif place >= end and not within:
            return
    if started:
        yield held
