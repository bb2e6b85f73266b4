"""Moves Arrow data into memory-mapped temporary files, so that the system can page it out."""

import itertools
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO, Any

import numpy as np
import pyarrow as pa

from pregel import storage
from pregel.storage import Location
from pregel.storage.files import UNFINISHED


def spooled(tables: Iterable[pa.Table], folder: Location) -> list[pa.Table]:
    """The same tables, memory-mapped. The first stays in memory, so small data never touches the disk.

    The others share one file, since a process may map only so many. It lies in `folder` if that is local.
    """
    rest, bounds = iter(tables), [0]
    leading = list(itertools.islice(rest, 2))
    if len(leading) < 2:
        return leading

    def write(file: IO[bytes]) -> None:
        for table in itertools.chain([leading.pop()], rest):
            with pa.ipc.new_stream(file, table.schema) as writer:
                writer.write_table(table)
            bounds.append(file.tell())

    data = _mapped(write, folder)
    return leading + [
        pa.ipc.open_stream(data[first:end]).read_all() for first, end in itertools.pairwise(bounds)
    ]


def spooled_arrays(arrays: Iterable[pa.Array], folder: Location) -> list[pa.Array]:
    columns = (table.column(0) for table in spooled((pa.table({"cells": array}) for array in arrays), folder))
    return [array.chunk(0) if array.num_chunks else pa.nulls(0, array.type) for array in columns]


def concatenated(parts: Sequence[pa.Array], folder: Location) -> pa.Array:
    """Like `pyarrow.concat_arrays`, but into mapped files. Only the validity bitmap takes memory."""
    kind, parts = parts[0].type, [part for part in parts if len(part)] or parts[:1]
    if len(parts) == 1:
        return parts[0]
    if kind in (pa.null(), pa.bool_()):
        return pa.concat_arrays(parts)
    if isinstance(kind, pa.BaseExtensionType):
        return pa.ExtensionArray.from_storage(kind, concatenated([part.storage for part in parts], folder))

    def joined(pieces: Iterable[Any]) -> pa.Buffer:
        return _mapped(lambda file: file.writelines(pieces), folder)

    has_nulls, length = any(part.null_count for part in parts), sum(map(len, parts))
    valid = pa.concat_arrays([part.is_valid() for part in parts]).buffers()[1] if has_nulls else None
    if pa.types.is_struct(kind):
        fields = [concatenated([part.field(at) for part in parts], folder) for at in range(kind.num_fields)]
        return pa.Array.from_buffers(kind, length, [valid], children=fields)
    if not (pa.types.is_large_list(kind) or kind in (pa.large_string(), pa.large_binary())):
        width = kind.byte_width
        data = joined(part.buffers()[1].slice(width * part.offset, width * len(part)) for part in parts)
        return pa.Array.from_buffers(kind, length, [valid, data])

    offsets = [np.frombuffer(part.buffers()[1], np.int64, len(part) + 1, 8 * part.offset) for part in parts]
    spans = [slice(int(ends[0]), int(ends[-1])) for ends in offsets]

    def shifted_offsets() -> Iterator[Any]:
        yield bytes(8)
        starts = itertools.accumulate((span.stop - span.start for span in spans), initial=0)
        for ends, start in zip(offsets, starts, strict=False):
            yield (ends[1:] + (start - ends[0])).data

    buffers = [valid, joined(shifted_offsets())]
    if pa.types.is_large_list(kind):
        items = concatenated([part.values[span] for part, span in zip(parts, spans, strict=True)], folder)
        return pa.Array.from_buffers(kind, length, buffers, children=[items])
    text = joined((part.buffers()[2] or b"")[span] for part, span in zip(parts, spans, strict=True))
    return pa.Array.from_buffers(kind, length, [*buffers, text])


def _mapped(write: Callable[[IO[bytes]], object], folder: Location) -> pa.Buffer:
    with tempfile.NamedTemporaryFile(dir=storage.temporary_folder(folder), suffix=UNFINISHED) as file:
        write(file)
        file.flush()
        with pa.memory_map(file.name) as mapping:
            return mapping.read_buffer() if mapping.size() else pa.allocate_buffer(0)
