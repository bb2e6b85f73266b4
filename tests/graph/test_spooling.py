import datetime

import pyarrow as pa
import pytest

from pregel.graph.spooling import concatenated, spooled_arrays

pytestmark = pytest.mark.lowest

COLUMNS = [
    ([1, 2], pa.int64()),
    ([True, False], pa.bool_()),
    (["", "é"], pa.large_string()),
    ([""], pa.large_string()),
    ([datetime.date(2020, 1, 2)], pa.date32()),
    ([[], [1.5, None]], pa.large_list(pa.float64())),
    ([b"a" * 16, b"b" * 16], pa.uuid()),
    ([{"id": 1, "of": b"x"}, {"id": 2, "of": b""}], pa.struct({"id": pa.int64(), "of": pa.large_binary()})),
    ([[]], pa.large_list(pa.int64())),
    ([["a", None, "bc"], []], pa.large_list(pa.large_string())),
]


@pytest.mark.parametrize("nulls", [0, 1])
@pytest.mark.parametrize(("values", "kind"), COLUMNS)
def test_the_parts_of_a_column_are_joined_in_files_that_leave_nothing_behind(tmp_path, values, kind, nulls):
    cells = pa.array((values + [None] * nulls) * 11, kind)
    parts = [cells[1:4], cells[:0], pa.nulls(3 * nulls, kind), cells[4:]]
    for given in parts, spooled_arrays(parts, tmp_path):
        whole = concatenated(given, tmp_path)
        whole.validate(full=True)
        assert whole.equals(pa.concat_arrays(parts))
    assert not list(tmp_path.iterdir())
