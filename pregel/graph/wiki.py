"""How MediaWiki turns the target of a link into the title of a page, and what a graph keeps of its wiki."""

import json
import re
import unicodedata
from dataclasses import asdict, dataclass
from html.entities import html5
from urllib.parse import unquote

MAX_TITLE_BYTES = 255

DIRECTION_MARKS = re.compile("[\u200e\u200f\u202a-\u202e]")
SPACES = re.compile("[ _\u00a0\u1680\u180e\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]+")
UNREADABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffd-\uffff]")

_ENTITY = re.compile(r"&(?:([A-Za-z0-9]+;)|#([0-9]+);|#[xX]([0-9A-Fa-f]+);)")
_ILLEGAL = re.compile(
    r"[<>\[\]{}|\t\n]|^:|%[0-9A-Fa-f]{2}|&[A-Za-z0-9\x80-\U0010ffff]+;|~~~|(?:^|/)\.\.?(?:/|$)"
)
_DOTTED_I = ("az", "kaa", "kk", "tr")


@dataclass(frozen=True)
class TitleRules:
    """What differs from wiki to wiki."""

    first_letter: bool = True  # false where titles are case-sensitive throughout
    language: str = "en"
    own_prefixes: tuple[str, ...] = ()  # interwiki prefixes that lead back to this wiki

    def title(self, target: str) -> str | None:
        """The title that a link names, with any foreign prefix left on it. None if it is not a title."""
        name = self.name(target)
        return name and self.capital(name[0]) + name[1:]

    def name(self, target: str) -> str | None:
        """The title, but with its first letter as it was written."""
        text = unicodedata.normalize("NFC", _ENTITY.sub(_character, unquote(target)))
        if UNREADABLE.search(text):
            return None
        text = SPACES.sub(" ", DIRECTION_MARKS.sub("", text)).strip(" ").removeprefix(":")
        parts = text.partition("#")[0].split(":")
        skipped = 0
        while skipped < len(parts) - 1 and parts[skipped].strip(" ").lower() in self.own_prefixes:
            skipped += 1
        text = ":".join(parts[skipped:]).strip(" ")
        if not text or len(text.encode()) > MAX_TITLE_BYTES or _ILLEGAL.search(text):
            return None
        return text

    def capital(self, letter: str) -> str:
        if not self.first_letter or letter == "ß":
            return letter
        if letter == "i" and self.language in _DOTTED_I:
            return "İ"
        return letter.title()


@dataclass(frozen=True)
class Wiki:
    """What a graph remembers of the wiki that it came from."""

    rules: TitleRules
    base_url: str | None

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: bytes) -> "Wiki":
        stored = json.loads(text)
        rules = stored["rules"]
        prefixes = tuple(rules["own_prefixes"])
        return cls(TitleRules(rules["first_letter"], rules["language"], prefixes), stored["base_url"])


def _character(entity: re.Match[str]) -> str:
    name, decimal, hexadecimal = entity.groups()
    if name:
        return html5.get(name, entity[0])
    digits = (decimal or hexadecimal).lstrip("0")[:8]  # Eight digits already exceed every code point.
    code = int(digits or "0", 10 if decimal else 16)
    return chr(code) if code <= 0x10FFFF else "\ufffd"
