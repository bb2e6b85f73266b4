"""The keys of a graph's vertices, in order: a vertex's id is the rank of its key."""

import bisect
import contextlib
import decimal
import difflib
import functools
import json
import numbers
import re
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import quote, unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pregel import storage
from pregel.errors import UnknownVertex
from pregel.graph import key_types
from pregel.graph.key_encoding import decode, encode, take_decoded
from pregel.graph.key_spelling import SEPARATOR, converted, shown, spell
from pregel.graph.searching import positions
from pregel.graph.wiki import Wiki
from pregel.mapreduce.shuffle import read_bucket, write_buckets
from pregel.storage import Checksums, Location, Sealed

KEYS = "keys.arrow"  # one batch: `key`, rising; int64 or large_string, or wide keys as they are encoded
KEY_TYPE = "key-type.json"  # if the keys are wide
REDIRECTS = "redirects.arrow"  # on a wiki, one batch: `title`, rising, and the `id` that it leads to
WIKI = "wiki.json"  # on a wiki

_MAX_CANDIDATES = 400  # keys compared with a missing one, from each place where it might have been
_MAX_NAMED = 10  # missing keys in one error


class KeyedFolder(Sealed):
    """A sealed folder that has keys: a graph or a result."""

    def batch(self, name: str) -> pa.RecordBatch:
        """The only batch of an Arrow file."""
        return read_bucket(self.file(name))

    def link_keys(self, folder: Location) -> Checksums:
        """Gives another folder these keys, and returns the checksums of their files for its manifest."""
        return self.link_into(folder, filter(self.__contains__, (KEYS, KEY_TYPE, REDIRECTS, WIKI)))

    def write_keys(self, folder: Location, batches: Mapping[str, pa.RecordBatch]) -> Checksums:
        """Like `link_keys`, for the keys that `Keys.changed` returned."""
        for name, batch in batches.items():
            write_buckets(folder / name, [batch])
        written = storage.sync(*(folder / name for name in batches))
        return written | self.link_into(folder, filter(self.__contains__, (KEY_TYPE, WIKI)))


