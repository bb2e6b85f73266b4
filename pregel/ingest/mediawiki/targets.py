"""Turns many targets into titles: in compiled code where that is simple, and by `TitleRules` for the rest."""

import functools
import unicodedata
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pregel.compiler.buffers import Bytes, Ints, allocate, copy, find, inlined, kernel, unsigned
from pregel.graph.string_buffers import buffers_of, strings
from pregel.graph.wiki import DIRECTION_MARKS, MAX_TITLE_BYTES, SPACES, UNREADABLE, TitleRules
from pregel.ingest.mediawiki.scanning import put_utf8
from pregel.ingest.mediawiki.site import Site, is_url, normal_prefix

Mask = NDArray[np.bool_]

# The states of a target. The kernel leaves it as a finished title, as one with a prefix still to look up, or
# as one that needs `TitleRules`. A prefix may then show it to be on another wiki, or in another namespace.
_PLAIN, _PREFIXED, _UNSURE, _ELSEWHERE, _NO_ARTICLE = range(5)

_TABLED = 0x10000  # The tables cover the code points below this.
_SPECIAL = 255  # This stands in for the combining class of a character that the kernel cannot handle.
# A target of these bytes alone is a title already, but for its first letter and any needless spaces.
_IS_ORDINARY = np.array([chr(byte).isalnum() or chr(byte) in " ()',-" for byte in range(128)] + [False] * 128)


def titles_of(targets: pa.Array, site: Site) -> tuple[pa.Array, Mask]:
    """Each target's title, empty if no article can have it, and whether it is eligible to be a red link."""
    raw, raw_offsets = buffers_of(targets)
    out = allocate(int(raw_offsets[-1] - raw_offsets[0]) + 2 * len(targets), np.uint8)
    ends = allocate(len(targets) + 1, np.int64)
    states = np.empty(len(targets), np.uint8)
    _normalize(raw, raw_offsets, _classes(), _capitals(site.rules), out, ends, states)

    prefixed = states == _PREFIXED
    states[prefixed] = by_prefix(targets.filter(prefixed), functools.partial(_prefix_state, site))
    eligible, redone = states == _PLAIN, (states == _UNSURE) | (states == _NO_ARTICLE)
    unsure = states == _UNSURE
    results = [title_of(target, site) for target in targets.filter(unsure).to_pylist()]
    eligible[unsure] = [is_eligible for _, is_eligible in results]
    replacements = np.full(np.count_nonzero(redone), "", object)
    replacements[unsure[redone]] = [title for title, _ in results]
    titles = strings(out, ends)
    if len(replacements):
        rows = np.arange(len(titles))
        rows[redone] = len(titles) + np.arange(len(replacements))
        titles = pa.concat_arrays([titles, pa.array(replacements, titles.type)]).take(rows)
    return titles, eligible


def title_of(target: str, site: Site) -> tuple[str, bool]:
    """`titles_of`, for one target."""
    name = None if is_url(target) else site.rules.name(target)
    if not name or site.in_namespace(name):
        return "", False
    return site.rules.capital(name[0]) + name[1:], not site.seems_elsewhere(name)


def by_prefix(titles: pa.Array, classify: Callable[[str], int]) -> Ints:
    """Calls `classify` once per distinct prefix, such as "File:" or "". Each title gets its result."""
    found = np.full(len(titles), classify(""), np.int64)
    has_colon = np.asarray(pc.match_substring(titles, ":"))
    prefixes = pc.extract_regex(titles.filter(has_colon), "^(?P<prefix>[^:]*:)").field(0).dictionary_encode()
    states = np.array([classify(prefix) for prefix in prefixes.dictionary.to_pylist()], np.int64)
    found[has_colon] = states[prefixes.indices.to_numpy()]
    return found


def _prefix_state(site: Site, prefix: str) -> int:
    if normal_prefix(prefix[:-1]) in ("", *site.rules.own_prefixes) or is_url(prefix + "//"):
        return _UNSURE
    return (
        _NO_ARTICLE if site.in_namespace(prefix) else _ELSEWHERE if site.seems_elsewhere(prefix) else _PLAIN
    )


