"""Keeps vertices of different kinds apart where their ids collide, as those of users and of films do."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pregel.errors import BadInput
from pregel.graph import columns
from pregel.graph.building.blocks import Block
from pregel.graph.draft import Draft
from pregel.graph.key_spelling import spelled
from pregel.graph.keys import KEYS
from pregel.mapreduce.shuffle import read_bucket, write_buckets
from pregel.schema.mentions import option
from pregel.storage import Location

SIDE_PREFIXES = "left:", "right:"
SIDE = "side"  # the vertex column of a bipartite graph


def with_prefix(keys: pa.Array, prefix: str) -> pa.Array:
    """Adds the prefix, unless all the keys have it already, as exported ones do."""
    if not prefix:
        return keys
    text = spelled(keys)
    is_there = pc.all(pc.starts_with(text, prefix)).as_py()
    return text if is_there else pc.utf8_replace_slice(text, 0, 0, prefix)


def with_prefixes(block: Block, prefixes: tuple[str, str]) -> Block:
    """The same edges, whose sources and targets now have keys of their own."""
    (sources, source_rows), (targets, target_rows) = (
        np.unique(ends, return_inverse=True) for ends in (block.sources, block.targets)
    )
    for alone in np.setdiff1d(np.arange(len(block.keys)), np.r_[sources, targets])[:1]:
        raise BadInput(
            f"the vertex {block.keys[alone].as_py()!r} has no edge, so {option('bipartite', True)} cannot "
            "tell its side"
        )
    keys = [
        with_prefix(block.keys.take(rows), prefix).cast(columns.TEXT)
        for rows, prefix in zip((sources, targets), prefixes, strict=True)
    ]
    return block._replace(
        keys=pa.concat_arrays(keys),
        sources=source_rows.astype(np.int32),
        targets=(target_rows + len(sources)).astype(np.int32),
    )


def spill_ids(file: Location, ids: pa.Array) -> Location:
    write_buckets(file, [pa.record_batch({"id": spelled(ids).unique()})])
    return file


def shared_id(files: Mapping[str, Sequence[Location]]) -> str | None:
    """An id that two kinds have. `files` has, for each kind, those that `spill_ids` wrote."""
    seen = pa.array([], columns.TEXT)
    for paths in files.values():
        ids = pa.chunked_array([read_bucket(file)["id"] for file in paths], columns.TEXT).unique()
        for shared in ids.filter(pc.is_in(ids, seen))[:1].to_pylist():
            return str(shared)
        seen = pa.concat_arrays([seen, ids])
    return None


def attach_sides(draft: Draft) -> Draft:
    """Adds the column `side`, from the keys' prefixes. A key with neither prefix gets null."""
    keys = read_bucket(draft.folder / KEYS)["key"].cast(columns.TEXT)
    draft.put_vertex_column(SIDE, pc.extract_regex(keys, "^(?P<side>left|right):").flatten()[0])
    return draft
