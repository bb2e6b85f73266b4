"""Saves a result, or one of its tables, as a file or as a folder of Parquet parts."""

import os
import warnings
from typing import NamedTuple

from pregel.client.service import TableRows
from pregel.errors import BadParameter, PregelWarning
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
    if path.suffix.lower() not in formats.SUFFIXES:
        raise BadParameter(f"{formats.unknown_format(path)}, or in / for a folder of Parquet parts")
    formats.check_destination(path)
    return Destination(path, is_folder=False)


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
