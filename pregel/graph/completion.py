"""Finds the keys that have some text in them, whatever their case, accents and percent-encoding."""

import threading
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

from pregel.errors import UnknownVertex
from pregel.graph.key_spelling import shown, spelled
from pregel.graph.keys import KEYS, KeyedFolder, Keys

_CACHED_GRAPHS = 2
_MAX_NAMED = 5  # keys in one error
_PERCENT_ENCODED = "^[^%]*(%[0-9A-Fa-f]{2}[^%]*)+$"  # Any other percent sign means itself, as in "100%".
# Unicode has no accent to take off these letters.
_PLAIN = {"ß": "ss", "ł": "l", "ø": "o", "đ": "d", "æ": "ae", "œ": "oe", "ı": "i", "ς": "σ"}

_folded_keys: dict[tuple[str, str], pa.Array] = {}  # by checksum and type; the most recently used comes last
_folding = threading.Lock()


def complete(sealed: KeyedFolder, text: str, limit: int) -> pa.Array:
    """Keys that begin with the text come first, and among those the shortest. Wide keys become text."""
    keys = Keys(sealed)
    folded, wanted = _folded(sealed, keys), _fold(pa.array([text.strip()]))[0].as_py()
    matches = pc.starts_with(folded, wanted)
    if matches.true_count < limit:
        matches = pc.match_substring(folded, wanted)
    ids = pc.indices_nonzero(matches)
    if not len(ids):
        return shown(keys.take(ids))
    found = folded.take(ids)
    ranks = pa.table(
        {"late": pc.invert(pc.starts_with(found, wanted)), "size": pc.binary_length(found), "id": ids}
    )
    best = pc.select_k_unstable(ranks, limit, [(name, "ascending") for name in ranks.column_names])
    return shown(keys.take(ids.take(best)))


def resolve(sealed: KeyedFolder, text: str) -> int | str:
    """The key that someone means: this very one, or else the only one that reads like it."""
    keys = Keys(sealed)
    try:
        return keys.key(keys.find(text))
    except UnknownVertex:
        if keys.is_wide or pa.types.is_integer(keys.type):
            raise
        wanted = "".join(_fold(pa.array([text]))[0].as_py().split())
        ids = pc.indices_nonzero(pc.equal(pc.replace_substring(_folded(sealed, keys), " ", ""), wanted))
        if not wanted or not len(ids):
            raise
    alike: list[str] = keys.take(ids).to_pylist()
    meant = [key for key in alike if _decoded(key) == text] or alike
    if len(meant) > 1:
        named = ", ".join(map(repr, meant[:_MAX_NAMED]))
        raise UnknownVertex(f"several vertices have a key like {text!r}; did you mean {named}?")
    return meant[0]


def _folded(sealed: KeyedFolder, keys: Keys) -> pa.Array:
    """This is needed at every keystroke, so the folded keys are cached."""
    identity = sealed.checksums[KEYS], str(keys.type)
    with _folding:
        folded = _folded_keys.pop(identity, None)
        _folded_keys[identity] = folded = _fold(keys.array) if folded is None else folded
        for old in list(_folded_keys)[:-_CACHED_GRAPHS]:
            del _folded_keys[old]
    return folded


def _decoded(key: str) -> str:
    try:
        return unquote(key, errors="strict")
    except UnicodeDecodeError:
        return key


def _fold(keys: pa.Array) -> pa.Array:
    """The keys as text in lower case, without percent-encoding, accents or underscores."""
    text = spelled(keys)
    encoded = pc.match_substring_regex(text, _PERCENT_ENCODED)
    decoded = pa.array(map(_decoded, text.filter(encoded).to_pylist()), text.type)
    text = pc.replace_substring(pc.utf8_lower(pc.replace_with_mask(text, encoded, decoded)), "_", " ")
    accented = pc.invert(pc.string_is_ascii(text))
    plain = pc.replace_substring_regex(pc.utf8_normalize(text.filter(accented), "NFKD"), r"\p{Mn}", "")
    for letter, spelling in _PLAIN.items():
        plain = pc.replace_substring(plain, letter, spelling)
    return pc.replace_with_mask(text, accented, plain)
