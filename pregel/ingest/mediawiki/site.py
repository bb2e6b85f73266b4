"""What a dump's header, and the word lists in words.json, say about its wiki."""

import codecs
import functools
import json
import re
from dataclasses import dataclass
from importlib import resources
from typing import Any
from urllib.parse import parse_qs, urlsplit
from xml.etree import ElementTree

from pregel.errors import BadInput
from pregel.graph.wiki import SPACES, TitleRules
from pregel.mapreduce.input_files import InputFile
from pregel.schema.mentions import option

_HEADER_BYTES = 1 << 17
_WIKIMEDIA = re.compile(
    r"([a-z-]+)\.(wik(?:ipedia|tionary|ibooks|inews|iquote|isource|iversity|ivoyage))\.org"
)


@dataclass(frozen=True)
class Site:
    database: str = ""
    base: str = ""  # the address of the main page
    language: str = ""
    first_letter: bool = True
    namespaces: frozenset[str] = frozenset()  # normalised by `normal_prefix`
    category: str = "category"  # the wiki's own name for that namespace, normalised likewise

    @property
    def host(self) -> str:
        return match[1].lower() if (match := re.match(r"(?:\w+:)?//([^/?#]+)", self.base)) else ""

    @property
    def name(self) -> str:
        return self.database or self.host

    @property
    def base_url(self) -> str | None:
        """What comes before a title in an article's address."""
        if not re.match(r"https?://[\w.:-]+/", self.base):
            return None
        address = urlsplit(self.base)
        if "title" in parse_qs(address.query):
            path = address.path + "?title="
        else:
            path = "/wiki/" if address.path.startswith("/wiki/") else address.path.rpartition("/")[0] + "/"
        return f"{address.scheme}://{address.netloc}{path}"

    def contradicts(self, other: "Site") -> bool:
        facts = ((self.database, other.database), (self.host, other.host), (self.language, other.language))
        return any(ours and theirs and ours != theirs for ours, theirs in facts)

    @functools.cached_property
    def rules(self) -> TitleRules:
        wikimedia = _WIKIMEDIA.fullmatch(self.host)
        prefixes = self._listed.get("own_prefixes", [wikimedia[1]] if wikimedia else [])
        return TitleRules(self.first_letter, self.language, tuple(prefixes))

    def in_namespace(self, title: str) -> bool:
        """Whether the title's prefix is a namespace that the dump lists. No article can have such a title."""
        prefix, colon, _ = title.partition(":")
        return bool(colon) and normal_prefix(prefix) in (self.namespaces or _words()["namespaces"])

    def seems_elsewhere(self, title: str) -> bool:
        """Whether the title's prefix is a namespace or another wiki, by the dump's list or by words.json.

        The latter is today's list. When the dump was made, an article may have had such a title.
        """
        prefix, colon, _ = title.partition(":")
        return self.in_namespace(title) or (bool(colon) and normal_prefix(prefix) in self._foreign_prefixes)

    def is_category(self, prefix: str) -> bool:
        """Whether a link with this prefix, its colon included, puts its page in a category."""
        aliases = self._of_language.get("category_aliases", [])
        return prefix.endswith(":") and normal_prefix(prefix[:-1]) in ("category", self.category, *aliases)

    def redirect_target(self, text: str, marked: bool) -> str | None:
        """The link that a redirect's text opens with. If the dump `marked` the page, any word will do."""
        match = (_redirect_pattern(r"[#＃][^\s:\[]++") if marked else self._redirect).match(text)
        return match[1].partition("|")[0] if match else None

    @functools.cached_property
    def _redirect(self) -> re.Pattern[str]:
        words = ["#REDIRECT", *self._of_language.get("redirect_words", [])]
        return _redirect_pattern("|".join(map(re.escape, words)))

    @functools.cached_property
    def _foreign_prefixes(self) -> frozenset[str]:
        listed = _words()["namespaces"], _words()["interwiki"], self._of_language.get("prefixes", ["s"])
        return frozenset().union(*listed)

    @property
    def _listed(self) -> dict[str, list[str]]:
        database = self.database
        if wikimedia := _WIKIMEDIA.fullmatch(self.host):
            database = wikimedia[1] + wikimedia[2].replace("wikipedia", "wiki")
        listed: dict[str, list[str]] = _words()["wikis"].get(database, {})
        return listed

    @property
    def _of_language(self) -> dict[str, list[str]]:
        return self._listed or _words()["wikis"].get(f"{self.language}wiki", {})


