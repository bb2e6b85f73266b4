"""Finds the column of keys in a table of vertices: the one whose values are the ends of edges."""

import functools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pregel.errors import BadInput
from pregel.graph import columns
from pregel.graph.building.blocks import Scratch
from pregel.graph.key_encoding import decode
from pregel.graph.key_spelling import spelled as spelled_keys
from pregel.graph.keys import Keys
from pregel.graph.stored import StoredGraph
from pregel.ingest import column_names
from pregel.ingest.column_names import KEY_NAMES, NEO4J_ID, ROW_POSITIONS
from pregel.ingest.edgelist.kinds import SIDE_PREFIXES, with_prefix
from pregel.mapreduce.shuffle import open_buckets
from pregel.storage import Location

_BLOCKS_AT_ONCE = 8
_GRAPH_SAMPLE_ROWS = 20_000


@dataclass(frozen=True)
class KnownEnds:
    """The keys that a table is to match: those of a stored graph, of blocks that were just read, or both.

    It keeps what it has read of them, so a task works on a copy, which serves all the task's files.
    """

    graph: Location | None = None
    blocks: Sequence[str] | None = None  # None unless a graph is being built from them
    sides: tuple[str, str] | None = None  # in a bipartite graph, the names of the ends' columns or else ""
    with_id_spaces: bool = False  # whether keys name their id spaces, as those of Neo4j's nodes then must
    block_type: pa.DataType = columns.TEXT  # of the blocks' keys, before they were encoded

    def key_type(self) -> pa.DataType:
        return self.keys.type if self.graph else self.block_type

    @functools.cached_property
    def keys(self) -> Keys:
        assert self.graph
        return Keys(StoredGraph(self.graph))

    @functools.cached_property
    def of_first_block(self) -> "KnownEnds":
        return replace(self, blocks=self.blocks[:1]) if self.blocks and self.blocks[1:] else self

    def count_in(self, candidates: Sequence[pa.Array], scratch: Scratch) -> tuple[list[int], int]:
        """How many different ends each column has, and how many were compared.

        Large inputs are sampled, unless nothing in the sample matches.
        """
        counts, compared = np.zeros(len(candidates), np.int64), 0
        if self.graph:
            for step in dict.fromkeys([max(map(len, candidates)) // _GRAPH_SAMPLE_ROWS + 1, 1]):
                found = (self.keys.find_all(own[::step]) for own in candidates)
                counts += [_count_distinct(ids[ids >= 0]) for ids in found]
                if counts.any():
                    break
            compared += len(self.keys)
        for ends in self._block_hashes(scratch):
            hashes = (np.sort(_hashes(own.drop_null())) for own in candidates)
            counts += [
                _count_distinct(own[ends.take(ends.searchsorted(own), mode="clip") == own]) for own in hashes
            ]
            compared += len(ends)
            if counts.any():
                break
        return counts.tolist(), compared

    @functools.cached_property
    def _first_hashes(self) -> list[NDArray[np.int64]]:
        """Those of the first few blocks, once they are known. They answer most questions."""
        return []

    def _block_hashes(self, scratch: Scratch) -> Iterator[NDArray[np.int64]]:
        """Each time the distinct, rising hashes of the keys of a few blocks from all over the input."""
        blocks = self.blocks or ()
        step = -(-len(blocks) // _BLOCKS_AT_ONCE)
        for first in range(step):
            if first == 0 and self._first_hashes:
                yield self._first_hashes[0]
                continue
            parts = (decode(_block_keys(scratch, name), self.block_type) for name in blocks[first::step])
            hashes = _distinct(np.concatenate([_hashes(spelled_keys(part)) for part in parts]))
            if first == 0:
                self._first_hashes.append(hashes)
            yield hashes


def _block_keys(scratch: Scratch, name: str) -> pa.Array:
    with open_buckets(scratch.file("keys", name)) as reader:
        return pa.concat_arrays([reader.get_batch(at)["key"] for at in range(scratch.partitions)])


def _hashes(keys: pa.Array) -> NDArray[np.int64]:
    from pregel.graph.hashing import hashes_of  # This loads numba, which the driver never needs.

    return hashes_of(keys.cast(columns.TEXT))


def _distinct(numbers: NDArray[np.int64]) -> NDArray[np.int64]:
    """Of numbers that are not negative. A sort is several times quicker than `numpy.unique`."""
    rising = np.sort(numbers)
    return rising.compress(np.diff(rising, prepend=-1) != 0)


def _count_distinct(numbers: NDArray[np.int64]) -> int:
    return len(_distinct(numbers))


class KeyChoice(NamedTuple):
    name: str
    prefix: str  # what its keys lack, such as `left:`
    digits: int | None  # the width to which the ends pad these numbers with zeros, if the table's differs
    matches: int


def choose_key(
    candidates: Mapping[str, pa.Array], rows: int, ends: KnownEnds, scratch: Scratch, usual: str | None
) -> KeyChoice:
    """`candidates` has the columns that could hold keys, as text, for some or all of a table's `rows`.

    `usual` is the graph's own name for its keys. If no column matches, the names decide.
    """
    spelled = {
        (name, prefix, digits): with_prefix(with_digits(cells, digits), prefix)
        for name, cells in candidates.items()
        for digits in _widths(cells)
        for prefix in _prefixes(name, ends)
    }
    counts, compared = ends.count_in(list(spelled.values()), scratch)
    best_spellings: dict[tuple[str, str], KeyChoice] = {}
    for own, count in zip(spelled, counts, strict=True):
        if own[:2] not in best_spellings or count > best_spellings[own[:2]].matches:
            best_spellings[own[:2]] = KeyChoice(*own, count)
    choices = list(best_spellings.values())
    # The positions of a frame's rows match any small integers, so they count only if they match exactly.
    choices = [
        own
        for own in choices
        if own.name != ROW_POSITIONS or (own.matches, compared) == (len(candidates[own.name]), rows)
    ] or choices
    ranked = sorted(choices, key=lambda own: _rank_of_name(own.name, usual, ends))
    named = next((own for own in ranked if _rank_of_name(own.name, usual, ends) < len(KEY_NAMES)), None)
    if not any(own.matches for own in choices):
        return ranked[0]._replace(matches=0)

    # A column that repeats a key, as `manager` does, is the key only if nothing else matches.
    matching = [own for own in ranked if own.matches]
    distinct = [own for own in matching if _has_no_repeats(candidates[own.name]) or own == named]
    most = max(own.matches for own in distinct or matching)
    rivals = [own for own in distinct or matching if 2 * own.matches >= most]
    rivals = [own for own in rivals if own.matches >= compared] or rivals
    best, first = rivals[0], next(name for name in candidates if not column_names.is_index(name))
    if best != named:
        best = next((own for own in rivals if own.name == first and own.matches == most), best)
    others = [own for own in rivals if not spelled[own[:3]].equals(spelled[best[:3]])]
    if ends.sides and best.prefix and any(own.name == best.name and own != best for own in matching):
        raise BadInput(_unclear_side(best.name, ends.sides))
    if others and best != named and best.name != first:
        names = list(candidates)
        options = (
            f"--key {column_names.as_option(names, names.index(own.name))}" for own in [best, *others[:2]]
        )
        listed = " and ".join(repr(own.name) for own in [best, *others[:2]])
        raise BadInput(f"the columns {listed} all match the edges' ends: choose with {' or '.join(options)}")
    return best


def best_spelling(
    keys: pa.Array, prefixes: Sequence[str], ends: KnownEnds, scratch: Scratch
) -> Callable[[pa.Array], pa.Array]:
    """Gives keys the prefix and the leading zeros that make the most of these distinct ones match."""
    text = keys.cast(columns.TEXT)
    ways = [(digits, prefix) for digits in _widths(text) for prefix in prefixes]
    if not ways[1:]:
        return lambda own: own
    counts, _ = ends.count_in([with_prefix(with_digits(text, digits), own) for digits, own in ways], scratch)
    digits, prefix = ways[int(np.argmax(counts))]
    return lambda own: with_prefix(with_digits(own, digits), prefix)


def with_digits(keys: pa.Array, digits: int | None) -> pa.Array:
    """Writes numbers with as many leading zeros as make them that wide."""
    if digits is None:
        return keys
    text = keys.cast(columns.TEXT)
    return pc.if_else(pc.ascii_is_decimal(text), pc.utf8_lpad(pc.utf8_ltrim(text, "0"), digits, "0"), text)


def _widths(cells: pa.Array) -> list[int | None]:
    """Spreadsheets drop leading zeros, so a table may have `0042` where edges have `42`, or the reverse."""
    if not pc.all(pc.ascii_is_decimal(cells)).as_py():
        return [None]
    shortest, longest = pc.min_max(pc.binary_length(cells)).as_py().values()
    digits = 1 if shortest == longest else longest
    respelled = with_digits(cells, digits)
    return [None, digits] if not respelled.equals(cells) and _has_no_repeats(respelled) else [None]


def _rank_of_name(name: str, usual: str | None, ends: KnownEnds) -> int:
    """Lower is likelier. Below `len(KEY_NAMES)`, the name says that the column holds keys."""
    folded = name.strip().casefold()
    if re.fullmatch(NEO4J_ID, name) or folded in map(
        str.casefold, filter(None, [usual, *(ends.sides or ())])
    ):
        return 0
    if folded in KEY_NAMES:
        return KEY_NAMES.index(folded)
    return len(KEY_NAMES) + (not name or column_names.is_index(name))


def _prefixes(name: str, ends: KnownEnds) -> Sequence[str]:
    if (neo4j := re.fullmatch(NEO4J_ID, name)) and ends.with_id_spaces and neo4j[2]:
        return [f"{neo4j[2]}:"]
    if ends.sides is None:
        return [""]
    sides = zip(SIDE_PREFIXES, ends.sides, strict=True)
    named = [prefix for prefix, own in sides if own and own.casefold() == name.casefold()]
    return named or ["", *SIDE_PREFIXES]


def _has_no_repeats(cells: pa.Array) -> bool:
    return bool(pc.count_distinct(cells).as_py() == len(cells) - cells.null_count)


def _unclear_side(name: str, sides: tuple[str, str]) -> str:
    renaming = f"name it {sides[0]!r} or {sides[1]!r}, or " if all(sides) else ""
    return f"the column {name!r} matches keys on both sides of the graph: {renaming}write its keys as left:1"
