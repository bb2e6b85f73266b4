"""Decides what becomes of each column of a table of edges, whether that is text, Parquet, JSON or a frame."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from pregel.errors import BadInput
from pregel.graph.cell_shapes import MISSING, NUMERIC
from pregel.graph.columns import check_name
from pregel.ingest import column_names
from pregel.ingest.column_names import find_column
from pregel.ingest.ends import Column, Ends, find_ends
from pregel.ingest.options import ALL_COLUMNS, EarlierEnds, IngestOptions
from pregel.schema.mentions import option

SAMPLE_ROWS = 4000

_CELL_CHARACTERS = 500


class TableSample(NamedTuple):
    names: Sequence[str]  # Without a header these are numbers from 1. A column named "" is ignored.
    cells: Sequence[Iterable[str]]  # the first of each column, as text
    has_header: bool

    @classmethod
    def of_arrays(cls, names: Sequence[str], arrays: Sequence[Any]) -> "TableSample":
        """Names that only number the columns, as pandas's do by default, are no header."""
        cells = [_Cells(array[:SAMPLE_ROWS]) for array in arrays]
        has_header = not all(name.isdigit() or column_names.is_index(name) for name in names)
        return cls(names, cells, has_header)


class EdgeColumns(NamedTuple):
    """The role of each column of a table. Columns are identified by their positions."""

    chosen: tuple[int | None, ...] = (0, 1, None)  # the source, the target and the weight
    kept: Mapping[str, int] = {}  # further columns, by the names that they will have
    evidence: str = "the format says so"  # why these are the ends
    dropped: Sequence[str] = ()
    warnings: Sequence[str] = ()
    ends: EarlierEnds | None = None  # for the files that follow
    two_kinds: bool = False  # whether the ends have the names of different things
    # Where keys are tuples, the columns of the source's parts and of the target's, and what the parts are
    # called. `chosen` has the first part of each, and `kept` the others, under names from `part_column`.
    parts: Sequence[Sequence[int]] = ()
    part_names: Sequence[str] = ()

    def facts(self, names: Sequence[str] | Mapping[Any, str]) -> dict[str, Any]:
        """The entries of the report about the columns."""
        read = [*self.parts, *([at] for at in self.chosen[len(self.parts) :] if at is not None)]
        facts = {"columns": ["+".join(names[at] for at in key) for key in read], "evidence": self.evidence}
        return facts | ({"dropped_columns": list(self.dropped)} if self.dropped else {})


def part_column(end: str, at: int) -> str:
    """The name of the column that carries a later part of a tuple. No user's column has a zero byte."""
    return f"\0{end} {at}"


def is_part_column(name: str) -> bool:
    return name.startswith(("\0source ", "\0target "))


def choose_columns(table: TableSample, options: IngestOptions) -> EdgeColumns:
    names, wanted = table.names, options.columns
    if len(names) < 2:
        raise BadInput(f"an edge needs two columns, a source and a target, and there is only {list(names)}")
    columns = [
        Column(at, name if table.has_header else None, table.cells[at]) for at, name in enumerate(names)
    ]
    parts: list[list[int]] = []
    if wanted:
        sources, targets, weight = _asked(names, wanted)
        ends = Ends((sources[0], targets[0]), "they were asked for")
        parts = [sources, targets] if sources[1:] else []
    else:
        ends = _earlier_ends(table, options) or find_ends(names, _possible_ends(names, columns))
        weight = _weight(table, columns, ends, options)

    chosen = (*ends.pair, weight)
    used = {*chosen, *(at for group in parts for at in group)}
    others = [at for at, name in enumerate(names) if at not in used and _is_named(name)]
    if weight is not None and not wanted and names[weight].casefold() == "rating":
        others = sorted([*others, weight])  # Users look for it under its own name too.
    times = columns[others[0]] if len(names) == 3 and others and not table.has_header else None
    is_timed_list = times is not None and times.holds_unix_times and options.keeps_every_column and not wanted
    is_weighted = weight is not None or options.repeats == "sum"
    kept = {} if is_timed_list else _kept(table, columns, others, is_weighted, options)
    dropped = [names[at] for at in others if at not in (*kept.values(), weight)]
    warnings = [_dropped_warning(dropped)] if dropped and (table.has_header or not wanted) else []
    if is_timed_list:
        advice = option("columns", column_names.as_option(names, *ends.pair, *others))
        warnings = [
            f"the third column holds times, not weights: {option('edge_columns', dropped[0])} keeps them, "
            f"and {advice} makes them weights"
        ]
    end_names = (names[ends.pair[0]], names[ends.pair[1]]) if table.has_header else None
    two_kinds = options.bipartite is None and end_names is not None and column_names.are_two_kinds(*end_names)
    part_names: list[str] = []
    if parts:
        source_names, target_names = ([names[at] for at in end_parts] for end_parts in parts)
        part_names, two_kinds = column_names.part_names(source_names, target_names), False
        end_names = end_names and ("+".join(source_names), "+".join(target_names))
        for end, positions in zip(("source", "target"), parts, strict=True):
            kept |= {part_column(end, at): positions[at] for at in range(1, len(positions))}
    found = EarlierEnds(names=end_names, positions=ends.pair, width=len(names), evidence=ends.evidence)
    return EdgeColumns(chosen, kept, ends.evidence, dropped, warnings, found, two_kinds, parts, part_names)


