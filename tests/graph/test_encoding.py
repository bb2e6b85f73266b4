import numpy as np
import pyarrow as pa
import pytest

from pregel.graph.building.encoding import dictionary_encode

pytestmark = pytest.mark.lowest

SPANS = [
    (0, 1),
    (0, 50_000),
    (-5, 5),
    (0, 2**32),
    (0, 2**33),
    (2**32 - 9_000, 2**32),
    (2**40, 2**40 + 9_000),
    (-(2**63), 2**63 - 1),
]


@pytest.mark.parametrize("count", [0, 100, 40_000])
@pytest.mark.parametrize("span", SPANS)
def test_integers_are_numbered_as_they_first_appear(count, span):
    cells = np.random.default_rng(1).integers(*span, size=count)
    columns = [cells, cells[:0], cells[::-3]]
    keys, rows = dictionary_encode(list(map(pa.array, columns)))
    assert keys.to_pylist() == list(dict.fromkeys(cells.tolist()))
    assert [keys.take(own).to_pylist() for own in rows] == [column.tolist() for column in columns]


def test_zero_is_a_key_among_scattered_ones():
    cells = np.tile([2**32 - 1, 0, 2**31, 0], 10_000)
    keys, (rows,) = dictionary_encode([pa.array(cells)])
    assert (keys.to_pylist(), rows.tolist()) == ([2**32 - 1, 0, 2**31], [0, 1, 2, 1] * 10_000)


@pytest.mark.parametrize("cells", [["é", "", "a", "é"], [b"\xff", b"", b"\0", b"\xff"]])
def test_text_and_bytes_are_numbered_as_they_first_appear(cells):
    given = pa.array(cells)
    keys, rows = dictionary_encode([given[:0], given[:2], given[2:]])
    assert (keys.to_pylist(), [own.tolist() for own in rows]) == (cells[:3], [[], [0, 1], [2, 0]])
