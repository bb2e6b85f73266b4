"""Writes a wiki's tables as mysqldump does."""

import gzip

HEADER = "-- MariaDB dump 10.19\n--\n-- Host: db    Database: {wiki}\n/*!40101 SET NAMES utf8mb4 */;\n"


def literal(value):
    if not isinstance(value, str):
        return "NULL" if value is None else str(value)
    escaped = value.translate({ord(own): f"\\{own}" for own in "\\'\""} | {10: "\\n"})
    return f"'{escaped.replace(' ', '_')}'"


def table(name, columns, rows, wiki="xxwiki", between=",", per_insert=500):
    definitions = "".join(f"  `{column}` varbinary(255) NOT NULL DEFAULT '',\n" for column in columns.split())
    text = (
        HEADER.format(wiki=wiki)
        + f"CREATE TABLE `{name}` (\n{definitions}  KEY `k` (`a`,`b`)\n) ENGINE=InnoDB;\n"
    )
    tuples = [f"({','.join(map(literal, row))})" for row in rows]
    for first in range(0, len(tuples), per_insert):
        values = between.join(tuples[first : first + per_insert])
        text += f"INSERT INTO `{name}` VALUES{between[1:] or ' '}{values};\n"
    return (text + "/*!40000 ALTER TABLE `t` ENABLE KEYS */;\n\n-- Dump completed on 2026-01-01\n").encode()


def tables(pages, redirects, links, categories=(), layout="ids", step=1, **style):
    """A page is (namespace, title), a redirect maps one to another, and a link or category is a pair."""
    ids = {page: step * number for number, page in enumerate(pages, 1)}
    categories = [(page, (14, name)) for page, name in categories]
    links = [*links, *redirects.items()]
    targets = {
        page: step * number
        for number, page in enumerate(dict.fromkeys(to for _, to in [*links, *categories]), 7)
    }
    made = {
        "page": (
            "page_len page_id page_title page_random page_namespace page_lang page_is_redirect",
            [
                (10 * len(page[1]), id, page[1], 1e-05, page[0], None, int(page in redirects))
                for page, id in ids.items()
            ],
        ),
        "redirect": (
            "rd_from rd_namespace rd_title rd_interwiki rd_fragment",
            [(ids[page], to[0], to[1], "".join(to[2:]), "a),(b") for page, to in redirects.items()],
        ),
    }
    if layout == "ids":
        made["linktarget"] = "lt_id lt_namespace lt_title", [(id, *page[:2]) for page, id in targets.items()]
        made["pagelinks"] = (
            "pl_from pl_from_namespace pl_target_id",
            [(ids[a], a[0], targets[b]) for a, b in links],
        )
        made["categorylinks"] = (
            "cl_from cl_sortkey cl_target_id",
            [(ids[a], "X\nY", targets[b]) for a, b in categories],
        )
    else:
        made["pagelinks"] = "pl_from pl_namespace pl_title", [(ids[a], *b[:2]) for a, b in links]
        made["categorylinks"] = "cl_from cl_to", [(ids[a], b[1]) for a, b in categories]
    return {name: table(name, *own, **style) for name, own in made.items()}


def write(folder, made, prefix="xxwiki-20260101", pack=gzip.compress):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in made.items():
        (folder / f"{prefix}-{name}.sql.gz").write_bytes(pack(content))
    return folder