def normal_prefix(prefix: str) -> str:
    return SPACES.sub(" ", prefix).strip(" ").lower()


def is_url(target: str) -> bool:
    return target.lstrip(" ").lower().startswith(tuple(_words()["protocols"]))


def site_of_database(database: str) -> Site:
    """What the name of one of Wikimedia's databases says of its wiki. SQL dumps say no more."""
    found = re.fullmatch(r"([a-z]{2,3}(?:_[a-z_]+)?|simple)(wiki|wik[a-z]+)", database)
    if not found:
        return Site(database)
    language, project = found[1].replace("_", "-"), "wikipedia" if found[2] == "wiki" else found[2]
    host = f"{language}.{project}.org"
    is_sensitive = project == "wiktionary" or database in ("jbowiki", "tokwiki")
    return Site(
        database, f"https://{host}/wiki/" * bool(_WIKIMEDIA.fullmatch(host)), language, not is_sensitive
    )


def read_site(file: InputFile) -> Site:
    """Refuses a file that does not open as a dump does."""
    head = file.head(_HEADER_BYTES)
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, b"<\0", b"\0<")):
        raise BadInput(
            f"{file.path} is in the encoding UTF-16, and dumps are UTF-8: use {option('encoding', 'utf-16')}"
        )
    root = re.match(rb"(?s)(?:\xef\xbb\xbf)?(?:\s|<\?.*?\?>|<!--.*?-->)*+(<mediawiki(?:\s[^>]*)?>)", head)
    if not root:
        if re.search(rb"(?i)<!doctype html|<html", head[:1024]):
            raise BadInput(
                f"{file.path} is an HTML page, not a dump: the download failed, so check its address"
            )
        raise BadInput(f"{file.path} is not a MediaWiki XML dump: it does not open with <mediawiki>")
    language = re.search(rb"""xml:lang\s*=\s*["']([\w-]+)""", root[1])
    spoken = language[1].decode() if language else ""

    start, end = head.find(b"<siteinfo"), head.find(b"</siteinfo>")
    if start < 0:
        return Site(language=spoken)
    try:
        info = ElementTree.fromstring(root[1] + head[start:end] + b"</siteinfo></mediawiki>")[0]
    except (ElementTree.ParseError, IndexError) as error:
        problem = "is cut short" if end < 0 else "is not well-formed XML in UTF-8"
        raise BadInput(f"{file.path} is damaged: its <siteinfo> {problem}") from error
    namespaces = info.findall("{*}namespaces/{*}namespace")
    case = next((space.get("case") for space in namespaces if space.get("key") == "0"), None)
    return Site(
        database=info.findtext("{*}dbname", "").strip(),
        base=info.findtext("{*}base", "").strip(),
        language=spoken,
        first_letter=(case or info.findtext("{*}case", "").strip()) != "case-sensitive",
        namespaces=frozenset(
            normal_prefix(space.text or "") for space in namespaces if space.get("key") != "0"
        )
        - {""},
        category=next(
            (normal_prefix(space.text or "") for space in namespaces if space.get("key") == "14"), "category"
        ),
    )


def _redirect_pattern(word: str) -> re.Pattern[str]:
    space = r"[ \t\n\r\f\v]*+"
    return re.compile(rf"{space}(?:{word}){space}:?{space}\[\[([^\n]*?)\]\]", re.IGNORECASE)


@functools.cache
def _words() -> dict[str, Any]:
    words: dict[str, Any] = json.loads(resources.files(__package__).joinpath("words.json").read_bytes())
    return words
