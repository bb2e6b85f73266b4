"""Asks a Delta Lake table's log which of the files in its folder hold its rows."""

import os
from urllib.parse import parse_qsl, unquote

from pregel.errors import BadInput
from pregel.ingest.extras import import_extra
from pregel.mapreduce.input_files import Partition
from pregel.storage import Location, StorePath, is_within


def delta_files(folder: Location) -> list[tuple[Location, Partition]]:
    """The files of the table's newest version. The others hold rows that were deleted or rewritten."""
    import pyarrow as pa

    deltalake = import_extra("deltalake", "delta", "a Delta table")

    try:
        address, _, query = (
            str(folder).partition("?") if isinstance(folder, StorePath) else (str(folder), "", "")
        )
        table = deltalake.DeltaTable(address, storage_options=_delta_options(dict(parse_qsl(query))))
        metadata, features = table.metadata(), table.protocol().reader_features or []
        renamed = metadata.configuration.get("delta.columnMapping.mode", "none") != "none"
        hides_rows = "deletionVectors" in features and len(pa.table(table.deletion_vectors()))
        actions = pa.table(table.get_add_actions(flatten=True))
    except (deltalake.exceptions.DeltaError, pa.ArrowException) as error:
        raise BadInput(f"{folder} has a Delta log that cannot be read: {error}".splitlines()[0]) from None
    if renamed or hides_rows:
        raise BadInput(
            f"{folder} is a Delta table with {'column mapping' if renamed else 'deletion vectors'}, so its "
            "files alone mislead: give PregelClient.ingest deltalake.DeltaTable(folder).scan()"
        )
    values = [
        actions[f"partition.{name}"].cast(pa.string()).to_pylist() for name in metadata.partition_columns
    ]
    files = []
    for path, *cells in sorted(zip(actions["path"].to_pylist(), *values, strict=True)):
        file = folder / unquote(path)
        if ":" in path.partition("/")[0].partition("=")[0] or not is_within(file.resolve(), folder.resolve()):
            raise BadInput(f"{folder} is a Delta table with files outside its folder: make a deep clone")
        files.append((file, tuple(zip(metadata.partition_columns, cells, strict=True))))
    return files


def _delta_options(given: dict[str, str]) -> dict[str, str]:
    """The options of a URL, under the names that deltalake has for them."""
    options = {"region": given["region"]} if "region" in given else {}
    if endpoint := given.get("endpoint_override") or os.environ.get("AWS_ENDPOINT_URL"):
        endpoint = endpoint if "://" in endpoint else f"{given.get('scheme', 'https')}://{endpoint}"
        options |= {"endpoint": endpoint, "allow_http": str(endpoint.startswith("http:")).lower()}
    return options
