"""Finds the two columns of a table that are its edges' ends, from their names and a sample of their values.

The evidence is weighed in this order: names in the header, the shape of a plain list, values that occur in
both columns, and last that no other column could hold keys. If none of it is clear, the table is refused.
"""

import itertools
import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from pregel.errors import BadInput
from pregel.graph.cell_shapes import DATE, MISSING, NUMERIC
from pregel.ingest import column_names
from pregel.ingest.column_names import Pair
from pregel.schema.mentions import option

_INTEGER = re.compile(r"[-+]?\d+")
_FRACTION = re.compile(r"[-+(]?[$€£¥]?\s?[-+]?\d*([,.'\s]\d{3})*([.,]\d*)?([eE][-+]?\d+)?\)?\s?[$€£¥%]?")
_UNIX_TIME = re.compile(r"[0-9]{9,19}(\.[0-9]*)?")
_UNIX_SECONDS = 3e8, 4.2e9  # from 1979 to 2103
_MAX_COMPARED = 100  # columns


class UnclearTable(BadInput):
    """The table can be read in several ways, and the message has the options that choose."""


class Column:
    """The first cells of a column, as text. `name` is None where the table has no header."""

    def __init__(self, position: int, name: str | None, cells: Iterable[str]) -> None:
        self.position, self.name, self._given = position, name, cells

    @cached_property
    def cells(self) -> list[str]:
        """A missing cell is empty, and `2.0` is `2`."""
        given = list(self._given)
        missing = set(filter(MISSING.fullmatch, itertools.filterfalse(str.isdecimal, given)))
        return ["" if cell in missing else _without_point(cell) if "." in cell else cell for cell in given]

    @cached_property
    def values(self) -> set[str]:
        return set(self.cells) - {""}

    @cached_property
    def shape(self) -> str:
        if 2 * self.cells.count("") > len(self.cells) or not any(re.search(r"\w", v) for v in self.values):
            return "empty"
        if {value.lower() for value in self.values} <= {"true", "false"}:
            return "boolean"
        shapes = {"integer": _INTEGER, "date": DATE, "amount": _FRACTION}
        return next((name for name in shapes if all(map(shapes[name].fullmatch, self.values))), "text")

    @property
    def is_number(self) -> bool:
        """A few words among the numbers are mistakes, which the reader will name."""
        numbers = sum(map(bool, map(NUMERIC.fullmatch, self.cells)))
        return self.shape != "date" and 2 * numbers >= max(len(self.cells) - self.cells.count(""), 1)

    @property
    def has_key_shape(self) -> bool:
        return self.shape in ("integer", "text")

    @property
    def could_be_an_end(self) -> bool:
        is_constant = len(self.cells) > 1 and len(self.values) == 1
        return self.has_key_shape and not is_constant and not self.is_measure

    @property
    def is_measure(self) -> bool:
        return column_names.is_measure(self.name or "")

    @property
    def is_id(self) -> bool:
        return column_names.is_id(self.name or "")

    @property
    def has_repeats(self) -> bool:
        return len(self.values) < len(self.cells)

    @property
    def counts_rows(self) -> bool:
        if self.position or self.shape != "integer" or "" in self.cells or len(self.cells) < 2:
            return False
        return all(int(b) == int(a) + 1 for a, b in itertools.pairwise(cell[-18:] for cell in self.cells))

    @property
    def holds_unix_times(self) -> bool:
        """They may be seconds, or their thousandths down to nanoseconds."""
        if not self.values or not all(map(_UNIX_TIME.fullmatch, self.values)):
            return False
        low, high = min(map(float, self.values)), max(map(float, self.values))
        return any(
            _UNIX_SECONDS[0] <= low / unit <= high / unit <= _UNIX_SECONDS[1] for unit in (1, 1e3, 1e6, 1e9)
        )


class Ends(NamedTuple):
    pair: Pair
    evidence: str  # as the report gives it


