"""What the scanners of XML, wikitext and SQL share."""

from pregel.compiler.buffers import Bytes, find, inlined, subroutine


class Malformed(Exception):
    """The text goes wrong at this offset, which is the block's length if it only breaks off."""

    def __init__(self, offset: int) -> None:
        self.offset = offset


@inlined
def put_utf8(point: int, out: Bytes, at: int) -> int:
    """Writes a code point, and gives the offset after it."""
    more = 0 if point < 0x80 else 1 if point < 0x800 else 2 if point < 0x10000 else 3
    out[at] = (0xFF80 >> more & 0xFF if more else 0) | point >> 6 * more
    for index in range(1, more + 1):
        out[at + index] = 0x80 | (point >> 6 * (more - index) & 0x3F)
    return at + more + 1


@subroutine
def find_closer(data: Bytes, byte: int, start: int, end: int) -> int:
    """The offset of the first `-->` or `]]>`, named by its doubled byte, or else `end`."""
    at = find(data, ord(">"), start + 2, end)
    while at < end and not (data[at - 1] == byte and data[at - 2] == byte):
        at = find(data, ord(">"), at + 1, end)
    return at - 2 if at < end else end
