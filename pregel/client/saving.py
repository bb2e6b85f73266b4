"""Saves the rows of a result or of a graph as a file or as a folder of Parquet parts."""

import os
import warnings
from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa

from pregel.client.service import TableRows
from pregel.errors import PregelWarning
from pregel.jobs import formats, parts_folder
from pregel.schema.mentions import Interface, spell
from pregel.settings import Settings, split_url
from pregel.storage import Location, absolute, locate


class Destination(NamedTuple):
    path: Location
    is_folder: bool


def destination(given: str | os.PathLike[str], settings: Settings) -> Destination:
    """Refuses what could not be written, so that no long job runs for nothing.

    A folder's name ends in a slash. One without a suffix needs none if it exists, or if it comes as a `Path`,
    which drops the slash.
    """
    path, is_text = absolute(locate(given, settings)), isinstance(given, str)
    url = split_url(str(given)) if is_text else None
    has_slash = (url.key if url else str(given)).endswith("/")
    if has_slash or (given and not path.suffix and (not is_text or path.is_dir())):
        parts_folder.check(path)
        return Destination(path, is_folder=True)
    formats.check_destination(path)
    return Destination(path, is_folder=False)


def save_stream(reader: pa.RecordBatchReader, to: Destination, raw: bool) -> tuple[int, str | None]:
    """Writes rows that can be read only once. Returns their number, and a warning if any text was changed."""
    rows = 0

    def counting() -> Iterator[pa.RecordBatch]:
        nonlocal rows
        for batch in reader:
            rows += len(batch)
            yield batch

    if to.is_folder:
        from pregel.jobs import parquet_parts

        parquet_parts.save_stream(reader.schema, counting(), to.path)
        return rows, None
    warning = formats.save(reader.schema, counting(), to.path, raw)
    return rows, warning


class Saver(NamedTuple):
    settings: Settings
    interface: Interface
    workers: int  # those that the job had

    def save(self, rows: TableRows, given: str | os.PathLike[str], raw: bool) -> None:
        path, is_folder = destination(given, self.settings)
        if is_folder:
            from pregel.jobs import parquet_parts

            parquet_parts.save(rows, path, self.settings, self.workers)
        elif warning := formats.save(rows.page(0, 1).schema, rows.batches(), path, raw):
            warnings.warn(spell(warning, self.interface), PregelWarning, stacklevel=3)
