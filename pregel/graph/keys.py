"""The keys of a graph's vertices, in order: a vertex's id is the rank of its key."""

import bisect
import contextlib
import difflib
import functools
import json
import numbers
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from pregel.errors import UnknownVertex
from pregel.graph.titles import TitleRules
from pregel.storage import Checksums, Sealed

KEYS = "keys.arrow"  # one batch: `key`, int64 or large_string, rising
REDIRECTS = "redirects.arrow"  # on a wiki, one batch: `title`, rising, and the `id` that it leads to
WIKI = "wiki.json"  # on a wiki

_MAX_CANDIDATES = 400  # keys compared with a missing one, from each place where it might have been


@dataclass(frozen=True)
class Wiki:
    """What a graph remembers of the wiki that it came from."""

    rules: TitleRules
    base_url: str | None

    def to_json(self) -> str:
        rules = {
            "first_letter": self.rules.first_letter,
            "language": self.rules.language,
            "own_prefixes": self.rules.own_prefixes,
        }
        return json.dumps({"rules": rules, "base_url": self.base_url})

    @classmethod
    def from_json(cls, text: bytes) -> "Wiki":
        stored = json.loads(text)
        rules = stored["rules"]
        prefixes = tuple(rules["own_prefixes"])
        return cls(TitleRules(rules["first_letter"], rules["language"], prefixes), stored["base_url"])


class Keys:
    def __init__(self, sealed: Sealed) -> None:
        self._sealed = sealed
        self.array: pa.Array = self._read(KEYS)["key"]
        self._wiki = Wiki.from_json(sealed.file(WIKI).read_bytes()) if WIKI in sealed else None
        self.base_url = self._wiki.base_url if self._wiki else None

    def __len__(self) -> int:
        return len(self.array)

    def key(self, id: int) -> int | str:
        key: int | str = self.array[id].as_py()
        return key

    def take(self, ids: Any) -> pa.Array:
        """The keys of a numpy or Arrow array of ids. Null stays null."""
        return self.array.take(ids)

    def find(self, key: object) -> int:
        """The id of a key as a user gives it: on a wiki, also as a link's target or a redirect's title."""
        text = str(key)
        if pa.types.is_integer(self.array.type):
            whole = isinstance(key, numbers.Real) and not isinstance(key, bool) and key % 1 == 0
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

    def link_into(self, folder: Path) -> Checksums:
        """Links the key files into a folder that may outlive the graph. Returns checksums to seal it with."""
        names = [name for name in (KEYS, REDIRECTS, WIKI) if name in self._sealed]
        for name in names:
            (folder / name).unlink(missing_ok=True)
            try:
                os.link(self._sealed.file(name), folder / name)
            except OSError:  # a file system without hard links, or a file with too many
                shutil.copyfile(self._sealed.folder / name, folder / name)
        return {name: self._sealed.checksums[name] for name in names}

    @functools.cached_property
    def _redirects(self) -> pa.RecordBatch:
        return self._read(REDIRECTS)

    def _read(self, name: str) -> pa.RecordBatch:
        with pa.memory_map(str(self._sealed.file(name))) as file:
            return pa.ipc.open_file(file).get_batch(0)

    def _suggestions(self, text: str) -> list[str]:
        """Suggests keys for a misspelt one, without comparing it with every key.

        A typo late in the key leaves it close to the right key in sorted order. A typo early in the key
        leaves its ending intact. So the candidates are its neighbours in order, and keys with that ending.
        """
        import pyarrow.compute as pc

        text = text[:300]
        candidates: set[str] = set()
        for spelling in {text, text.lower(), text.capitalize(), text.title(), text.upper()}:
            start = max(0, _rank(self.array, spelling) - _MAX_CANDIDATES // 2)
            candidates.update(self.array.slice(start, _MAX_CANDIDATES).to_pylist())
        with contextlib.suppress(UnicodeEncodeError):
            same_ending = self.array.filter(pc.ends_with(self.array, text[min(3, len(text) // 2) :]))
            candidates.update(same_ending.slice(0, _MAX_CANDIDATES).to_pylist())
        folded = {candidate[:300].casefold(): candidate for candidate in sorted(candidates)}
        return [folded[match] for match in difflib.get_close_matches(text.casefold(), folded, cutoff=0.7)]


def _rank(array: pa.Array, key: int | str) -> int:
    return bisect.bisect_left(array, key, key=lambda scalar: scalar.as_py())


def _position(array: pa.Array, key: int | str) -> int | None:
    rank = _rank(array, key)
    return rank if rank < len(array) and array[rank].as_py() == key else None
