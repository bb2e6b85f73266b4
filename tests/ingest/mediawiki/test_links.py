import bz2
import json
import os
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from xml.sax.saxutils import escape

import numpy as np
import pyarrow as pa
import pytest

from pregel import BadInput
from pregel.ingest.mediawiki.mapped_splits import blocks_of
from pregel.ingest.mediawiki.redirects import ARTICLE, ELIGIBLE
from pregel.ingest.mediawiki.site import Site, read_site
from pregel.ingest.mediawiki.targets import titles_of
from pregel.ingest.mediawiki.wikitext import find_targets
from pregel.mapreduce.input_files import InputFile
from pregel.mapreduce.splits import InputSplit
from tests.ingest.dumps import dump, page
from tests.ingest.mediawiki import slow_reader, slow_titles
from tests.ingest.mediawiki.generated import MARKUP, SITE, TITLE_PARTS, read, texts

PROBES = list(map(json.loads, Path(__file__).with_name("probes.jsonl").read_bytes().splitlines()))


def pages_of(block):
    """Each title's links and redirect, in the form of the probes."""
    keys = [
        key if flag & ELIGIBLE else "" for key, flag in zip(block.keys.to_pylist(), block.flags, strict=True)
    ]
    found = {}
    for row, redirect in zip(
        block.metadata.key_rows["row"], block.metadata.key_rows["redirect"], strict=True
    ):
        title = block.keys[row].as_py()
        links = {keys[target] for target in block.targets[block.sources == row]} - {"", title}
        found[title] = sorted(links), None if redirect == ARTICLE else keys[redirect]
    return found


def slow_title(target, site=SITE):
    return slow_titles.title(target, site.namespaces, ("en", "w"), site.language, site.first_letter)


def scanned(samples):
    encoded = [escape(sample).encode() for sample in samples]
    xml, offsets = np.frombuffer(b"".join(encoded), np.uint8), np.cumsum([0, *map(len, encoded)])
    targets, counts, lengths = find_targets(xml, offsets[:-1], offsets[1:], np.ones(len(samples), bool))
    assert lengths.tolist() == [len(sample.encode()) for sample in samples]
    return [sorted(own) for own in np.split(np.array(targets.to_pylist(), object), np.cumsum(counts)[:-1])]


EXOTIC = pytest.mark.xfail(
    strict=True, raises=AssertionError, reason="only a whole parser of wikitext would get this right"
)


@pytest.mark.parametrize(
    "probe", [pytest.param(p, id=p["id"], marks=[EXOTIC] if p.get("exotic") else []) for p in PROBES]
)
def test_a_probe_gives_the_links_that_mediawiki_gives(probe):
    wiki = probe["wiki"]
    language, database = (wiki[:2], wiki) if "wik" in wiki else (wiki, f"{wiki}wiki")
    site = Site(database, language=language, first_letter=wiki != "enwiktionary")
    block, _ = read(dump(page(probe["title"], probe["text"])), site)
    assert pages_of(block) == {probe["title"]: (sorted(probe["links"]), probe["redirect"])}


@pytest.mark.parametrize(
    ("name", "links", "count"),
    [
        ("enwiki-2016-sample.xml.bz2", "enwiki-2016-sample-links.jsonl", 106),
        ("enwiktionary-multistream.xml.bz2", "enwiktionary-links.jsonl", 274),
    ],
)
def test_each_real_article_gives_the_links_that_mediawiki_gives(data, name, links, count):
    path = data / "wiki" / name
    block, _ = read(bz2.decompress(path.read_bytes()), read_site(InputFile.open(path)))
    pages = pages_of(block)
    expected = map(json.loads, (data / "wiki" / links).read_bytes().splitlines())
    # The dump's header has the namespace Index, which was gone when the expected links were parsed.
    stale = {"Index:American Sign Language/A"}
    links_of = {row["title"]: sorted(set(row["links"]) - stale) for row in expected}
    articles = {title: links for title, (links, redirect) in pages.items() if redirect is None}
    assert (pages.keys(), len(articles)) == (links_of.keys(), count)
    assert articles == {title: links_of[title] for title in articles}