@functools.cache
def _classes() -> Bytes:
    """Each code point's combining class, or _SPECIAL where decoding, NFC or tidying may apply."""
    characters = "".join(map(chr, range(_TABLED)))
    classes = np.fromiter(map(unicodedata.combining, characters), np.uint8)
    for character in filter(unicodedata.decomposition, characters):
        parts = unicodedata.decomposition(character).split()
        if not unicodedata.is_normalized("NFC", character):
            classes[ord(character)] = _SPECIAL
        elif len(parts) == 2 and not parts[0].startswith("<"):
            classes[int(parts[1], 16)] = _SPECIAL  # It may compose with the character before it.
    classes[0x1160:0x1200] = _SPECIAL  # Hangul vowels and finals compose too, but by a formula.
    changed = [
        *DIRECTION_MARKS.findall(characters),
        *SPACES.findall(characters),
        *UNREADABLE.findall(characters),
    ]
    classes[[ord(character) for character in "".join(changed) + "%<>[]{}|\t\n"]] = _SPECIAL
    classes[[ord(" "), ord("_")]] = 0
    return classes


@functools.cache
def _capitals(rules: TitleRules) -> NDArray[np.int32]:
    """Each code point's form at the start of a title, or 0 where that is several letters."""
    capitals = np.arange(_TABLED, dtype=np.int32)
    for letter in map(chr, range(_TABLED)):
        if letter.title() != letter:
            capital = rules.capital(letter)
            capitals[ord(letter)] = ord(capital) if len(capital) == 1 else 0
    return capitals


@inlined
def _is_tidy(raw: Bytes, start: int, end: int) -> bool:
    """Whether the target has only ordinary bytes, and spaces only singly between those."""
    is_tidy, after_space = True, True
    for at in range(start, end):
        is_space = raw[unsigned(at)] == ord(" ")
        is_tidy &= _IS_ORDINARY[raw[unsigned(at)]] & (not is_space & after_space)
        after_space = is_space
    return is_tidy and not after_space


@kernel
def _normalize(
    raw: Bytes,
    raw_offsets: Ints,
    classes: Bytes,
    capitals: NDArray[np.int32],
    out: Bytes,
    ends: Ints,
    states: Bytes,
) -> None:
    """Collapses spaces, drops the #fragment and capitalises each target. `raw` must be valid UTF-8."""
    ends[0] = 0
    for row in range(len(states)):
        at, end = raw_offsets[row], raw_offsets[row + 1]
        first = written = ends[row]
        state = _PLAIN if end - at <= MAX_TITLE_BYTES - 2 else _UNSURE  # a capital may be longer
        if state == _PLAIN and _is_tidy(raw, at, end) and capitals[raw[at]]:
            ends[row + 1] = copy(raw, at + 1, end, out, put_utf8(capitals[raw[at]], out, first))
            states[row] = state
            continue
        in_fragment = spaced = False
        previous = previous_class = 0
        while at < end and state != _UNSURE:
            point = int(raw[at])
            width = 1 if point < 0x80 else 2 if point < 0xE0 else 3
            if point >= 0xF0:
                state = _UNSURE
                break
            if width > 1:
                point &= 0xFF >> (width + 1)
                for index in range(1, width):
                    point = point << 6 | int(raw[at + index]) & 0x3F
            own_class = int(classes[point])
            may_be_entity = point == ord("&") and find(raw, ord(";"), at, end) < end
            if own_class == _SPECIAL or 0 < own_class < previous_class or may_be_entity:
                state = _UNSURE
            elif point == ord("#") or in_fragment:
                in_fragment = True
            elif point == ord(" ") or point == ord("_"):
                spaced = True
            elif written == first:
                capital = int(capitals[point])
                if capital == 0 or point == ord(".") or point == ord("/") or point == ord(":"):
                    state = _UNSURE
                written, spaced = put_utf8(capital, out, written), False
            elif (point == ord(".") and previous == ord("/")) or point == previous == ord("~"):
                state = _UNSURE
            else:
                if point == ord(":"):
                    state = _PREFIXED
                if spaced:
                    out[written] = ord(" ")
                    written, spaced = written + 1, False
                for index in range(width):
                    out[written + index] = raw[at + index]
                written += width
            previous, previous_class = point, own_class
            at += width
        ends[row + 1] = written
        states[row] = state if written > first else _UNSURE
