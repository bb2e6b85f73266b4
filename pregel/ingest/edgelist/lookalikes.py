"""Notices first rows that can be read as edges, and may well mean something else."""

import re
from collections.abc import Sequence

from pregel.errors import BadInput

ADJACENCY_ADVICE = "If each row is a vertex and its neighbours, add --format adjlist"

_REFUSED = {
    r"\s*\([^()]*, [^()]*\) +\(": "the keys are tuples, whose spaces also separate the fields: write the "
    "file with tabs between them, as networkx.write_edgelist does with delimiter='\\t'",
    r"\S+\s+(<?[-=]+>|--)\s+\S": "an arrow stands between the keys: pass over it with --columns 1,3",
}
_UNIX_SECONDS = 3e8, 4.2e9  # from 1979 to 2103


def check(first: str, rows: Sequence[list[str]]) -> list[str]:
    """Raises, or returns warnings, for a file that has no header. `first` is the text of its first row."""
    for pattern, cause in _REFUSED.items():
        if re.match(pattern, first) and "\t" not in first and len(rows[0]) > 2:
            raise BadInput(cause)
    heads, widest = {row[0] for row in rows}, max(map(len, rows))
    rest = [key for row in rows for key in row[1:] if key]
    if widest < 3 or len(rows) < 3:
        return []
    zeros = sum(bool(re.fullmatch(r"0(\.0*(e\+00)?)?", cell)) for row in rows for cell in row)
    if (widest == len(rows) or widest > 20) and zeros >= len(rows):
        advice = "If they are an adjacency matrix, add --format matrix"
        if widest > 3 and 3 * zeros > widest * len(rows):
            raise BadInput(f"the rows hold many zeros. {advice}, and otherwise --format edgelist")
        return [f"each row was taken for one edge. {advice}"]
    # In an adjacency list no vertex has two rows, and the neighbours are keys like the first.
    alike = heads.issuperset(rest) or (widest > 3 and all(re.fullmatch("[0-9]{1,8}", key) for key in rest))
    if alike and len(heads) == len(rows) and all(len(set(row)) == len(row) for row in rows):
        return [f"each row was taken for one edge. {ADJACENCY_ADVICE}"]
    return []


def times_warning(cells: Sequence[str]) -> list[str]:
    """Whether a third column holds Unix times, in seconds or in their thousandths down to nanoseconds."""
    if not all(re.fullmatch(r"[0-9]{9,19}(\.[0-9]*)?", cell) for cell in cells):
        return []
    (first, last), low, high = _UNIX_SECONDS, min(map(float, cells)), max(map(float, cells))
    if not any(first * unit <= low and high <= last * unit for unit in (1, 1e3, 1e6, 1e9)):
        return []
    return [f"column 3 holds times such as {cells[0]}, and no weights. If they are, add --columns 1,2,3"]


def floats_warning(keys: Sequence[str]) -> list[str]:
    """pandas writes a column of integers like this once it has had a null, and numpy does so by default."""
    pointed = [key for key in keys if "." in key]
    if not pointed or not all(re.fullmatch(r"-?[0-9]+\.0+|-?[0-9]\.[0-9]+e\+[0-9]+", key) for key in pointed):
        return []
    return [
        f"keys such as {pointed[0]!r} are kept as text, so that is another vertex than "
        f"{float(pointed[0]):.0f}. If they are whole numbers, save them as integers"
    ]
