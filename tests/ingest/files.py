"""Writes the files of an input, and reads back the edges that they gave."""

from pathlib import Path


def written(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / Path(next(iter(files))).parts[0]


def rows(client, graph):
    return sorted(list(row.values()) for row in client.edges(graph).to_pylist())