def test_the_scanner_agrees_with_the_slow_reader():
    samples = texts(MARKUP, 20_000, 40)
    for sample, found in zip(samples, scanned(samples), strict=True):
        assert found == sorted(slow_reader.targets(sample)), sample


@pytest.mark.slow
def test_every_way_of_cutting_a_dump_gives_the_slow_readers_links(tmp_path):
    samples = {f"P{n}": f"<page>[[Q{n}]]{text}" for n, text in enumerate(texts(MARKUP, 4, 12))}
    path = tmp_path / "dump.xml"
    path.write_bytes(dump(*(page(title, re.sub(r"[\0-\x1f]", " ", text)) for title, text in samples.items())))
    expected = {}
    for title, text in samples.items():
        found = map(slow_title, slow_reader.targets(re.sub(r"[\0-\x1f]", " ", text)))
        expected[title] = sorted(set(found) - {title, ""}), None
    file = InputFile.open(path)
    for boundary in range(1, file.size):
        splits = InputSplit(file, 0, boundary), InputSplit(file, boundary, file.size)
        blocks = [read(bytes(data))[0] for split in splits for data in blocks_of(split, b"<page>", boundary)]
        assert sorted(own for block in blocks for own in pages_of(block).items()) == sorted(expected.items())


def test_a_mapped_file_has_the_limit_for_a_record_too(tmp_path, monkeypatch):
    (path := tmp_path / "dump.xml").write_bytes(dump(page("A", "x" * 2000)))
    monkeypatch.setattr("pregel.ingest.mediawiki.mapped_splits.MAX_RECORD_BYTES", 1000)
    with pytest.raises(BadInput, match="the limit for one record"):
        list(blocks_of(InputSplit(file := InputFile.open(path), 0, file.size), b"<page>", 100))


@pytest.mark.parametrize("opening", ["&#35;", "&#32;#", "<![CDATA[#]]>", "<!-- x -->\n#"])
def test_a_redirect_is_found_however_its_xml_is_escaped(opening):
    content = dump(page("A", "#REDIRECT [[b]]")).replace(b"#", opening.encode())
    assert pages_of(read(content)[0]) == {"A": ([], "B")}


def test_bodies_are_scanned_at_every_depth():
    text = "[[deep]]" + "x" * 5000
    for name in slow_reader.SCANNED.split("|"):
        text = f"<{name}>{text}</{name}>"
    assert scanned([text]) == [["deep"]]


@pytest.mark.parametrize("site", [SITE, replace(SITE, language="tr"), replace(SITE, first_letter=False)])
def test_the_compiled_titles_are_those_of_the_rules(site):
    targets = texts(TITLE_PARTS, 30_000, 5) + [chr(point) + "a" for point in range(0x80, 0x3100)]
    titles, eligible = titles_of(pa.array(targets, pa.large_string()), site)
    for target, title, is_eligible in zip(targets, titles.to_pylist(), eligible, strict=True):
        assert title == slow_title(target, site), ascii(target)
        if ":" not in title or title.lower().startswith("de:"):
            assert is_eligible == (bool(title) and ":" not in title), ascii(target)


@pytest.mark.parametrize(
    "unit", ["<ref>", "<ref ", "<ref></re", "<pre></pre ", "[[", "[[a|", "[[a|]", "]]", "<", "&", " ", "|"]
)
def test_a_page_of_unclosed_markup_takes_linear_time(unit):
    """Quadratic time would be hours, and so fail by the suite's time limit."""
    block, _ = read(dump(page("A", "#REDIRECT [[" + unit * 1_000_000 + "\n [[B]]")))
    assert pages_of(block) == {"A": (["B"], None)}


@pytest.mark.slow
def test_the_scanners_stay_inside_their_buffers(tmp_path):
    checked = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "tests.ingest.mediawiki.generated"]
    run = subprocess.run(command, env=checked, cwd=Path(__file__).parents[3], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
