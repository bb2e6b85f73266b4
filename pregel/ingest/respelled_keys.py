"""Refuses a file that spells a graph's integer keys in another way, such as `1,042` or `1042.0` for 1042.

Each such key would be a second vertex beside the one that was meant, and would turn all the keys into text.
"""

import re
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc

from pregel.errors import BadInput
from pregel.graph import columns
from pregel.ingest.vertex_keys import KnownKeys
from pregel.mapreduce.shuffle import read_all_buckets
from pregel.storage import Location

_SAMPLE_KEYS = 1000

# These are Arrow's regular expressions. A key may have spaces, invisible marks and quotes around it, and a
# spreadsheet may write `'1042` or `="1042"` to keep it from being taken for a number.
_PADDING = r"""^[\pZ\p{Cf}'"=]+|[\pZ\p{Cf}'"]+$"""
_GROUPED = r"\p{Nd}{1,3}([,.'\x{2019}\pZ]\p{Nd}{3}){1,6}"
_DECIMAL = r"\p{Nd}{1,20}([,.]0+)?|\d([,.]\d{1,20})?E\+\d\d"
_PLAIN = r"^-?\d+$"


def check_spelling(label: str, keys: pa.Array, known: KnownKeys) -> None:
    """`keys` are text, and the known keys are integers."""
    unusual = keys.filter(pc.invert(pc.match_substring_regex(keys, _PLAIN)))
    bare = pc.replace_substring_regex(unusual, _PADDING, "")
    for notation, read in (_GROUPED, _without_separators), (_DECIMAL, _as_decimal):
        fits = pc.match_substring_regex(bare, f"^[-+]?({notation})$")
        written, cells = (own.filter(fits)[:_SAMPLE_KEYS].to_pylist() for own in (unusual, bare))
        meant = {
            str(int(number)): key
            for key, number in zip(written, map(read, cells), strict=True)
            if number == int(number)
        }
        if found := _first_known(list(meant), known):
            raise BadInput(
                f"{label} writes the graph's key {found} as {meant[found]!r}, which would be another "
                "vertex: format the keys as plain numbers, and save the file again"
            )


def check_appended_block(keys_file: Location, graph: Location) -> None:
    """The file has the text keys of some new edges, and the graph's keys are integers."""
    keys = read_all_buckets(keys_file)["key"].combine_chunks().cast(columns.TEXT)
    check_spelling("the new input", keys, KnownKeys(graph))


def _without_separators(text: str) -> Decimal:
    return Decimal(re.sub(r"[^-\d]", "", text))


def _as_decimal(text: str) -> Decimal:
    return Decimal(text.replace(",", "."))


def _first_known(keys: list[str], known: KnownKeys) -> str | None:
    """It searches by halves, since `known` can only count the keys that it has."""
    if not keys or not known.count_in([pa.array(keys, columns.TEXT)])[0][0]:
        return None
    half = len(keys) // 2
    return (_first_known(keys[:half], known) or _first_known(keys[half:], known)) if half else keys[0]
