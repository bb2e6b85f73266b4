import gzip
import random
from collections import Counter

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from pregel.ingest.columns import EdgeColumns
from pregel.ingest.edgelist import clean_tables, text
from pregel.ingest.edgelist.cells import BadRow, as_keys
from pregel.ingest.edgelist.clean_tables import TableShape, read_clean
from pregel.ingest.edgelist.dialect import Dialect
from pregel.ingest.edgelist.integer_pairs import read_pairs
from pregel.ingest.edgelist.lists import Reread
from pregel.mapreduce.input_files import InputFile
from pregel.mapreduce.splits import InputSplit

RESPELLED = ["007", "00", "-0", "-07", "+7", "0x7", "0XFFFFFFFFF", "7.", "1e3", "-", str(2**63)]
ODD = [
    *RESPELLED,
    "",
    " 7",
    "7 ",
    "7\t",
    '" 7"',
    '"7"',
    '"07"',
    '""',
    '"a""b"',
    '"a"b',
    'a"b',
    '"a',
    "#",
    "# a",
]
ODD += ["#a", "%", "é", "\ufeff7", "a b", '"a\nb"', "\r", "\n", "\0", "0.5", "-0.5"]


def read(path, separator, width=2, skip=0):
    """The edges and the number of lines, or else the fault."""
    file, counts = InputFile.open(path), Counter()
    choice = EdgeColumns((0, 1, None), {})
    dialect = Dialect(separator, b"\n", skip, False, names=list("abc")[:width], width=width, choice=choice)
    try:
        blocks = list(text.TextList(file, True, dialect).read(InputSplit(file, 0, file.size), 0, counts))
    except BadRow as fault:
        return fault.row, fault.cause
    except Reread as again:
        return again.source
    ends = [[own.keys.take(rows).to_pylist() for rows in (own.sources, own.targets)] for own in blocks]
    return [edge for own in ends for edge in zip(*own, strict=True)], counts["lines"], counts["comments"]


def test_integers_are_read_as_integers():
    columns = read_clean(
        bytearray(b"0,-7,0.5\r\n10,0,-0.5\r\n"), TableShape(",", 3, {0, 1, 2}, {0, 1}), False
    )
    assert [columns[at].to_pylist() for at in range(3)] == [[0, 10], [-7, 0], ["0.5", "-0.5"]]


@pytest.mark.parametrize("key", RESPELLED)
def test_a_key_that_would_be_respelled_stays_text_wherever_it_stands(monkeypatch, key):
    monkeypatch.setattr(clean_tables, "_WINDOW", 4)
    monkeypatch.setattr(clean_tables, "_PROBE_BYTES", 1)
    assert as_keys(pa.array(["1", key], pa.large_string()))[0].to_pylist() == ["1", key]
    for above in "", "1;2\n", "1;22\n", "1;222\n", "1;2222\n":
        for row in [key, "1"], ["1", key]:
            data = bytearray(f"{above}{';'.join(row)}\n".encode())
            columns = read_clean(data, TableShape(";", 2, {0, 1}, {0, 1}), False)
            assert [columns[at][-1].as_py() for at in (0, 1)] == row


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_pairs_of_whole_numbers_are_read_by_compiled_code(ending):
    pairs = [(0, 10**18 - 1), *((number, 7**number) for number in range(21))]
    data = bytearray("".join(f"{source}\t{target}{ending}" for source, target in pairs).encode())
    assert read_pairs(data, "\t").T.tolist() == list(map(list, pairs))
    assert read_pairs(bytearray(b"0 0\n" * 9), " ").shape == (2, 9)
    for odd in [*RESPELLED, "", "1 ", "1\t1", "1\r", "1\n", "1:", "/"]:
        assert read_pairs(data + f"{odd}\t1\r\n".encode(), "\t") is None
        assert read_pairs(data + f"1\t{odd}\r\n".encode(), "\t") is None


@pytest.mark.slow
@pytest.mark.parametrize("separator", ",\t ;")
def test_arrow_reads_what_the_lines_hold_one_by_one(tmp_path, monkeypatch, separator):
    chance, path = random.Random(1), tmp_path / "edges"
    monkeypatch.setattr(clean_tables, "_WINDOW", 4)
    for odd in ODD * 4:
        width, ending = chance.choice([2, 3]), chance.choice(["\n", "\r\n"])
        rows = [[str(chance.randrange(-2, 12)) for _ in range(width)] for _ in range(3)]
        chance.choice(rows)[chance.randrange(width)] = odd
        content = ending.join(map(separator.join, rows)) + ending * chance.randrange(3)
        path.write_bytes(content.encode())
        found = read(path, separator, width)
        with monkeypatch.context() as patch:
            patch.setattr(clean_tables, "_parse", lambda *_: None)
            assert found == read(path, separator, width), content


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(("row", "kind"), [("{},{}", int), ('"{} ""a""",{} b', '{} "a"'.format)])
def test_no_row_of_a_clean_file_meets_a_regular_expression(tmp_path, monkeypatch, pack, row, kind):
    rows = "".join(f"{row.format(number, number + 1)}\r\n" for number in range(20_000))
    (tmp_path / "edges").write_bytes(pack(f"\ufeffsource,target\r\n# note\r\n{rows}\r\n".encode()))
    matched, match = [], pc.match_substring_regex
    monkeypatch.setattr(
        pc, "match_substring_regex", lambda cells, rule: matched.append(len(cells)) or match(cells, rule)
    )
    edges, _, comments = read(tmp_path / "edges", ",", skip=1)
    assert [source for source, _ in edges] == list(map(kind, range(20_000)))
    assert comments == 1
    assert sum(matched) < 100
