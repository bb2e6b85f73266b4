"""Combines the evidence from all blocks, so that a column is read alike however its file was split."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from pregel.errors import BadInput
from pregel.ingest.edgelist.cell_types import Evidence
from pregel.ingest.edgelist.cells import excerpt
from pregel.ingest.edgelist.notations import DATE_ORDERS, DECIMAL_MARKS
from pregel.ingest.edgelist.totals import LastRow, is_row_of_totals
from pregel.ingest.options import IngestOptions
from pregel.schema.mentions import option

KEY_COLUMNS = "source"  # names the evidence on both columns of keys. No other column can have this name.


class Decision(NamedTuple):
    """How one file must be read."""

    text_columns: frozenset[str]
    notations: dict[str, str]  # for each column where it matters
    is_misread: bool  # whether a block was read in another notation
    has_false_total: bool  # whether a row was left out as a total, and is none


def record_evidence(counts: Counter[Any], finding: Evidence | LastRow) -> None:
    """A mapper returns its findings to the driver as further keys of its counter."""
    counts[finding] += 1


def reconcile(
    files: Sequence[tuple[str, Counter[Any], bool]], mixed: set[str], options: IngestOptions
) -> list[Decision]:
    """Decides how to read each file, which is given as its label, its counts, and whether it has weights.

    If a file's cells are ambiguous, the options decide, or else the other files, or else the graph's earlier
    input. The `mixed` columns are known to be text.
    """
    found = [_by_column(counts) for _, counts, _ in files]
    overall = _by_column(sum((counts for _, counts, _ in files), Counter[Any]()))
    conflicts = mixed | {name for name in overall.keys() - {KEY_COLUMNS} if have_conflict(overall[name])}
    decisions = []
    for (label, counts, weighted), columns in zip(files, found, strict=True):
        text = conflicts | {
            name for name, seen in columns.items() if have_conflict(seen) or not fitting_notations(seen)
        }
        # A single row is too little evidence, so the other files decide whether its `7.0` is an integer.
        has_floats = any(("keys", "integers") in block.traits for block in columns.get(KEY_COLUMNS, ()))
        if has_floats and counts["edge_rows"] == 1 and have_conflict(overall[KEY_COLUMNS]):
            text.add(KEY_COLUMNS)
        if weighted and "weight" in text:
            raise BadInput(
                f"{label}: the weights differ in their decimal marks or currencies: use one for all"
            )
        settled = {}
        for name in sorted(columns.keys() - text):
            hints = [fitting_notations(overall[name]), [options.inherited.notations.get(name, "")]]
            if notation := choose_notation(label, columns[name], options.decimal, hints):
                settled[name] = notation
        ambiguous = (block for name in settled for block in columns[name] if block.ambiguous_cell)
        is_misread = any(block.used != settled[block.column] for block in ambiguous)
        decisions.append(Decision(frozenset(text), settled, is_misread, _has_false_total(counts, columns)))
    return decisions


def have_conflict(blocks: Iterable[Evidence]) -> bool:
    traits = {trait for block in blocks for trait in block.traits}
    return len(dict(traits)) < len(traits)


def choose_notation(
    label: str, blocks: Sequence[Evidence], decimal: str | None, hints: Sequence[Sequence[str]] = ()
) -> str | None:
    """The notation of a column, unless it makes no difference. Raises if it is ambiguous."""
    fitting, ambiguous = fitting_notations(blocks), [block for block in blocks if block.ambiguous_cell]
    if len(fitting) == 1 or not ambiguous:
        return fitting[0] if len(fitting) == 1 else None
    if decimal in fitting:
        return decimal
    if all(block.is_default for block in ambiguous):
        return ambiguous[0].used
    for hint in hints:
        if len(hint) == 1 and hint[0] in fitting:
            return hint[0]
    block = next(block for block in ambiguous if not block.is_default)
    cell = block.ambiguous_cell or ""
    place = f"{excerpt(cell)} of the column {block.column!r}"
    if block.column == "weight":
        place = f"the weight {excerpt(cell)}"
    if fitting[0] in DECIMAL_MARKS:
        raise BadInput(
            f"{label}: the {'comma' if ',' in cell else 'point'} in {place} may be decimal or group "
            f"thousands: name the decimal mark, with {option('decimal', 'point')} or "
            f"{option('decimal', 'comma')}"
        )
    options = " or ".join(option("date_order", order) for order in fitting)
    raise BadInput(
        f"{label}: the order of day, month and year in {place} is unclear: name it, with {options}"
    )


def fitting_notations(blocks: Sequence[Evidence]) -> list[str]:
    every = (*DECIMAL_MARKS, *DATE_ORDERS)
    return [mark for mark in every if all(mark in block.fits for block in blocks if block.fits)]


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
        name: [block.total for block in blocks if block.total is not None] for name, blocks in columns.items()
    }
    sums = {name: sum(parts) for name, parts in totals.items() if parts}
    return bool(rows[1:]) or counts[rows[0]] > 1 or not is_row_of_totals(rows[0], sums)
