"""Ingests the parts of one wiki's dump, and reports what was read and dropped."""

from collections import Counter
from typing import Any, NamedTuple

from pregel.errors import BadInput
from pregel.graph.building.blocks import Scratch, SpilledBlock
from pregel.graph.building.builder import build
from pregel.graph.building.spec import GraphSpec
from pregel.graph.wiki import Wiki
from pregel.ingest.mediawiki import names
from pregel.ingest.mediawiki.articles import Articles
from pregel.ingest.mediawiki.site import Site, read_site
from pregel.ingest.options import IngestOptions
from pregel.mapreduce.input_files import InputFile
from pregel.mapreduce.runner import Runner
from pregel.mapreduce.splits import InputSplit, input_splits
from pregel.schema.mentions import option
from pregel.storage import Location

# A longer split has fewer distinct titles for each link, but is more to read again after a kill.
_PLAIN_SPLIT_BYTES, _PACKED_SPLIT_BYTES = 320 << 20, 64 << 20
# A split with this many pages, none of which has text, shows a stub dump. The rest then need not be read.
_STUB_DUMP_PAGES = 1000
# Wikimedia has lost the text of a few pages. A dump that lacks more than this share is incomplete.
_MAX_MISSING_TEXT_SHARE = 0.001
_MAX_RED_SHARE = 0.85  # A dump in which this share of the links is red is not taken for a whole wiki.


class Dump(NamedTuple):
    files: list[InputFile]
    site: Site
    is_whole: bool | None  # by the files' names and the lists beside them; None if those do not say
    partial: bool  # whether the user asked for a part

    def estimated_edges(self) -> int:
        """By the links at the start of a file. A history has each page's links in every revision."""
        head = self.files[0].head(1 << 22)
        links = head.count(b"[[") * head.count(b"<page>") // max(head.count(b"<revision>"), 1)
        return sum(file.unpacked_size() for file in self.files) * links // len(head) // 2


def open_dump(files: list[InputFile], is_listed_whole: bool, partial: bool) -> Dump:
    """Reads the header of each part. To give one file alone is to ask for a part, as `partial` does."""
    sites = [read_site(file) for file in files]
    fullest = max(sites, key=lambda site: (bool(site.database), bool(site.base), len(site.namespaces)))
    for file, site in zip(files, sites, strict=True):
        if site.contradicts(fullest):
            raise BadInput(
                f"{file.path} and {files[sites.index(fullest)].path} are parts of different wikis "
                f"({site.name or site.language} and {fullest.name or fullest.language}): ingest them apart"
            )
    named = {file.path: name for file in files if (name := names.parse(file.path.name))}
    dated = {name.date: path for path, name in named.items() if name.date != "latest"}
    if len(dated) > 1:
        (one, first), (other, second), *_ = dated.items()
        raise BadInput(
            f"{first} and {second} are dumps of different dates ({one} and {other}): give those of one dump"
        )
    parts = names.parts_among(named)
    if is_listed_whole or len(parts) < len(named):
        return Dump(files, fullest, True, partial)
    if files[1:] and len(parts) == len(files) and not partial:
        names.refuse_missing_part(parts)
    is_part = len(parts) == len(files) and names.missing_part(parts)
    return Dump(files, fullest, False if is_part else None, partial)