class Keys:
    def __init__(self, sealed: KeyedFolder) -> None:
        self._sealed = sealed
        self.stored: pa.Array = sealed.batch(KEYS)["key"]
        self.is_wide = KEY_TYPE in sealed
        self.type = _read_type(sealed.file(KEY_TYPE)) if self.is_wide else self.stored.type
        self._wiki = Wiki.from_json(sealed.file(WIKI).read_bytes()) if WIKI in sealed else None
        self.base_url = self._wiki.base_url if self._wiki else None

    def __len__(self) -> int:
        return len(self.stored)

    @functools.cached_property
    def array(self) -> pa.Array:
        """All the keys, in their own type."""
        return decode(self.stored, self.type)

    def key(self, id: int) -> int | str:
        """A vertex's key for JSON or a message. Bytes, UUIDs and tuples become text."""
        key: int | str = (shown(self.take([id]))[0] if self.is_wide else self.stored[id]).as_py()
        return key

    def take(self, ids: Any) -> pa.Array:
        """The keys of a numpy or Arrow array of ids. Null stays null."""
        return take_decoded(self.stored, ids, self.type)

    def find(self, key: object) -> int:
        """The id of a key as a user gives it: on a wiki, also as a link's target or a redirect's title."""
        if self.is_wide:
            stored = encode(converted(self.as_array([key]), self.type))[0]
            if stored.is_valid and (found := _position(self.stored, stored.as_py())) is not None:
                return found
            raise UnknownVertex(
                f"no vertex has the key {key!r}; this graph's keys are {key_types.plural(self.type)}, "
                f"such as {self.key(0)!r:.80}"
            )
        text = spell(key)
        if pa.types.is_integer(self.type):
            whole = _is_whole(key)
            if whole or re.fullmatch(r"\s*[-+]?[0-9]{1,20}\s*", text):
                found = _position(self.array, int(key if whole else text))  # type: ignore[call-overload]
                if found is not None:
                    return found
            raise UnknownVertex(f"no vertex has the key {key!r}; this graph's keys are integers")

        title = (self._wiki and self._wiki.rules.title(text)) or text
        for spelling in (text, title):
            if (found := _position(self.array, spelling)) is not None:
                return found
            if self._wiki and (found := _position(self._redirects["title"], spelling)) is not None:
                return int(self._redirects["id"][found].as_py())
        near = ", ".join(map(repr, self._suggestions(title)))
        raise UnknownVertex(f"no vertex has the key {key!r}" + (f"; did you mean {near}?" if near else ""))

    def find_each(self, keys: Sequence[object]) -> list[int]:
        """Like `find` for each key. The error names all those that are missing."""
        ids, errors = list[int](), list[str]()
        for key in keys:
            if len(errors) == _MAX_NAMED:
                rest = self.find_all(self.as_array(keys[len(ids) + len(errors) :]))
                errors += [f"and {count:,} more are missing"] if (count := np.count_nonzero(rest < 0)) else []
                break
            try:
                ids.append(self.find(key))
            except UnknownVertex as error:
                errors.append(str(error))
        if errors:
            raise UnknownVertex(". ".join(errors).replace("?.", "?"))
        return ids

    def is_one_key(self, value: object) -> bool:
        """Whether a collection is the parts of one tuple, where it might also be several keys."""
        if not key_types.is_tuple(self.type) or not isinstance(value, tuple | list | Mapping):
            return False
        items = list(value.values() if isinstance(value, Mapping) else value)
        if not items or any(isinstance(item, tuple | list | Mapping) for item in items):
            return False
        if not all(isinstance(item, str) and SEPARATOR in item for item in items):
            return True
        with contextlib.suppress(UnknownVertex):
            return self.find(value) >= 0
        return False

    def as_array(self, keys: Sequence[object]) -> pa.Array:
        """Keys as users give them, in the form that `find_all` takes."""
        if pa.types.is_integer(self.type) and set(map(type, keys)) != {int}:
            keys = [int(key) if _is_whole(key) else key for key in keys]  # type: ignore[call-overload]
        if set(map(type, keys)) == {int}:
            with contextlib.suppress(OverflowError):
                return pa.array(keys, pa.int64())
        if key_types.is_tuple(self.type):
            keys = [_in_order(key, self.type.names) for key in keys]
        return pa.array([spell(key).encode(errors="replace") for key in keys], pa.large_string())

    def find_all(self, keys: pa.Array) -> NDArray[np.int64]:
        """Like `find`, for many keys of any one type. One that no vertex has gets the id -1."""
        keys = encode(converted(keys, self.type))
        ids = self._find_exact(keys)
        if self._wiki and len(missing := np.flatnonzero(ids < 0)):
            ids[missing] = self._find_exact(self._as_titles(keys.take(missing)))
        return ids

    def canonical(self, keys: pa.Array) -> pa.Array:
        """Keys as this graph spells them, or would if it had them. Only on a wiki does that change any."""
        if not self._wiki:
            return keys
        keys = keys.cast(self.array.type)
        ids = self.find_all(keys)
        known = self.take(np.maximum(ids, 0))
        return pc.replace_with_mask(known, pa.array(ids < 0), self._as_titles(keys.filter(ids < 0)))

    def changed(self, keys: pa.Array, new_ids: NDArray[Any]) -> dict[str, pa.RecordBatch]:
        """By file, the keys of a graph made from this one, and the redirects to the vertices that it kept.

        `keys` are encoded, as `stored` is. `new_ids` has the new id of each of this graph's keys, or -1.
        """
        batches = {KEYS: pa.record_batch({"key": keys})}
        if self._wiki:
            ids = new_ids[self._redirects["id"].to_numpy()]
            titles = self._redirects["title"].filter(ids >= 0)
            batches[REDIRECTS] = pa.record_batch({"title": titles, "id": ids[ids >= 0].astype(np.uint32)})
        return batches

    def _find_exact(self, keys: pa.Array) -> NDArray[np.int64]:
        ids = positions(keys, self.stored)
        if self._wiki:
            missing = np.flatnonzero(ids < 0)
            rows = positions(keys.take(missing), self._redirects["title"])
            ids[missing[rows >= 0]] = self._redirects["id"].to_numpy()[rows[rows >= 0]]
        return ids

    def _as_titles(self, keys: pa.Array) -> pa.Array:
        assert self._wiki
        return pa.array([self._wiki.rules.title(key) or key for key in keys.to_pylist()], keys.type)

    @functools.cached_property
    def _redirects(self) -> pa.RecordBatch:
        return self._sealed.batch(REDIRECTS)

    def _suggestions(self, text: str) -> list[str]:
        """Suggests keys for a misspelt one, without comparing it with every key.

        A typo late in the key leaves it close to the right key in sorted order. A typo early in the key
        leaves its ending intact. So the candidates are its neighbours in order, and keys with that ending.
        """
        # Keys are compared without their percent-encoding, which either of them may have.
        plain = unquote(text[:300].encode(errors="replace"))
        spellings = {plain, plain.lower(), plain.capitalize(), plain.title(), plain.upper()}
        spellings |= {quote(spelling.replace(" ", "_")) for spelling in spellings}
        candidates: set[str] = set()
        for spelling in spellings:
            start = max(0, rank_among(self.array, spelling) - _MAX_CANDIDATES // 2)
            candidates.update(self.array.slice(start, _MAX_CANDIDATES).to_pylist())
        same_ending = self.array.filter(pc.ends_with(self.array, plain[min(3, len(plain) // 2) :]))
        candidates.update(same_ending.slice(0, _MAX_CANDIDATES).to_pylist())
        folded = {_folded(unquote(candidate[:300])): candidate for candidate in sorted(candidates)}
        return [folded[match] for match in difflib.get_close_matches(_folded(plain), folded, cutoff=0.7)]


def write_key_type(folder: Location, kind: pa.DataType) -> Checksums:
    with storage.writing(folder / KEY_TYPE) as file:
        file.write(json.dumps(key_types.description(kind)).encode())
    return storage.sync(folder / KEY_TYPE)


def unsealed_keys(folder: Location, ids: Any = None) -> pa.Array:
    """The keys of a graph that is being written, in their own type: those of some ids, or else all."""
    stored = read_bucket(folder / KEYS)["key"]
    kind = _read_type(folder / KEY_TYPE) if (folder / KEY_TYPE).exists() else stored.type
    return decode(stored if ids is None else stored.take(ids), kind)


def _read_type(file: Location) -> pa.DataType:
    return key_types.described(json.loads(file.read_bytes()))


def _in_order(key: object, names: Sequence[str]) -> object:
    return [key[name] for name in names] if isinstance(key, Mapping) and key.keys() == {*names} else key


def _is_whole(key: object) -> bool:
    if isinstance(key, decimal.Decimal):
        return key.is_finite() and key == key.to_integral_value()
    return isinstance(key, numbers.Real) and not isinstance(key, bool) and key % 1 == 0


def _folded(text: str) -> str:
    return text.casefold().replace("_", " ")


def key_order(keys: pa.Array) -> NDArray[np.int64]:
    """The positions that sort the keys. Arrow sorts UTF-8 by byte, which is by code point."""
    if pa.types.is_integer(keys.type):
        return np.argsort(keys.to_numpy())
    return np.asarray(pc.sort_indices(keys)).view(np.int64)


def rank_among(keys: pa.Array, key: Any) -> int:
    """How many of the sorted keys come before this one."""
    return bisect.bisect_left(keys, key, key=lambda scalar: scalar.as_py())


def _position(array: pa.Array, key: int | str | bytes) -> int | None:
    rank = rank_among(array, key)
    return rank if rank < len(array) and array[rank].as_py() == key else None
