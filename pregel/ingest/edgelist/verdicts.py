"""Weighs what the blocks of text showed, so that a column is read alike however its file was split."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from pregel.errors import BadInput
from pregel.ingest.edgelist.cell_types import Evidence
from pregel.ingest.edgelist.cells import shown
from pregel.ingest.edgelist.notations import DATE_ORDERS, DECIMAL_MARKS
from pregel.ingest.edgelist.totals import LastRow, totals_the_rest
from pregel.ingest.options import IngestOptions

ENDS = "source"  # The evidence on both columns of keys goes by this name, which no other column can have.


class Verdict(NamedTuple):
    """How one file must be read."""

    text_columns: frozenset[str]
    notations: dict[str, str]  # for each column where it matters
    is_misread: bool  # whether a block was read in another notation
    has_false_total: bool  # whether a row was left out as a total, and is none


def note(counts: Counter[Any], finding: Evidence | LastRow) -> None:
    """Findings travel to the driver among a mapper's counts."""
    counts[finding] += 1


def judge(
    files: Sequence[tuple[str, Counter[Any], bool]], mixed: set[str], options: IngestOptions
) -> list[Verdict]:
    """Each file comes with its label, its counts, and whether it has weights.

    One whose own cells leave a doubt follows the options, the other files, or its graph's earlier input.
    The `mixed` columns are known to be text.
    """
    found = [_by_column(counts) for _, counts, _ in files]
    everywhere = _by_column(sum((counts for _, counts, _ in files), Counter[Any]()))
    clashing = mixed | {name for name, blocks in everywhere.items() if name != ENDS and have_clash(blocks)}
    verdicts = []
    for (label, counts, weighted), columns in zip(files, found, strict=True):
        text = clashing | {
            name for name, own in columns.items() if have_clash(own) or not fitting_notations(own)
        }
        # One row is no column, so its `7.0` is judged among the keys of the other files.
        has_floats = any(("keys", "integers") in own.traits for own in columns.get(ENDS, ()))
        if has_floats and counts["edge_rows"] == 1 and have_clash(everywhere[ENDS]):
            text.add(ENDS)
        if weighted and "weight" in text:
            raise BadInput(
                f"{label}: the weights differ in their decimal marks or currencies: use one for all"
            )
        settled = {}
        for name in sorted(columns.keys() - text):
            hints = [fitting_notations(everywhere[name]), [options.inherited.notations.get(name, "")]]
            if notation := settle(label, columns[name], options.decimal, hints):
                settled[name] = notation
        is_misread = any(own.doubt and own.used != settled[name] for name in settled for own in columns[name])
        verdicts.append(Verdict(frozenset(text), settled, is_misread, _has_false_total(counts, columns)))
    return verdicts


def have_clash(blocks: Iterable[Evidence]) -> bool:
    traits = {trait for block in blocks for trait in block.traits}
    return len(dict(traits)) < len(traits)


def settle(
    label: str, blocks: Sequence[Evidence], decimal: str | None, hints: Sequence[Sequence[str]] = ()
) -> str | None:
    """The notation of a column, unless it makes no difference. Raises if that is in doubt."""
    fitting, doubtful = fitting_notations(blocks), [block for block in blocks if block.doubt]
    if len(fitting) == 1 or not doubtful:
        return fitting[0] if len(fitting) == 1 else None
    if decimal in fitting:
        return decimal
    if all(block.is_presumed for block in doubtful):
        return doubtful[0].used
    for hint in hints:
        if len(hint) == 1 and hint[0] in fitting:
            return hint[0]
    block = next(block for block in doubtful if not block.is_presumed)
    cell = block.doubt or ""
    place = (
        f"the weight {shown(cell)}"
        if block.column == "weight"
        else f"{shown(cell)} of the column {block.column!r}"
    )
    if fitting[0] in DECIMAL_MARKS:
        raise BadInput(
            f"{label}: the {'comma' if ',' in cell else 'point'} in {place} may be decimal or group "
            "thousands: name the decimal mark, with --decimal point or --decimal comma"
        )
    options = " or ".join(f"--date-order {order}" for order in fitting)
    raise BadInput(
        f"{label}: the order of day, month and year in {place} is unclear: name it, with {options}"
    )


def fitting_notations(blocks: Sequence[Evidence]) -> list[str]:
    every = (*DECIMAL_MARKS, *DATE_ORDERS)
    return [own for own in every if all(own in block.fits for block in blocks if block.fits)]


def _by_column(counts: Counter[Any]) -> dict[str, list[Evidence]]:
    columns: dict[str, list[Evidence]] = {}
    for finding, count in counts.items():
        if isinstance(finding, Evidence):
            columns.setdefault(finding.column, []).extend([finding] * count)
    return columns


def _has_false_total(counts: Counter[Any], columns: Mapping[str, Sequence[Evidence]]) -> bool:
    if not (rows := [finding for finding in counts if isinstance(finding, LastRow)]):
        return False
    totals = {
        name: [own.total for own in blocks if own.total is not None] for name, blocks in columns.items()
    }
    sums = {name: sum(own) for name, own in totals.items() if own}
    return bool(rows[1:]) or counts[rows[0]] > 1 or not totals_the_rest(rows[0], sums)