def find_ends(names: Sequence[str], columns: Sequence[Column]) -> Ends:
    """`columns` are those that are neither the weight nor without a name. `names` has all the table's."""
    columns = _without_period(names, columns)
    if pair := _named(names, columns):
        return Ends(pair, "the header names them")
    candidates = [column for column in columns[:_MAX_COMPARED] if column.could_be_an_end]
    if candidates and _identifies_rows(candidates[0], candidates[1:]):
        del candidates[0]
    ranked = _by_overlap(candidates)
    overlapping = _clear_overlap(ranked, candidates)
    if _is_plain(columns, candidates, overlapping):
        found = Ends((columns[0].position, columns[1].position), "they are the first two columns")
    elif overlapping:
        found = Ends(_positions(overlapping), "their values overlap")
    elif only := _only_keys(columns, candidates):
        found = Ends(_positions(only), "no other columns hold keys")
    else:
        likeliest = sorted(candidates, key=lambda column: -len(column.values))[:2]
        fallback = sorted(likeliest, key=lambda column: column.position) if likeliest[1:] else columns[:2]
        raise _unclear(names, [*map(_positions, ranked), _positions(fallback)])
    roles = tuple(column_names.role_of(column_names.words_of(names[at])) for at in found.pair)
    if roles in (("target", None), (None, "source")):
        raise _unclear(names, [found.pair[::-1], found.pair])
    return found


def _without_period(names: Sequence[str], columns: Sequence[Column]) -> Sequence[Column]:
    """Leaves out integer columns named `start` and `end`, if they are a period of time and not the ends."""
    period = [column for column in columns if (column.name or "").casefold() in ("start", "end")]
    if [column.shape for column in period] != ["integer", "integer"]:
        return columns
    spans = [float(b) - float(a) for a, b in zip(period[0].cells, period[1].cells, strict=False) if a and b]
    others = [column for column in columns if column not in period]
    if min(spans, default=-1) < 0:
        return columns
    if _named(names, others):
        return others
    if not (ranked := _by_overlap([column for column in others if column.could_be_an_end])):
        return columns
    if any(spans):
        raise _unclear(names, [_positions(period), *map(_positions, ranked)])
    return others


def _named(names: Sequence[str], columns: Sequence[Column]) -> Pair | None:
    """The pair that the header names. Among pairs of equal rank, such as ids and titles, values decide."""
    by_position = {column.position: column for column in columns if column.name}
    named = [found for found in column_names.named_pairs(names) if by_position.keys() >= set(found.pair)]
    for rank, equals in itertools.groupby(named, lambda found: found.rank):
        pairs: list[Sequence[Column]] = [[by_position[at] for at in found.pair] for found in equals]
        pairs = [pair for pair in pairs if not rank or _fit_their_names(pair, columns, rank)]
        if len(pairs) > 1:
            pairs = _determining_pairs(pairs) or pairs
        if len(pairs) > 1:
            raise _unclear(names, list(map(_positions, pairs)))
        if pairs:
            return _positions(pairs[0])
    return None


def _fit_their_names(pair: Sequence[Column], columns: Sequence[Column], rank: int) -> bool:
    """`from` and `to` may be dates. `note1` and `note2` may be anything, so their values must decide."""
    is_sure = rank < column_names.UNORDERED_RANK or column_names.names_vertices(pair[0].name or "")
    could_be_keys = all(column.has_key_shape or column.shape == "empty" for column in pair)
    others = sum(column.has_key_shape for column in columns if column not in pair)
    return (is_sure and could_be_keys) or others < 2


def _identifies_rows(first: Column, others: Sequence[Column]) -> bool:
    """Whether the first column is a row id. Distinct values are not enough: a path's sources have them."""
    if first.position or first.has_repeats:
        return False
    ranked = _by_overlap(others)
    if ranked and first.is_id and _are_alike(ranked[0]):
        return not _are_alike([first, others[0]])
    if not first.counts_rows:
        return False
    if first.name is not None and column_names.is_row_number(first.name):
        return True
    return bool(ranked) and _jaccard(ranked[0]) > _jaccard([first, others[0]])


def _are_alike(pair: Sequence[Column]) -> bool:
    return column_names.are_alike(pair[0].name or "", pair[1].name or "")


def _jaccard(pair: Sequence[Column]) -> float:
    return _shared(pair) / len(pair[0].values | pair[1].values)


def _shared(pair: Sequence[Column]) -> int:
    return len(pair[0].values & pair[1].values)


def _by_overlap(candidates: Sequence[Column]) -> list[Sequence[Column]]:
    """The pairs that have values in common, from the most to the fewest."""
    return sorted(filter(_shared, itertools.combinations(candidates, 2)), key=_shared, reverse=True)


