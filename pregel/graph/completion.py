"""Finds the keys that have some text in them, whatever their case and accents."""

import threading

import pyarrow as pa
import pyarrow.compute as pc

from pregel.graph.key_spelling import shown, spelled
from pregel.graph.keys import KEYS, KeyedFolder, Keys

_CACHED_GRAPHS = 2
# Unicode has no accent to take off these letters.
_PLAIN = {"ß": "ss", "ł": "l", "ø": "o", "đ": "d", "æ": "ae", "œ": "oe", "ı": "i", "ς": "σ"}

_folded_keys: dict[tuple[str, str], pa.Array] = {}  # by checksum and type; the most recently used comes last
_folding = threading.Lock()


def complete(sealed: KeyedFolder, text: str, limit: int) -> pa.Array:
    """Keys that begin with the text come first, and among those the shortest. Wide keys become text."""
    keys = Keys(sealed)
    identity = sealed.checksums[KEYS], str(keys.type)
    with _folding:  # This runs at every keystroke, so the folded keys are cached.
        folded = _folded_keys.pop(identity, None)
        _folded_keys[identity] = folded = _fold(keys.array) if folded is None else folded
        for old in list(_folded_keys)[:-_CACHED_GRAPHS]:
            del _folded_keys[old]
    wanted = _fold(pa.array([text.strip()]))[0].as_py()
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


def _fold(keys: pa.Array) -> pa.Array:
    """The keys as text in lower case, without accents or underscores."""
    text = pc.replace_substring(pc.utf8_lower(spelled(keys)), "_", " ")
    accented = pc.invert(pc.string_is_ascii(text))
    plain = pc.replace_substring_regex(pc.utf8_normalize(text.filter(accented), "NFKD"), r"\p{Mn}", "")
    for letter, spelling in _PLAIN.items():
        plain = pc.replace_substring(plain, letter, spelling)
    return pc.replace_with_mask(text, accented, plain)
