"""Seeded wikitext and XML, dense with what is hard. Run as a module, it feeds them to the scanners."""

import contextlib
import random
from pathlib import Path

import numpy as np

from pregel.errors import BadInput
from pregel.ingest.mediawiki.mapper import block_of, read_pages
from pregel.ingest.mediawiki.site import Site
from tests.ingest.dumps import dump, page

NAMES = ["ref", "REF", "references", "poem", "gallery", "nowiki", "ce", "includeonly", "noinclude", "span"]
TAGS = [form.format(name) for name in NAMES for form in ("<{}>", "</{}>", "<{} ", "<{}/>", "</{}\n>", "<{}")]
MARKUP = [*["[[", "]]", "[[a]]", "[[b|", "é"] * 8, *"[]|<>/ \n{-c", "<!--", "-->", "/>", *TAGS]
TITLE_PARTS = [
    *"aaibﬁßǆɐéжა東한😀  __::#/.~&;%+",
    *"\u0301\u0323\u0316\u05b4\u0334\u094d\u093c\u0958\u09c7\u09be\u1100\u1161\u11a8\u212b\u0e48\u0e38",
    *"\u00a0\u200e\u3000\u200b\ufffd\u0085",
    *["&amp;", "&#35;", "%C3%A9", "%ff", "en:", "W :", "de:", "talk:", "http://", "news:", "~~", "x" * 125],
]
SITE = Site("enwiki", language="en", namespaces=frozenset({"talk", "category"}))


def texts(parts, count, longest, seed=1):
    chance = random.Random(seed)
    return ["".join(chance.choices(parts, k=chance.randint(1, longest))) for _ in range(count)]


def read(content, site=SITE):
    pages, counts = read_pages(np.frombuffer(bytes(content), np.uint8), site, Path("dump.xml"))
    return block_of([pages], site), counts


def fuzz():
    read(dump(*(page("A", text) for text in texts(MARKUP, 3000, 30))))
    for text in texts(MARKUP, 300, 6) + [f"[[{title}]]" for title in texts(TITLE_PARTS, 300, 3)]:
        read(dump(page("A", text)))  # alone, a text ends where its buffer does
    chance = random.Random(1)
    whole = dump(page("A", "[[b]]&<ref>[[é]]</ref>"), page("B", redirect="A")).partition(b"</siteinfo>")[2]
    noise = [
        b"<",
        b">",
        b"&",
        b"&#x1F600;",
        b"&#",
        b"<![CDATA[",
        b"]]>",
        b"<!--",
        b"<!>",
        b"<?",
        b'"',
        b"</",
        b"\xe2",
    ]
    damaged = [whole[:end] for end in range(1, len(whole))] + [b"<a>" * 300, b"<page/>" * 9]
    damaged += [b"<page><title>a</title></page>" * 9 + b"<page>"]
    for _ in range(3000):
        at = chance.randrange(len(whole))
        damaged.append(whole[:at] + chance.choice(noise) + whole[at + chance.randrange(3) :])
    for content in damaged:
        with contextlib.suppress(BadInput):
            read(content)


if __name__ == "__main__":
    fuzz()
