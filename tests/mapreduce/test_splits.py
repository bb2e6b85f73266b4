import bz2
import itertools
import random

import pytest

from pregel import settings, storage
from pregel.errors import BadInput
from pregel.mapreduce import bzip2, input_files, splits
from pregel.mapreduce.input_files import InputFile
from pregel.mapreduce.splits import InputSplit

TEXT = b"head<page>one<pag<page><page>a longer page, with no end in sight</page>\n<page>tail<pa"
STREAMS = b"".join(bz2.compress(TEXT[start : start + 13]) for start in range(0, len(TEXT), 13))


def read(tmp_path, content, boundaries, separator=b"<page>", size=8):
    (tmp_path / "input").write_bytes(content)
    file = InputFile.open(tmp_path / "input")
    bounds = itertools.pairwise([0, *boundaries, file.size])
    return [
        bytes(block)
        for start, end in bounds
        for block in InputSplit(file, start, end).blocks(separator, size)
    ]


@pytest.fixture(scope="module")
def lines():
    chance = random.Random(1)
    return b"".join(b"%d\n" % chance.getrandbits(60) for _ in range(25_000))


@pytest.mark.parametrize("separator", [b"<page>", b"e"])
@pytest.mark.parametrize("chunk", [1, 4, 1000])
def test_every_way_of_splitting_reads_each_byte_once(tmp_path, monkeypatch, separator, chunk):
    monkeypatch.setattr(input_files, "_CHUNK", chunk)
    for first, width in itertools.product(range(1, len(TEXT)), [1, 3, 7, 30]):
        blocks = read(tmp_path, TEXT, range(first, len(TEXT), width)[:2], separator)
        assert b"".join(blocks) == TEXT
        assert all(block.startswith(separator) for block in blocks[1:])


@pytest.mark.slow
def test_bzip2_streams_can_be_cut_at_every_byte(tmp_path):
    for boundary in range(1, len(STREAMS)):
        assert b"".join(read(tmp_path, STREAMS, [boundary])) == TEXT


def test_one_bzip2_stream_is_shared_out_by_blocks(tmp_path, monkeypatch, lines):
    monkeypatch.setattr(bzip2, "_WINDOW", 1002)
    packed = bz2.compress(lines, 1)
    blocks = read(tmp_path, packed, range(10_001, len(packed), 10_001), b"\n", 1 << 20)
    assert b"".join(blocks) == lines
    assert len(blocks) == 5  # of 100 kB each


def test_bzip2_is_read_from_a_store(tmp_path, lines):
    (tmp_path / "input").write_bytes(bz2.compress(lines, 1) + STREAMS)
    file = InputFile.open(storage.locate(f"file://{tmp_path}/input", settings.load()))
    halves = InputSplit(file, 0, file.size // 2), InputSplit(file, file.size // 2, file.size)
    assert b"".join(block for half in halves for block in half.blocks(b"\n", 1 << 20)) == lines + TEXT


def test_a_mark_that_occurs_by_chance_in_a_block_is_passed_over(tmp_path, monkeypatch, lines):
    true_marks = bzip2._markers

    def with_false_marks(file, start):
        false = [bzip2._Marker(8 * byte + 3, byte % 20_000 == 0) for byte in range(30_000, 190_000, 30_000)]
        return iter(
            sorted([*true_marks(file, start), *(marker for marker in false if marker.bit >= 8 * start)])
        )

    monkeypatch.setattr(bzip2, "_markers", with_false_marks)
    assert b"".join(read(tmp_path, bz2.compress(lines, 1), [59_999, 89_999], b"\n")) == lines


@pytest.mark.slow
def test_damage_to_any_byte_of_bzip2_is_refused_or_harmless(tmp_path):
    for at in range(10, len(STREAMS)):
        damaged = STREAMS[:at] + bytes([STREAMS[at] ^ 0x10]) + STREAMS[at + 1 :]
        try:
            blocks = read(tmp_path, damaged, range(45, len(STREAMS), 45))
        except BadInput:
            continue
        assert b"".join(blocks) == TEXT


def test_a_record_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(splits, "MAX_RECORD_BYTES", 100)
    with pytest.raises(BadInput, match="limit for one record"):
        read(tmp_path, b"<page>" + b"x" * 200, [])
