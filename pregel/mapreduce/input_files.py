"""Reads a file's content, whatever its compression and encoding."""

import codecs
import contextlib
import lzma
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

from isal import igzip, isal_zlib

from pregel.errors import BadInput, TooLarge
from pregel.mapreduce import bzip2
from pregel.schema.mentions import option
from pregel.storage import Location

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

Partition = tuple[tuple[str, str | None], ...]
"""The columns that a file's folders give all its rows, as `day=2025-01-31/` does. None is a null."""

ALWAYS_UNPACKED_BYTES = 16 << 20  # Up to this size, `max_unpack_ratio` does not apply.

_CHUNK = 1 << 20
_XZ_READ = 1 << 16
_MARKS = {
    "utf-8": (codecs.BOM_UTF8,),
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
}
_COMPRESSIONS = {
    "bzip2": rb"BZh[1-9](1AY&SY|\x17rE8P\x90)",
    "gzip": rb"\x1f\x8b",
    "xz": rb"\xfd7zXZ\0",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
}
# Archives that can be read are unpacked before their members are opened. These are the others.
_ARCHIVES = {
    rb"7z\xbc\xaf": "a 7z archive: unpack it. Only zip and tar are read",
    rb"Rar!\x1a\x07": "a RAR archive: unpack it. Only zip and tar are read",
    rb"PK\x05\x06": "an empty zip archive",
    rb"PK\x03\x04": "a zip archive that is cut short, or packed again: download it again, or unpack it",
    rb"(?s).{257}ustar(\0|  \0)": "a tar archive that is damaged, or inside another: unpack it",
}


@dataclass(frozen=True)
class InputFile:
    path: Location
    size: int
    compression: str | None
    encoding: str | None  # None for UTF-8, which is passed on as it is
    max_unpack_ratio: int | None = None
    partition: Partition = ()

    @classmethod
    def open(
        cls,
        path: Location,
        encoding: str | None = None,
        max_unpack_ratio: int | None = None,
        partition: Partition = (),
    ) -> "InputFile":
        """Detects the compression from the file's first bytes, whatever its name."""
        try:
            with path.open("rb") as file:
                head, size = file.read(16), file.seek(0, 2)
        except OSError as error:
            raise BadInput(f"cannot read {path}: {error.strerror}") from error
        compression = next((name for name, magic in _COMPRESSIONS.items() if re.match(magic, head)), None)
        if encoding:  # One encoding is given for all files, so a file's byte-order mark overrides it.
            encoding = next((name for name, marks in _MARKS.items() if head.startswith(marks)), encoding)
        if encoding and codecs.lookup(encoding).name in ("utf-8", "utf-8-sig"):
            encoding = None
        return cls(path, size, compression, encoding, max_unpack_ratio, partition)

    def check_unpacked(self, unpacked: int, packed: int) -> None:
        """Refuses a decompression bomb. The limit is a ratio, so each reader can check its own bytes."""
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
        for magic, refusal in _ARCHIVES.items():
            if re.match(magic, head):
                raise BadInput(f"{self.path} is {refusal}")
        return head

    def first_chunk(self) -> bytes:
        """The start of the content, even if the file is an archive, which `head` refuses."""
        return next(self.chunks(), (0, b""))[1]

    def content(self) -> bytes:
        return b"".join(chunk for _, chunk in self.chunks())

    def unpacked_size(self) -> int:
        """An estimate, by how far the start of the file unpacks."""
        if not self.compression:
            return self.size
        unpacked = 0
        with self._translating_errors(), self.path.open("rb") as file:
            for _, packed, chunk in self._decompressed(file, 0):
                if unpacked > ALWAYS_UNPACKED_BYTES:
                    return self.size * unpacked // packed
                unpacked += len(chunk)
        return unpacked

    def chunks(self, start: int = 0, end: int = 0) -> Iterator[tuple[int, bytes]]:
        """Yields the content from the file offset `start` on, in chunks, each with its own file offset.

        Reading goes on past `end`, but no chunk straddles it. Where a file cannot be split, offsets are 0.
        """
        with self._translating_errors():
            if self.encoding:
                unpacked = (chunk for _, chunk in self._unpacked(0, 0))
                yield from ((0, text.encode()) for text in codecs.iterdecode(unpacked, self.encoding))
            else:
                yield from self._unpacked(start, end)

    @contextlib.contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError as error:
            raise BadInput(
                f"{self.path} is not {self.encoding} text: name another {option('encoding')}"
            ) from error
        except (OSError, EOFError, isal_zlib.error, lzma.LZMAError, zstd.ZstdError) as error:  # type: ignore[misc]
            if isinstance(error, OSError) and error.errno:
                raise BadInput(f"cannot read {self.path}: {error.strerror}") from error
            cause = "it is cut short" if isinstance(error, EOFError) else error
            raise BadInput(f"{self.path} cannot be unpacked: {cause}. Download or copy it again") from error

    def _unpacked(self, start: int, end: int) -> Iterator[tuple[int, bytes]]:
        unpacked = 0
        with self.path.open("rb") as file:
            if self.compression:
                for offset, packed, chunk in self._decompressed(file, start):
                    unpacked += len(chunk)
                    self.check_unpacked(unpacked, packed)
                    yield offset, chunk
            else:
                file.seek(start)
                while chunk := file.read(min(_CHUNK, end - start) if start < end else _CHUNK):
                    yield start, chunk
                    start += len(chunk)

    def _decompressed(self, file: BinaryIO, start: int) -> Iterator[tuple[int, int, bytes]]:
        """Yields each chunk's offset in the file, the compressed bytes read so far, and the chunk."""
        if self.compression == "bzip2":
            yield from ((at, at - start, chunk) for at, chunk in bzip2.read_blocks(file, start))
            return
        if self.compression == "xz":
            yield from ((0, file.tell(), chunk) for chunk in _read_xz(file))
            return
        long_windows = {int(zstd.DecompressionParameter.window_log_max): 31}  # as `zstd --long=31` writes
        with (
            igzip.open(file) if self.compression == "gzip" else zstd.open(file, options=long_windows)
        ) as stream:
            while chunk := stream.read(_CHUNK):
                yield 0, file.tell(), chunk


def _read_xz(file: BinaryIO) -> Iterator[bytes]:
    """`lzma.open` would not do: it takes padding, or a damaged stream after the first, for the file's end."""
    packed = b""
    while packed or (packed := file.read(_XZ_READ)):
        if not (packed := packed.lstrip(b"\0")):
            continue
        stream = lzma.LZMADecompressor(lzma.FORMAT_XZ)
        while not stream.eof:
            if stream.needs_input and not (packed := packed or file.read(_XZ_READ)):
                raise EOFError
            chunk, packed = stream.decompress(packed, _CHUNK), b""
            if chunk:
                yield chunk
        packed = stream.unused_data
