"""A job's result: sorted rows in Parquet, with the graph's keys and each vertex's row beside them."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from pregel import storage
from pregel.engine.hook import jsonable
from pregel.errors import DamagedData, JobFailed
from pregel.graph.keys import Keys
from pregel.graph.stored import ID_OF_SLOT, SLOT_OF_ID, StoredGraph
from pregel.program.code import blame
from pregel.program.declaration import Declaration, check_columns
from pregel.program.values import Layout, VertexId, is_named_tuple

RESULT_FORMAT = storage.Format("result", 1)
ROWS = "rows.parquet"
ROW_OF_ID = "row-of-id.npy"
GROUP = 1 << 15  # rows in a row group: what a page or a look-up must read


class StoredResult(storage.Sealed):
    """A page or a row reads one row group, which Parquet's own checksums guard."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, RESULT_FORMAT)
        self.columns: list[str] = self.facts["columns"]

    def __len__(self) -> int:
        return int(self.facts["rows"])

    @property
    def parquet(self) -> Path:
        return self.file(ROWS)

    def batches(self) -> Iterator[pa.RecordBatch]:
        with pq.ParquetFile(self.parquet) as file:
            yield from file.iter_batches(GROUP)

    def page(self, offset: int, limit: int) -> pa.Table:
        end = min(offset + limit, len(self))
        groups = range(offset // GROUP, -(-end // GROUP)) if offset < end else ()
        try:
            with pq.ParquetFile(self.folder / ROWS, page_checksum_verification=True) as file:
                return file.read_row_groups(groups, use_threads=False).slice(
                    offset % GROUP, max(end - offset, 0)
                )
        except (OSError, pa.ArrowException) as error:
            raise DamagedData(f"{self.folder / ROWS} is damaged: run the job again") from error

    def row(self, key: Any) -> pa.Table:
        return self.page(int(np.load(self.file(ROW_OF_ID), mmap_mode="r")[Keys(self).find(key)]), 1)


class _Rows:
    def __init__(self, columns: dict[str, pa.Array], keys: Keys) -> None:
        self._columns, self._keys = columns, keys

    def __getitem__(self, column: str) -> Any:
        array = self._columns[column]
        filled = array.fill_null(pa.scalar(0).cast(array.type)) if array.null_count else array
        return np.ma.array(np.asarray(filled), mask=np.asarray(array.is_null()))

    def key(self, id: int) -> int | str:
        return self._keys.key(int(id))


def write(
    folder: Path, graph: StoredGraph, declaration: Declaration, program: Any, parts: list[Any]
) -> dict[str, Any]:
    """Writes and seals a result from each worker's rows, in slot order. Returns the program's summary."""
    keys = Keys(graph)
    if declaration.row is None:
        columns, named = _inferred([row for part in parts for row in part], graph.array(SLOT_OF_ID))
        check_columns(list(columns), declaration.order_by)
    else:
        columns, named = _typed(parts, declaration.row, graph.array(ID_OF_SLOT))
    for name in named:
        ids = columns[name] = pc.if_else(pc.less(columns[name], 0), None, columns[name])
        if (largest := pc.max(ids).as_py() or 0) >= len(keys):
            raise JobFailed(f"the column {name} holds {largest}, which is no vertex's id")
    try:
        summary = jsonable(program.summarize(_Rows(columns, keys)))
    except Exception as error:
        raise JobFailed(f"{type(program).__name__} failed in summarize: {blame(error)}") from None

    def rows_of(ids: NDArray[np.int64]) -> pa.Table:
        taken = {name: column.take(ids) for name, column in columns.items()}
        return pa.table({"vertex": keys.take(ids)} | taken | {name: keys.take(taken[name]) for name in named})

    order, row_of_id = _order(columns, declaration.order_by), np.empty(len(keys), np.uint32)
    schema = rows_of(order[:0]).schema
    with pq.ParquetWriter(folder / ROWS, schema, use_dictionary=False, write_page_checksum=True) as writer:
        for first in range(0, len(order), GROUP):
            ids = order[first : first + GROUP]
            writer.write_table(rows_of(ids))
            row_of_id[ids] = np.arange(first, first + len(ids))
    np.save(folder / ROW_OF_ID, row_of_id)
    checksums = storage.sync(folder / ROWS, folder / ROW_OF_ID) | keys.link_into(folder)
    storage.seal(folder, RESULT_FORMAT, checksums, {"rows": len(keys), "columns": schema.names})
    return dict(summary)


def _order(columns: dict[str, pa.Array], order_by: Sequence[str]) -> NDArray[np.int64]:
    """The ids, as their rows are sorted. The sort is stable, and ids rise as keys do."""
    table = pa.record_batch(columns)
    by = [(name.removeprefix("-"), "descending" if name[0] == "-" else "ascending") for name in order_by]
    return np.asarray(pc.sort_indices(table, by)).view(np.int64) if by else np.arange(len(table))


def _typed(
    parts: list[NDArray[np.int64]], row: Layout, id_of_slot: NDArray[np.uint32]
) -> tuple[dict[str, pa.Array], list[str]]:
    """The columns in id order, and the names of those that hold ids."""
    ids_of_parts = np.split(id_of_slot, np.cumsum([len(part) for part in parts[:-1]], dtype=np.int64))

    def by_id(word: int, dtype: type) -> NDArray[Any]:
        column: NDArray[Any] = np.empty(len(id_of_slot), dtype)
        for part, ids in zip(parts, ids_of_parts, strict=True):
            column[ids] = part[:, word]
        return column

    columns, at, present = {}, 0, by_id(-1, np.bool_)
    for name, field in row.columns.items():
        absent = ~(present & by_id(at + 1, np.bool_) if field.optional else present)
        data = by_id(at, np.int64).view(np.float64 if field.kind is float else np.int64)
        if field.narrows and np.all(absent | ((data == np.trunc(data)) & (np.abs(data) <= 2**53))):
            data = np.where(absent, 0, data).astype(np.int64)
        columns[name] = pa.array(
            data != 0 if field.kind is bool else data, mask=absent if absent.any() else None
        )
        at += field.width
    return columns, [name for name, field in row.columns.items() if field.kind is VertexId]


def _inferred(rows: list[Any], slots: NDArray[np.uint32]) -> tuple[dict[str, pa.Array], list[str]]:
    """The same, for an `output` method without an annotation."""
    kind: Any = type(next((row for row in rows if row is not None), None))
    try:
        if not is_named_tuple(kind):
            return {"value": pa.array(rows).take(slots)}, []
        columns = {
            name: pa.array([row and row[at] for row in rows]).take(slots)
            for at, name in enumerate(kind._fields)
        }
    except (pa.ArrowException, TypeError, OverflowError) as error:
        raise JobFailed(f"output must return one type for every vertex: {error}") from None
    return columns, [name for name, hint in kind.__annotations__.items() if "VertexId" in str(hint)]
