"""Finds the column of keys in a table of vertices: the one whose values are the ends of edges."""

import functools
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pregel.errors import BadInput
from pregel.graph import columns
from pregel.graph.key_encoding import decode
from pregel.graph.key_spelling import converted
from pregel.graph.key_spelling import spelled as spelled_keys
from pregel.graph.key_types import INTEGER
from pregel.graph.keys import Keys
from pregel.graph.stored import StoredGraph
from pregel.ingest import column_names
from pregel.ingest.column_names import KEY_NAMES, NEO4J_ID, ROW_POSITIONS
from pregel.ingest.edgelist.kinds import SIDE_PREFIXES, with_prefix
from pregel.mapreduce.shuffle import read_all_buckets
from pregel.schema.mentions import option
from pregel.storage import Location

_BLOCKS_AT_ONCE = 8
_FIRST_ROWS = 1000
_GRAPH_SAMPLE_ROWS = 20_000
_INTEGER_DIGITS = 18  # Any number of so many digits fits an int64.


@dataclass(frozen=True)
class KnownKeys:
    """The keys that a table is to match: those of a stored graph, of blocks that were just read, or both.

    It caches what it reads, so each task makes one copy and uses that for all its files.
    """

    graph: Location | None = None
    blocks: Sequence[Location] | None = None  # the files of the blocks' keys, if a graph is being built
    sides: tuple[str, str] | None = None  # in a bipartite graph, the names of the ends' columns or else ""
    with_id_spaces: bool = False  # whether keys name their id spaces, as those of Neo4j's nodes then must
    block_type: pa.DataType = columns.TEXT  # of the blocks' keys, before they were encoded
    of_records: bool = False  # If so, the caller numbers a table's keys, and checks that some of them match.

    def key_type(self) -> pa.DataType:
        return self.keys.type if self.graph else self.block_type

    @property
    def are_integers(self) -> bool:
        """If so, a column of integers has only one spelling that can match, and need not become text."""
        has_blocks_of_others = bool(self.blocks) and self.block_type != INTEGER
        return self.key_type() == INTEGER and not (has_blocks_of_others or self.sides or self.with_id_spaces)

    @functools.cached_property
    def keys(self) -> Keys:
        assert self.graph
        return Keys(StoredGraph(self.graph))

    @functools.cached_property
    def of_first_block(self) -> "KnownKeys":
        return replace(self, blocks=self.blocks[:1]) if self.blocks and self.blocks[1:] else self

    def count_in(self, candidates: Sequence[pa.Array]) -> tuple[list[int], int]:
        """How many distinct known keys each column holds, and with how many it was compared.

        Large inputs are sampled, unless nothing in the sample matches.
        """
        counts, compared = np.zeros(len(candidates), np.int64), 0
        if self.graph:
            for step in dict.fromkeys([max(map(len, candidates)) // _GRAPH_SAMPLE_ROWS + 1, 1]):
                found = (self.keys.find_all(column[::step]) for column in candidates)
                counts += [_count_distinct(ids[ids >= 0]) for ids in found]
                if counts.any():
                    break
            compared += len(self.keys)
        for first in range(self._groups):
            ends = self._hashes_of_group(first) if first else self._first_hashes
            hashes = (np.sort(self._hashes(column.drop_null())) for column in candidates)
            counts += [
                _count_distinct(found[ends.take(ends.searchsorted(found), mode="clip") == found])
                for found in hashes
            ]
            compared += len(ends)
            if counts.any():
                break
        return counts.tolist(), compared

    @functools.cached_property
    def _first_hashes(self) -> NDArray[np.int64]:
        return self._hashes_of_group(0)

    @property
    def _groups(self) -> int:
        return -(-len(self.blocks or ()) // _BLOCKS_AT_ONCE)

    def _hashes_of_group(self, first: int) -> NDArray[np.int64]:
        """The sorted, distinct hashes of the keys in a few blocks that are spread over the whole input."""
        files = (self.blocks or ())[first :: self._groups]
        parts = (decode(read_all_buckets(file)["key"].combine_chunks(), self.block_type) for file in files)
        return _distinct(np.concatenate([self._hashes(part) for part in parts]))

    def _hashes(self, keys: pa.Array) -> NDArray[np.int64]:
        """If the blocks' keys are integers, each is its own hash, and text that spells none is left out."""
        if self.block_type != INTEGER:
            from pregel.graph.hashing import hashes_of  # This loads numba, which the driver never needs.

            return hashes_of(spelled_keys(keys))
        if not pa.types.is_integer(keys.type):
            text = spelled_keys(keys)
            digits = text.filter(pc.ascii_is_decimal(pc.ascii_ltrim(text, "-")))
            keys = converted(digits, INTEGER, exact=True).drop_null()
        return np.asarray(keys.cast(INTEGER))


def _distinct(numbers: NDArray[np.int64]) -> NDArray[np.int64]:
    """Like `numpy.unique`, and several times faster."""
    rising = np.sort(numbers)
    return rising.compress(np.diff(rising, prepend=~rising[:1]) != 0)


def _count_distinct(numbers: NDArray[np.int64]) -> int:
    return len(_distinct(numbers))


class KeyChoice(NamedTuple):
    name: str
    prefix: str  # what its keys lack, such as `left:`
    digits: int | None  # the width to which the ends pad these numbers with zeros, if the table's differs
    matches: int  # among the rows and the ends that were compared


def choose_key(
    candidates: Mapping[str, pa.Array], rows: int, ends: KnownKeys, usual: str | None
) -> KeyChoice:
    """`candidates` has the columns that could hold keys, for some or all of a table's `rows`.

    They are text, or integers if the ends are too. `usual` is the graph's own name for its keys. If no column
    matches, the names decide.
    """
    spelled = {
        (name, prefix, digits): with_prefix(with_digits(cells, digits), prefix)
        for name, cells in candidates.items()
        for digits in _widths(cells)
        for prefix in _prefixes(name, ends)
    }
    if len(spelled) == 1:  # With nothing to choose from, any match settles it.
        ((only, cells),) = spelled.items()
        if matches := ends.of_first_block.count_in([cells[:_FIRST_ROWS]])[0][0]:
            return KeyChoice(*only, matches)
    counts, compared = ends.count_in(list(spelled.values()))
    best_spellings: dict[tuple[str, str], KeyChoice] = {}
    for way, count in zip(spelled, counts, strict=True):
        if way[:2] not in best_spellings or count > best_spellings[way[:2]].matches:
            best_spellings[way[:2]] = KeyChoice(*way, count)
    choices = list(best_spellings.values())
    # The positions of a frame's rows match any small integers, so they count only if they match exactly.
    choices = [
        choice
        for choice in choices
        if choice.name != ROW_POSITIONS or (choice.matches, compared) == (len(candidates[choice.name]), rows)
    ] or choices
    ranks = {name: _rank_of_name(name, usual, ends) for name in candidates}
    ranked = sorted(choices, key=lambda choice: ranks[choice.name])
    named = ranked[0] if ranks[ranked[0].name] < len(KEY_NAMES) else None
    if not any(choice.matches for choice in choices):
        return ranked[0]._replace(matches=0)

    # A column that repeats a key, as `manager` does, is the key only if nothing else matches.
    matching = [choice for choice in ranked if choice.matches]
    distinct = [choice for choice in matching if choice == named or has_no_repeats(candidates[choice.name])]
    most = max(choice.matches for choice in distinct or matching)
    contenders = [choice for choice in distinct or matching if 2 * choice.matches >= most]
    contenders = [choice for choice in contenders if choice.matches >= compared] or contenders
    best, first = contenders[0], next(name for name in candidates if not column_names.is_index(name))
    if best != named:
        best = next((other for other in contenders if (other.name, other.matches) == (first, most)), best)
    others = [choice for choice in contenders if not _are_alike(spelled[choice[:3]], spelled[best[:3]])]
    if ends.sides and best.prefix and any(choice.name == best.name and choice != best for choice in matching):
        raise BadInput(_unclear_side(best.name, ends.sides))
    if others and best != named and best.name != first:
        names = list(candidates)
        tied = [choice.name for choice in (best, *others[:2])]
        options = (option("key", column_names.as_option(names, names.index(name))) for name in tied)
        listed = " and ".join(map(repr, tied))
        raise BadInput(f"the columns {listed} all match the edges' ends: choose with {' or '.join(options)}")
    return best


def _are_alike(keys: pa.Array, others: pa.Array) -> bool:
    if keys.type != others.type:
        keys, others = keys.cast(columns.TEXT), others.cast(columns.TEXT)
    return bool(keys.equals(others))


def best_spelling(keys: pa.Array, prefixes: Sequence[str], ends: KnownKeys) -> Callable[[pa.Array], pa.Array]:
    """A function that adds the prefix and the leading zeros with which most of these keys match."""
    text = keys.cast(columns.TEXT)
    ways = [(digits, prefix) for digits in _widths(text) for prefix in prefixes]
    if not ways[1:]:
        return lambda chunk: chunk
    counts, _ = ends.count_in([with_prefix(with_digits(text, digits), start) for digits, start in ways])
    digits, prefix = ways[int(np.argmax(counts))]
    return lambda chunk: with_prefix(with_digits(chunk, digits), prefix)


def with_digits(keys: pa.Array, digits: int | None) -> pa.Array:
    """Writes numbers with as many leading zeros as make them that wide."""
    if digits is None:
        return keys
    text = keys.cast(columns.TEXT)
    return pc.if_else(pc.ascii_is_decimal(text), pc.utf8_lpad(pc.utf8_ltrim(text, "0"), digits, "0"), text)


def _widths(cells: pa.Array) -> list[int | None]:
    """Spreadsheets drop leading zeros, so a table may have `0042` where edges have `42`, or the reverse."""
    if cells.type == INTEGER or not pc.all(pc.ascii_is_decimal(cells)).as_py():
        return [None]
    shortest, longest = pc.min_max(pc.binary_length(cells)).as_py().values()
    digits = 1 if shortest == longest else longest
    respelled = with_digits(cells, digits)
    if respelled.equals(cells):
        return [None]
    numbers = respelled.cast(pa.int64()) if longest <= _INTEGER_DIGITS else respelled
    return [None, digits] if has_no_repeats(numbers) else [None]


def _rank_of_name(name: str, usual: str | None, ends: KnownKeys) -> int:
    """Lower is likelier. Below `len(KEY_NAMES)`, the name says that the column holds keys."""
    folded = name.strip().casefold()
    known = [key_name.casefold() for key_name in (usual, *(ends.sides or ())) if key_name]
    if re.fullmatch(NEO4J_ID, name) or folded in known:
        return 0
    if folded in KEY_NAMES:
        return KEY_NAMES.index(folded)
    return len(KEY_NAMES) + (not name or column_names.is_index(name))


def _prefixes(name: str, ends: KnownKeys) -> Sequence[str]:
    if (neo4j := re.fullmatch(NEO4J_ID, name)) and ends.with_id_spaces and neo4j[2]:
        return [f"{neo4j[2]}:"]
    if ends.sides is None:
        return [""]
    sides = zip(SIDE_PREFIXES, ends.sides, strict=True)
    named = [prefix for prefix, side in sides if side and side.casefold() == name.casefold()]
    return named or ["", *SIDE_PREFIXES]


def has_no_repeats(cells: pa.Array) -> bool:
    if cells.type == pa.int64():  # Sorting numbers is several times as fast as hashing them.
        return bool(np.diff(np.sort(cells.drop_null())).all())
    return bool(pc.count_distinct(cells).as_py() == len(cells) - cells.null_count)


def _unclear_side(name: str, sides: tuple[str, str]) -> str:
    renaming = f"name it {sides[0]!r} or {sides[1]!r}, or " if all(sides) else ""
    return f"the column {name!r} matches keys on both sides of the graph: {renaming}write its keys as left:1"