def _clear_overlap(
    ranked: Sequence[Sequence[Column]], candidates: Sequence[Column]
) -> Sequence[Column] | None:
    """The pair of columns that clearly shares the most values, if there is one.

    Pairs that share at least half as many as the best compete with it. Pairs with similar names win, and then
    the pair that determines the others. Small numbers overlap by chance, so unless the winner is the first
    two candidates, it must share more than a few values.
    """
    contenders = [pair for pair in ranked if 2 * _shared(pair) >= _shared(ranked[0])]
    contenders = list(filter(_are_alike, contenders)) or contenders
    if len(contenders) > 3 or len(best := _determining_pairs(contenders)) != 1:
        return None
    least = 1 if list(best[0]) == candidates[:2] else min(10, len(candidates[0].cells) // 10)
    return best[0] if _shared(best[0]) >= least else None


def _determining_pairs(pairs: Sequence[Sequence[Column]]) -> list[Sequence[Column]]:
    """The pairs whose values determine those of all other pairs. If ids and titles both do, the ids."""
    finest = [pair for pair in pairs if all(other is pair or _determines(pair, other) for other in pairs)]
    named_ids = [pair for pair in finest if all(column.is_id for column in pair)]
    integers = [pair for pair in finest if all(column.shape == "integer" for column in pair)]
    has_gaps = any("" in column.cells for pair in pairs for column in pair if column.shape == "integer")
    return named_ids or ([] if has_gaps and len(pairs) > 1 else integers or finest)


def _determines(keys: Sequence[Column], properties: Sequence[Column]) -> bool:
    """Whether each key has one value of the property, at whichever end it stands."""
    if {*keys} & {*properties}:
        return False
    ends = zip(keys, properties, strict=True)
    seen = {cells for key, other in ends for cells in zip(key.cells, other.cells, strict=False) if all(cells)}
    return len(seen) == len({key for key, _ in seen})


def _is_plain(
    columns: Sequence[Column], candidates: Sequence[Column], overlapping: Sequence[Column] | None
) -> bool:
    """Whether the table has two keys first, then perhaps a number, and no other keys."""
    first, second, *rest = columns
    if not rest:
        return True
    further = [column for column in rest if column in candidates and not column.holds_unix_times]
    if further not in ([], rest[:1]) or any(not column.is_number for column in further):
        return False
    if overlapping is None and first.is_measure and second.is_measure:
        return len(rest) == 1
    if not (first.has_key_shape and second.has_key_shape):
        return first.shape == second.shape and len(rest) == 1
    identifies_rows = first.could_be_an_end and first not in candidates
    if identifies_rows and (first.name is not None or (rest[1:] and overlapping)):
        return False
    if overlapping and (left_out := [column for column in (first, second) if column not in overlapping]):
        # The first two are not the ends if one of them is a relation, as in `1 likes 2`, or a label.
        odd = left_out[0]
        is_label = odd.shape != overlapping[0].shape and len(odd.values) <= _shared(overlapping)
        return not is_label and not odd.is_measure
    return rest[0].is_number or (first in candidates and second in candidates)


def _only_keys(columns: Sequence[Column], candidates: Sequence[Column]) -> Sequence[Column] | None:
    """The only two columns that could hold keys, or the only two that are named as ids."""
    if len(candidates) == 2:
        # A constant that comes before them may be a hub, whose edges fill the sample.
        keys = [column for column in columns if column.has_key_shape and not column.is_measure]
        return candidates if keys[:2] == candidates else None
    # An id that comes first and never recurs is the row's own.
    ids = [column for column in candidates if column.is_id and (column.position or column.has_repeats)]
    return ids if len(ids) == 2 else None


def _positions(pair: Sequence[Column]) -> Pair:
    return pair[0].position, pair[1].position


def _without_point(cell: str) -> str:
    """pandas writes integers as `2.0` once their column has had a null, and numpy as `2.0e+00`."""
    if re.fullmatch(r"-?\d{1,15}\.0+|-?\d\.\d+e\+(0\d|1[0-4])", cell) and float(cell).is_integer():
        return str(int(float(cell)))
    return cell


def _unclear(names: Sequence[str], pairs: Sequence[Pair]) -> UnclearTable:
    """The error that offers up to three pairs, each with the options that keep the other columns."""
    choices = []
    for pair in list(dict.fromkeys(pairs))[:3]:
        chosen = [*pair, *[at for at in column_names.weight_among(names) if at not in pair][:1]]
        choice = option("columns", column_names.as_option(names, *chosen))
        if not names[pair[0]].isdigit():
            choice += f" and {option('edge_columns', '*')}" * (len(names) > len(chosen))
            choice += f" for {names[pair[0]]!r:.80} to {names[pair[1]]!r:.80}"
        choices.append(choice)
    return UnclearTable(
        f"it is not clear which of the {len(names):,} columns are the edges' ends. "
        f"Name them, as with {' or '.join(choices)}"
    )