def _asked(names: Sequence[str], wanted: Sequence[str]) -> tuple[list[int], list[int], int | None]:
    """The columns of the source, of the target and of the weight. Two tuples may share some of theirs."""
    asked = [column_names.parts_of(key, names) for key in wanted]
    sources, targets, *weights = ([find_column(names, name, "columns") for name in key] for key in asked)
    given, weight = option("columns", ",".join(map("+".join, asked))), weights[0] if weights else []
    if len(sources) != len(targets) or weight[1:]:
        raise BadInput(f"{given} must name as many columns for the source as for the target, and one weight")
    if sources == targets or any(len({*end, *weight}) < len(end + weight) for end in (sources, targets)):
        raise BadInput(f"{given} names a column twice")
    return sources, targets, next(iter(weight), None)


def _earlier_ends(table: TableSample, options: IngestOptions) -> Ends | None:
    """The parts of one table, and what is appended to it, have their ends in the same columns."""
    folded, earlier = [name.casefold() for name in table.names], options.inherited.ends
    if earlier and earlier.names and all(folded.count(name.casefold()) == 1 for name in earlier.names):
        source, target = (folded.index(name.casefold()) for name in earlier.names)
        return Ends((source, target), earlier.evidence)
    if earlier and not earlier.names and not table.has_header and len(folded) == earlier.width:
        return Ends(earlier.positions, earlier.evidence) if _is_named(folded[earlier.positions[0]]) else None
    return None


def _possible_ends(names: Sequence[str], columns: Sequence[Column]) -> Sequence[Column]:
    weights = column_names.weight_among(names)
    possible = [columns[at] for at, name in enumerate(names) if _is_named(name) and at not in weights]
    return possible if len(possible) > 1 else columns[:2]


def _weight(table: TableSample, columns: Sequence[Column], ends: Ends, options: IngestOptions) -> int | None:
    """With a header, the weight is found by its name. Without one, it is a third column of numbers."""
    named = column_names.weight_among(table.names)
    named += [at for at, name in enumerate(table.names) if options.bipartite and name.casefold() == "rating"]
    if table.has_header:
        return next((at for at in named if at not in ends.pair), None)
    first, second, third, *_ = [at for at, name in enumerate(table.names) if _is_named(name)] + [None] * 3
    if third is None or ends.pair != (first, second):
        return None
    filled = [cell for cell in table.cells[third] if cell]
    numbers = sum(bool(NUMERIC.fullmatch(cell) or MISSING.fullmatch(cell)) for cell in filled)
    if not filled or 2 * numbers < len(filled) or columns[third].shape == "date":
        return None
    return None if columns[third].holds_unix_times else third


def _kept(
    table: TableSample, columns: Sequence[Column], others: list[int], weighted: bool, options: IngestOptions
) -> dict[str, int]:
    """The further columns to keep, under the graph's spelling of their names, or else unused names."""
    names, taken = table.names, ["source", "target", *["weight"] * weighted]
    known = {name.casefold(): name for name in options.inherited.edge_columns}
    if options.keeps_every_column or options.edge_columns == (ALL_COLUMNS,):
        positions = list(others)
    elif options.edge_columns is None:
        positions = [at for at in others if names[at].casefold() in known]
    else:
        positions = list(
            dict.fromkeys(find_column(names, given, "edge_columns") for given in options.edge_columns)
        )
    kept: dict[str, int] = {}
    for at in positions:
        name = names[at]
        if options.keeps_every_column and not table.has_header and name.isdigit():
            name = _name_without_header(columns[at], name, len(names))
        spelled = known.get(name.casefold())
        if name not in options.inherited.edge_columns and spelled not in names:
            name = spelled or name
        if options.keeps_every_column:
            name = column_names.free_name(name, [*taken, *kept])
        elif names.count(names[at]) > 1:
            raise BadInput(f"several columns are named {name!r}: rename them")
        check_name(name, taken)
        kept[name] = at
    return kept


def _name_without_header(column: Column, number: str, width: int) -> str:
    if column.holds_unix_times:
        return "time"
    return "relation" if width == 3 and column.shape == "text" else f"column{number}"


def _dropped_warning(dropped: Sequence[str]) -> str:
    shown = ", ".join(map(repr, dropped[:20])) + (f" and {len(dropped) - 20:,} more" if dropped[20:] else "")
    subject = f"the columns {shown} were" if dropped[1:] else f"the column {shown} was"
    return f"{subject} dropped: {option('edge_columns')} keeps columns"


def _is_named(name: str) -> bool:
    return bool(name.strip()) and not column_names.is_index(name)


class _Cells:
    """Typed cells, which are turned into text only if the names do not decide. Lists count as empty."""

    def __init__(self, cells: Any) -> None:
        self._cells = cells

    def __iter__(self) -> Iterator[str]:
        if pa.types.is_nested(self._cells.type) or pa.types.is_temporal(self._cells.type):
            return iter(["1970-01-01" * pa.types.is_temporal(self._cells.type)] * len(self._cells))
        return map(_as_text, self._cells)


def _as_text(cell: pa.Scalar) -> str:
    """Text that is not UTF-8 is refused later, where it is read."""
    try:
        return str(cell.as_py())[:_CELL_CHARACTERS] if cell.is_valid else ""
    except UnicodeDecodeError:
        return ""
