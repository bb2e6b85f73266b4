"""The map task for SQL dumps: from an input split of one table to the blocks that `table_links` joins."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pregel.errors import BadInput
from pregel.graph.building.blocks import PRESENT, Block, BlockMetadata, Scratch, SpilledBlock, narrowed
from pregel.graph.building.encoding import dictionary_encode
from pregel.ingest.mediawiki import page_columns, sql
from pregel.ingest.mediawiki.mapped_splits import blocks_of
from pregel.ingest.mediawiki.redirects import ELIGIBLE
from pregel.ingest.mediawiki.scanning import Malformed
from pregel.ingest.mediawiki.table_layouts import SqlTable
from pregel.mapreduce.shuffle import write_buckets
from pregel.mapreduce.splits import InputSplit

Columns = dict[str, Any]  # numpy arrays by their meanings, and any Arrow array of titles under `title`

_SCAN_BYTES = 2 << 20
_MIN_ROW_BYTES = 8
_CATEGORY_NAMESPACE = 14
_ROWS_PER_TITLE = 4  # A row with a title takes this many times the memory of one without.


def map_split(
    split: InputSplit, table: SqlTable, name: str, scratch: Scratch, block_rows: int, with_columns: bool
) -> tuple[list[SpilledBlock], Counter[str]]:
    counts, blocks, parts = Counter[str](), list[SpilledBlock](), list[Columns]()
    most = block_rows // (_ROWS_PER_TITLE if table.layout.title else 1)

    def spill() -> None:
        columns = {}
        for meaning in parts[0]:
            concatenate = pa.concat_arrays if meaning == "title" else np.concatenate
            columns[meaning] = concatenate([part[meaning] for part in parts])
        parts.clear()
        blocks.append(_spill(table.name, columns, f"{name}-{len(blocks)}", scratch, with_columns))

    held = 0
    for columns in _rows(split, table, min(most * _MIN_ROW_BYTES, _SCAN_BYTES), counts):
        parts.append(_relevant_rows(table.name, columns, with_columns, counts))
        if (held := held + len(parts[-1]["id"])) >= most:
            spill()
            held = 0
    if held:
        spill()
    return blocks, counts


def _rows(split: InputSplit, table: SqlTable, scan_bytes: int, counts: Counter[str]) -> Iterator[Columns]:
    layout, path, is_open, ending = table.layout, table.file.path, False, b""
    for data in blocks_of(split, b"\n", scan_bytes):
        try:
            rows = sql.scan_rows(data, table.columns, [*layout.numbers.values()], layout.title)
        except Malformed as error:
            near = data[max(error.offset - 40, 0) : error.offset + 20].tobytes().decode(errors="replace")
            raise BadInput(
                f"{path} is cut short or corrupt: near {near!r} is no row with the {len(table.columns)} "
                f"columns of {table.name}. Download it again"
            ) from None
        counts.update({"bytes": len(data), f"{table.name} creations": rows.creations})
        is_open = is_open if rows.is_open is None else rows.is_open
        ending = ending[-200:] + data[-200:].tobytes()
        columns = dict(zip(layout.numbers, rows.numbers, strict=True))
        yield columns | ({"title": rows.titles} if layout.title else {})
    # A short last split may own no more than the final line end.
    is_last = split.end == table.file.size and ending.strip()
    if is_last and (is_open or (table.has_trailer and b"-- Dump completed" not in ending)):
        raise BadInput(f"{path} is cut short: it ends before the dump does. Download it again")


def _relevant_rows(table: str, columns: Columns, with_columns: bool, counts: Counter[str]) -> Columns:
    """Keeps the rows that concern articles, and counts the rest."""
    keep = np.ones(len(columns["id"]), bool) if "from" not in columns else columns.pop("from") == 0
    if table == "redirect":  # One that leads out of the main namespace gets a title that no page has.
        elsewhere = (columns.pop("namespace") != 0) | (columns.pop("interwiki", 0) != 0)
        columns["title"] = pc.if_else(elsewhere, "", columns["title"])
    elif table == "pagelinks" and "namespace" in columns:
        columns["title"] = pc.if_else(columns.pop("namespace") != 0, "", columns["title"])
    elif table == "page":
        keep = columns.pop("namespace") == 0
        counts.update(pages=len(keep), other_pages=int(np.count_nonzero(~keep)))
    elif table == "linktarget":
        keep = (columns["namespace"] == 0) | (with_columns & (columns["namespace"] == _CATEGORY_NAMESPACE))
    return {
        meaning: _valid(cells.filter(keep)) if meaning == "title" else narrowed(cells[keep])
        for meaning, cells in columns.items()
    }


def _valid(titles: pa.Array) -> pa.Array:
    """MediaWiki stores bytes, and old rows may hold a title that was cut inside a character."""
    try:
        titles.validate(full=True)
    except pa.ArrowInvalid:
        raw = titles.cast(pa.large_binary()).to_pylist()
        return pa.array([title.decode(errors="replace") for title in raw], titles.type)
    return titles


def _spill(table: str, columns: Columns, name: str, scratch: Scratch, with_columns: bool) -> SpilledBlock:
    if table == "categorylinks":
        scratch.write(page_columns.MEMBERS, name, **columns)
        return SpilledBlock(name, pa.large_string(), False, {})
    if "title" not in columns:
        scratch.write("metadata", name, **columns)
        return SpilledBlock(name, pa.large_string(), False, {})
    if table == "linktarget":
        is_main, ids, titles = columns["namespace"] == 0, columns["id"], columns["title"]
        if with_columns:
            scratch.write(page_columns.CATEGORIES, name, target=ids[~is_main], title=titles.filter(~is_main))
        columns = {"id": ids[is_main], "title": titles.filter(is_main)}
    if table == "page" and with_columns:
        pages = pa.record_batch(columns).filter(columns["is_redirect"] == 0).drop_columns("is_redirect")
        write_buckets(scratch.file(page_columns.PAGES, name), [pages])
    keys = columns.pop("title")
    rows = np.arange(len(keys), dtype=np.int32)
    if table == "pagelinks":
        keys, (rows,) = dictionary_encode([keys])
    flags = np.where(np.asarray(pc.binary_length(keys)) > 0, PRESENT if table == "page" else ELIGIBLE, 0)
    numbers: Columns = {meaning: columns[meaning] for meaning in ("id", "is_redirect") if meaning in columns}
    metadata = BlockMetadata({"row": rows}, numbers)
    return scratch.spill(name, Block(keys, flags=flags.astype(np.uint8), metadata=metadata))
