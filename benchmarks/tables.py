"""Writes the SQL dumps of a seeded wiki, in today's layout and in about English Wikipedia's proportions."""

import gzip
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.dumps import ZIPF_OFFSET, make_titles

LINKS_PER_PAGE = 25
TARGETS_PER_PAGE = 2
# Of every nine pages, one is an article, two are redirects and the rest are in other namespaces.
GROUP, REDIRECTS = 9, 2
FROM_ARTICLES = 0.45  # of all links
ROWS_PER_INSERT = 20_000


def articles_among(pages: int) -> int:
    return pages // GROUP


def write_tables(folder: Path, links: int, seed: int = 1) -> None:
    random, count = np.random.default_rng(seed), links // LINKS_PER_PAGE // GROUP * GROUP
    ids, names = np.arange(1, TARGETS_PER_PAGE * count + 1), make_titles(TARGETS_PER_PAGE * count)
    names = pc.replace_substring(names, " ", "_")
    kinds = (ids - 1) % GROUP
    spaces, is_redirect = (
        np.where(kinds > REDIRECTS, kinds - REDIRECTS, 0),
        (kinds > 0) & (kinds <= REDIRECTS),
    )
    articles, redirects, others = (ids[:count][own[:count]] for own in (kinds == 0, is_redirect, spaces > 0))
    folder.mkdir()

    touched = (20250101000000 + random.integers(10**6, size=count)).astype(str)
    page = {"id": ids[:count], "namespace": spaces[:count], "title": names[:count]}
    page |= {"is_redirect": is_redirect[:count].astype(int), "is_new": np.zeros(count, int)}
    page |= {"random": random.random(count).round(12), "touched": touched, "links_updated": touched}
    page |= {"latest": random.integers(10**9, size=count), "len": random.integers(20_000, size=count)}
    _write(folder, "page", "page", page | {"content_model": np.full(count, "wikitext")})
    leads_to = names.take(random.choice(articles, len(redirects)) - 1)
    redirect = {"from": redirects, "namespace": 0 * redirects, "title": leads_to}
    _write(folder, "redirect", "rd", redirect | {"interwiki": np.full(len(redirects), "")})
    _write(folder, "linktarget", "lt", {"id": ids, "namespace": spaces, "title": names})

    # Most links of articles lead to articles, some through redirects, and a tenth are red or lead elsewhere.
    own = int(links * FROM_ARTICLES)
    sources = np.sort(np.r_[random.choice(articles, own), random.choice(others, links - own)])
    ranks = ZIPF_OFFSET * ((1 + len(articles) / ZIPF_OFFSET) ** random.random(links) - 1)
    targets = random.permutation(articles).take(ranks.astype(np.int64), mode="clip")
    chance = random.random(links)
    targets[chance < 0.2] += 1
    targets[chance < 0.1] = random.choice(ids[count:], np.count_nonzero(chance < 0.1))
    _write(
        folder,
        "pagelinks",
        "pl",
        {"from": sources, "from_namespace": spaces[sources - 1], "target_id": targets},
    )


def _write(folder: Path, table: str, prefix: str, columns: dict[str, object]) -> None:
    definitions = ",\n".join(f"  `{prefix}_{name}` blob NOT NULL" for name in columns)
    with gzip.open(folder / f"benchwiki-20260101-{table}.sql.gz", "wb", compresslevel=6) as file:
        file.write(f"CREATE TABLE `{table}` (\n{definitions}\n) ENGINE=InnoDB;\n".encode())
        for batch in pa.table(columns).to_batches(ROWS_PER_INSERT):
            rows = pc.binary_join_element_wise(*map(_literals, batch.columns), ",").to_pylist()
            file.write(f"INSERT INTO `{table}` VALUES ({'),('.join(rows)});\n".encode())


def _literals(cells: pa.Array) -> pa.Array:
    text = cells.cast(pa.string())
    is_text = pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)
    return pc.binary_join_element_wise("'", text, "'", "") if is_text else text
