"""Writes small dumps, and ingests them."""

import itertools
from xml.sax.saxutils import escape, quoteattr

from pregel.graph.stored import StoredGraph
from pregel.ingest.options import IngestOptions
from pregel.ingest.pipeline import ingest
from pregel.process.listener import Listener
from pregel.settings import Settings

FOOTER = "</mediawiki>\n"


def header(language="en", database="enwiki"):
    return (
        f'<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/" xml:lang="{language}">\n<siteinfo>'
        f"<dbname>{database}</dbname><base>https://{language}.wikipedia.org/wiki/Main_Page</base>"
        '<case>first-letter</case><namespaces><namespace key="0"/><namespace key="1">Talk</namespace>'
        '<namespace key="14">Category</namespace></namespaces></siteinfo>\n'
    )


def revision(text, year=2020, id=1):
    return (
        f"<revision><id>{id}</id><timestamp>{year}-01-01T00:00:00Z</timestamp>"
        f"<contributor><id>999</id></contributor><text>{escape(text)}</text></revision>"
    )


def page(title, text="", ns=0, redirect=None, year=2020, revisions=None):
    element = "" if redirect is None else f"<redirect title={quoteattr(redirect)} />"
    body = revisions or revision(text, year)
    return f"  <page>\n<title>{escape(title)}</title><ns>{ns}</ns>{element}{body}\n</page>\n"


def dump(*pages, **site):
    return (header(**site) + "".join(pages) + FOOTER).encode()


def ingested(tmp_path, *parts, engine="inline", memory=1 << 30, **options):
    """Each part is a path, or a file's content."""
    work = next(path for n in itertools.count() if not (path := tmp_path / f"ingest-{n}").exists())
    (work / "graph").mkdir(parents=True)
    paths = [work / f"part{n}.xml" if isinstance(part, bytes) else part for n, part in enumerate(parts)]
    for path, part in zip(paths, parts, strict=True):
        if isinstance(part, bytes):
            path.write_bytes(part)
    settings = Settings(engine=engine, ingest_memory=memory, partitions=3)
    ingest(paths, IngestOptions(**options), work / "graph", work / "scratch", settings, Listener())
    return StoredGraph(work / "graph")
