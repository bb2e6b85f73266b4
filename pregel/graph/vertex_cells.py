"""Puts cells that were given by key in the order of the vertices. Several keys may lead to one vertex."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pregel.errors import BadInput
from pregel.graph.columns import nan_as_null
from pregel.graph.keys import Keys
from pregel.graph.repeats import Aggregate, differ, fold


class Disagreement(BadInput):
    """Two rows give one vertex different cells."""

    row = 0  # one of the two


def cells_by_id(
    name: str,
    cells: pa.Array,
    given: pa.Array,
    ids: NDArray[np.int64],
    keys: Keys,
    rule: Aggregate | None = None,
    span: range | None = None,
) -> pa.Array:
    """`given` has each cell's key, and `ids` its vertex or -1.

    The cells of one vertex that are not null must agree, unless `rule` can merge their type. With a
    `span` that holds all the ids, the result has cells for those vertices alone.
    """
    span = range(len(keys)) if span is None else span
    rows, row_of_id = np.flatnonzero((ids >= 0) & np.asarray(cells.is_valid())), np.full(len(span), -1)
    ids = ids - span.start
    row_of_id[ids[rows]] = rows
    if len(repeats := rows[row_of_id[ids[rows]] != rows]):
        is_list, is_number = pa.types.is_nested(cells.type), cells.type in (pa.int64(), pa.float64())
        if rule and (is_number or (rule != "sum" and not is_list)):
            rows = rows[np.argsort(ids[rows], kind="stable")]
            found, starts = np.unique(ids[rows], return_index=True)
            cells = fold(name, nan_as_null(cells.take(rows)), starts, rule)
            row_of_id[found] = np.arange(len(found))
        else:
            others = row_of_id[ids[repeats]]
            left, right = cells.take(repeats), cells.take(others)
            unequal = [a != b for a, b in zip(left, right, strict=True)] if is_list else differ(left, right)
            for at in np.flatnonzero(unequal)[:1]:
                first, second = given.take([repeats[at], others[at]]).to_pylist()
                error = Disagreement(
                    f"the keys {first!r:.80} and {second!r:.80} both lead to the vertex "
                    f"{keys.key(span[ids[repeats[at]]])!r:.80}, with {left[at].as_py()!r:.80} and "
                    f"{right[at].as_py()!r:.80} as its {name!r}: keep one of them"
                )
                error.row = repeats[at]
                raise error
    return cells.take(pa.array(row_of_id, mask=row_of_id < 0))