def ingest_dump(
    dump: Dump, options: IngestOptions, runner: Runner, scratch: Scratch, folder: Location
) -> None:
    longest = _PACKED_SPLIT_BYTES if any(file.compression for file in dump.files) else _PLAIN_SPLIT_BYTES
    splits = input_splits(dump.files, runner.cpus, min(runner.memory_budget * 2 // 3, longest))
    # The ends of files go first, so that a download that broke off is refused before the rest is read.
    splits.sort(key=lambda split: split.end < split.file.size)
    tasks = [
        (split, str(index), dump.site, scratch, runner.memory_budget, options.page_columns)
        for index, split in enumerate(splits)
    ]
    sizes = [split.end - split.start for split in splits]
    mapped = dict(zip(splits, runner.run("Reading pages", _map, tasks, sizes, "bytes"), strict=True))

    blocks: list[SpilledBlock] = []
    read: Counter[str] = Counter()
    for file in dump.files:
        counts: Counter[str] = Counter()
        for split in sorted((split for split in splits if split.file is file), key=lambda split: split.start):
            blocks += mapped[split][0]
            counts += mapped[split][1]
        _check_whole(file, counts)
        read += counts
    if read["stubs"] > _MAX_MISSING_TEXT_SHARE * read["pages"] and not dump.partial:
        raise BadInput(
            f"the dump leaves out the text of {read['stubs']:,} of its {read['pages']:,} pages, and so their "
            f"links: ingest the file named pages-articles, or use {option('partial', True)} for the graph "
            "without them"
        )

    articles = Articles(Wiki(dump.site.rules, dump.site.base_url), options.keep_red_links)
    spec = GraphSpec(not options.undirected, "sum", self_loops=False, vertices=articles)
    build(runner, scratch, blocks, spec, folder, lambda built: _report(dump, read + Counter(built)))


def _map(split: InputSplit, *arguments: Any) -> tuple[list[SpilledBlock], Counter[str]]:
    from pregel.ingest.mediawiki.mapper import map_split  # This loads numba, which the driver never needs.

    spilled, counts = map_split(split, *arguments)
    if counts["stubs"] >= _STUB_DUMP_PAGES:
        _check_text(split.file, counts)
    return spilled, counts


def _check_whole(file: InputFile, counts: Counter[str]) -> None:
    if counts["closings"] < counts["openings"]:
        raise BadInput(f"{file.path} is cut short: it ends without </mediawiki>. Download or export it again")
    if counts["closings"] != 1 or counts["openings"] != 1:
        raise BadInput(f"{file.path} holds several dumps, one after another: give them as separate files")
    _check_text(file, counts)


def _check_text(file: InputFile, counts: Counter[str]) -> None:
    if counts["stubs"] and not counts["texts"]:
        raise BadInput(
            f"{file.path} is a stub dump: its pages have no text, and so no links. "
            "Use the file named pages-articles"
        )


def link_counts(counts: Counter[str]) -> dict[str, int]:
    """Each link became an edge, or was dropped as a red link, a looping link, a self link or a repeat."""
    dropped = ("red_links", "looping_links", "self_links")
    counts["links"] = counts["kept"] + sum(counts[name] for name in dropped)
    pages = ("bytes", "pages", "articles", "redirects", "other_pages", "duplicate_pages")
    return {name: counts[name] for name in (*pages, "links", *dropped, "repeats", "other_links")}


def _report(dump: Dump, counts: Counter[str]) -> dict[str, Any]:
    counted, warnings = link_counts(counts), []
    red, links, is_whole = counted["red_links"], counted["links"], dump.is_whole
    if is_whole is None:
        # Most links are red in a small wiki too, though not nearly all. An export of some articles also lacks
        # the pages that make up the wiki's interface.
        is_whole = bool(counts["interface_pages"]) and red < _MAX_RED_SHARE * links
    if 2 * red > links and not is_whole:
        warnings.append(
            f"most links ({red:,} of {links:,}) are red: they name articles that the dump lacks, and were "
            f"dropped. If it is part of a wiki, {option('keep_red_links', True)} keeps them"
        )
    if dump.is_whole is False and not dump.partial:
        warnings.append(
            f"{dump.files[0].path.name} is only a part of a wiki. For the whole graph, give all its parts"
        )
    if counts["stubs"] and not dump.partial:
        warnings.append(
            f"the dump leaves out the text of {counts['stubs']:,} of its pages, and so their links"
        )
    facts = {"format": "mediawiki", "wiki": dump.site.name, "files": len(dump.files)}
    facts |= {"partial": True} if dump.partial or dump.is_whole is False else {}
    return facts | counted | {"warnings": warnings}
