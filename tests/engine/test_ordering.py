"""The order of a result's rows, beside Arrow's own sort."""

import itertools
import math

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from hypothesis import given, settings
from hypothesis import strategies as st

from pregel.engine.results.columns import inferred_columns
from pregel.engine.results.ordering import sort_range, sorted_ids, splitters
from pregel.engine.threads import ThreadPool

POOL = ThreadPool(2)
KINDS = [
    st.floats() | st.sampled_from([0.0, -0.0, math.nan, 1.0, math.nextafter(1, 2)]),
    st.integers(-(2**63), 2**63 - 1) | st.sampled_from([-(2**63), 2**63 - 1, 0]),
    st.integers(0, 2),
    st.booleans(),
    st.text("abé", max_size=2),
]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.data(), st.integers(1, 20), st.lists(st.sampled_from(["a", "b", "vertex"]), min_size=1, unique=True)
)
def test_rows_sort_as_in_arrow_with_nan_and_null_last_and_ties_by_id(data, count, names):
    ids = np.arange(count, dtype=np.uint32)
    items = {
        name: data.draw(
            st.lists(data.draw(st.sampled_from(KINDS)) | st.none(), min_size=count, max_size=count)
        )
        for name in "ab"
    }
    keys = [(name, data.draw(st.sampled_from(["ascending", "descending"]))) for name in names]
    columns = {name: inferred_columns(values, ids)["value"] for name, values in items.items()}
    order_by = ["-" * (direction == "descending") + name for name, direction in keys]
    expected = pc.sort_indices(pa.table({**items, "vertex": ids}), [*keys, ("vertex", "ascending")])
    assert sorted_ids(columns, order_by, count, POOL).tolist() == expected.to_pylist()

    cells = {name: column.to_arrow() for name, column in columns.items()}
    ends = itertools.pairwise([None, *splitters(cells, order_by, count, 3, POOL), None])
    ranges = [sort_range(cells, order_by, count, own, POOL) for own in ends]
    assert np.concatenate(ranges).tolist() == expected.to_pylist()


def test_rows_that_tie_are_shared_evenly_among_the_ranges():
    cells = {"component": pa.array([7] * 900)}
    assert splitters(cells, ["component"], 900, 3, POOL) == [300, 600]
