"""Gives the ends of edges one type of key, whichever columns, files and graph they come from.

A reader emits a key of several columns in parts. The first part is the block's key, and each further
part is a column under a name from `part_column`. So no reader needs to know about tuples.
"""

import contextlib
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pregel.errors import BadInput
from pregel.graph import key_types
from pregel.graph.building.blocks import Block
from pregel.graph.key_encoding import decode, encode
from pregel.graph.key_spelling import converted, spelled
from pregel.graph.key_types import BYTES, INTEGER, TEXT, UNSIGNED, common_key_type, is_wide, plural
from pregel.ingest.columns import part_column
from pregel.ingest.edgelist.cells import as_keys, whole_floats


class KeyTypeConflict(BadInput):
    """Keys that cannot be those of one graph. The caller names their file."""


def block_of_edges(
    sources: pa.Array,
    targets: pa.Array,
    weights: NDArray[np.float64] | None = None,
    vertices: pa.Array | None = None,
) -> Block:
    """Like `Block.of_edges`, for keys of any one type. They must be encoded before the block is spilled."""
    block = Block.of_edges(encode(sources), encode(targets), weights, vertices and encode(vertices))
    return block._replace(keys=decode(block.keys, sources.type))


def in_one_type(sources: pa.Array, targets: pa.Array) -> tuple[pa.Array, pa.Array]:
    if (kind := common_key_type(sources.type, targets.type)) is None:
        raise KeyTypeConflict(
            f"the sources are {plural(sources.type)}, and the targets {plural(targets.type)}: "
            "convert them to one type"
        )
    return cast_keys(sources, kind), cast_keys(targets, kind)


def cast_keys(keys: pa.Array, kind: pa.DataType) -> pa.Array:
    """The keys in the type of a graph's other keys. None may change by that."""
    if keys.type == kind:
        return keys
    if (keys.type, kind) == (BYTES, TEXT):  # Some writers of Parquet do not mark their text as such.
        with contextlib.suppress(pa.ArrowInvalid):
            return keys.cast(TEXT)
    if not _may_fit(keys.type, kind):
        raise KeyTypeConflict(
            f"its keys are {plural(keys.type)}, and the graph's other keys are {plural(kind)}: "
            "convert them to one type"
        )
    fitting = converted(keys, kind, exact=True)
    if fitting.null_count > keys.null_count:
        misfit = spelled(keys.filter(fitting.is_null()).drop_null()[:1])[0].as_py()
        raise KeyTypeConflict(
            f"the graph's other keys are {plural(kind)}, and {misfit!r:.80} cannot be one: "
            "convert all the keys to one type, and ingest them together"
        )
    return fitting


def _may_fit(given: pa.DataType, kind: pa.DataType) -> bool:
    if key_types.is_tuple(given) and key_types.is_tuple(kind):
        parts = key_types.part_types(given, kind)
        return len(parts) == kind.num_fields and all(map(_may_fit, parts, (field.type for field in kind)))
    is_number = given in (INTEGER, UNSIGNED) and kind in (INTEGER, UNSIGNED, TEXT)
    return is_number or given in (kind, TEXT) or (given, kind) == (BYTES, key_types.UUID)


def cast_if_wide(keys: pa.Array, kind: pa.DataType | None) -> pa.Array:
    """Like `cast_keys`, but leaves integers beside text to the builder, which makes text of them all."""
    return cast_keys(keys, kind) if kind is not None and (is_wide(kind) or is_wide(keys.type)) else keys


def agreed_type(found: Iterable[tuple[str, pa.DataType]]) -> pa.DataType:
    """The type for the keys of all blocks, each of which comes with the name of its file."""
    (first, kind), *others = [*found] or [("", INTEGER)]
    for label, other in others:
        if (common := common_key_type(kind, other)) is None:
            raise BadInput(
                f"the keys of {first} are {plural(kind)}, and those of {label} are {plural(other)}: "
                "convert them to one type"
            )
        first, kind = (first, kind) if common == kind else (label, common)
    return kind


def with_tuples(block: Block, names: Sequence[str], are_typed: bool, kind: pa.DataType | None) -> Block:
    """Puts the parts of the keys together. Unless they `are_typed`, text may hold integers.

    `kind` is the type that the keys are to get, once that is known.
    """
    cells: dict[str, Any] = dict(block.columns)
    parts = [(block.keys.take(block.sources), block.keys.take(block.targets))]
    part_types = [field.type for field in kind] if kind is not None and key_types.is_tuple(kind) else []
    for at in range(1, len(names)):
        pair = [cells.pop(part_column(end, at)) for end in ("source", "target")]
        if any(part.null_count for part in pair):
            raise KeyTypeConflict(f"a key lacks its part {names[at]!r}: drop or fill such rows")
        is_text = part_types[at : at + 1] == [TEXT]
        if not (are_typed or is_text or any(is_wide(part.type) for part in pair)):
            numbers = as_keys(*((part.type == TEXT and whole_floats(part)) or part for part in pair))
            pair = numbers if numbers[0].type == INTEGER else pair
        parts.append(in_one_type(*pair))
    sources, targets = (key_types.tuples_of(end, names) for end in zip(*parts, strict=True))
    return block_of_edges(sources, targets, block.weights)._replace(columns=cells)
