"""Reads Pajek's networks and projects: sections of rows whose fields are parted by spaces.

networkx reads only a file's first section of edges, and takes an apostrophe for a quote. So the rows are
split by the `csv` module.
"""

import csv
import io
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from pregel.errors import BadInput
from pregel.ingest.documents.network import Attributes, Edge, Network
from pregel.ingest.edgelist.cells import NUMBER
from pregel.ingest.edgelist.lists import check_declared
from pregel.mapreduce.input_files import InputFile

_EDGES = ("arcs", "edges", "arcslist", "edgeslist", "matrix")
_COLUMNS = ("partition", "vector", "permutation")  # These have a value for each vertex.
_SHAPES = ("ellipse", "box", "diamond", "triangle", "cross", "empty", "house", "man", "woman")


class _Section(NamedTuple):
    kind: str
    heading: list[str]  # the fields after the kind
    rows: list[list[str]]


def read(content: bytes, file: InputFile) -> Network:
    network, first_mode = Network(True), 0
    others: list[_Section] = []  # the parts of a project that are no network
    in_network = True
    for section in _sections(content):
        kind, heading, rows = section
        if kind in ("network", *_COLUMNS, "cluster", "hierarchy", "description"):
            in_network = kind in ("network", "description")
            others += [] if in_network else [section]
        elif not in_network:
            others[-1].rows.extend(rows)
        elif kind == "vertices":
            if network.vertices:
                raise BadInput(f"{file.path} holds several networks: save each in a file of its own")
            check_declared(file, count := int(heading[0]))
            first_mode = int(heading[1]) if heading[1:] and heading[1].isdigit() else 0
            _add_vertices(network, count, rows)
        elif kind in _EDGES:
            network.edges += _edges(section, network, first_mode)
        else:
            raise BadInput(f"{file.path} has a section *{kind}, which is no network: save the network alone")
    for kind, heading, rows in others:
        name, values = " ".join(heading) or kind, [cell for row in rows for cell in row]
        taken = any(name in data for data in network.vertices.values())
        if cells := _vertex_cells(kind, values, list(network.vertices), first_mode):
            for key, value in cells.items():
                network.vertices[key][f"{kind} {name}" if taken else name] = value
        elif values:
            cause = f"has {len(values):,} values for {len(network.vertices):,} vertices"
            network.skipped.append(f"the {kind} {name!r} {cause if kind in _COLUMNS else 'fits no column'}")
    names = {name for data in network.vertices.values() for name in data} - {"label"}
    network.type_attributes(names | {"relation"})
    network.key_by("label")
    return network


def _vertex_cells(kind: str, values: list[str], keys: list[str], first_mode: int) -> dict[str, str]:
    """A cluster lists its members. A column of a two-mode network may be about one of the modes alone."""
    if kind == "cluster" and (members := set(values)) <= set(keys):
        return {key: str(key in members) for key in keys}
    modes = [keys, keys[:first_mode], keys[first_mode:]] if first_mode else [keys]
    fitting = [mode for mode in modes if len(mode) == len(values)]
    return dict(zip(fitting[0], values, strict=True)) if kind in _COLUMNS and len(fitting) == 1 else {}


def _sections(content: bytes) -> list[_Section]:
    sections: list[_Section] = []
    for line in io.TextIOWrapper(io.BytesIO(content), "utf-8-sig"):
        line = line.strip().replace("\t", " ")
        if not line or line.startswith(("%", "#", "/*")):
            continue
        row = next(csv.reader([line], delimiter=" ", skipinitialspace=True))
        if line.startswith("*"):
            kind, colon, relation = row[0][1:].lower().partition(":")
            sections.append(_Section(kind, [colon + relation] * bool(colon) + row[1:], []))
        elif sections:
            sections[-1].rows.append(row)
    return sections


def _add_vertices(network: Network, count: int, rows: list[list[str]]) -> None:
    """A vertex needs no row. Where each has one, their numbers may count from 0."""
    listed = dict.fromkeys(str(int(row[0])) for row in rows)
    keys = sorted(listed, key=int) if len(listed) == count else map(str, range(1, count + 1))
    network.vertices = {key: {} for key in keys}
    for number, *fields in rows:
        if (attributes := network.vertices.get(str(int(number)))) is None:
            raise ValueError(f"it declares {count:,} vertices, and has a row for the vertex {number}")
        position = list(itertools.takewhile(_is_number, fields[1:4]))
        rest = fields[1 + len(position) :]
        attributes |= dict(zip(["label"], fields, strict=False))
        attributes |= dict(zip("xyz", map(float, position), strict=False))
        attributes |= {"shape": rest.pop(0)} if rest and rest[0].lower() in _SHAPES else {}
        attributes |= _parameters(rest)


def _edges(section: _Section, network: Network, first_mode: int) -> Iterator[Edge]:
    """A heading such as `*Arcs :2 "likes"` names the relation of its rows, as does `2:` before a row."""
    kind, heading, rows = section
    labels = {data.get("label"): key for key, data in network.vertices.items()}
    shared = {"relation": heading[-1].lstrip(":")} if heading and heading[0].startswith(":") else {}

    def vertex(field: str) -> str:
        # The sign of a number in a list says only how the edge is drawn.
        key = str(abs(int(field))) if re.fullmatch(r"[-+]?\d+", field) else labels.get(field)
        if key is None or key not in network.vertices:
            raise ValueError(f"an edge has the end {field!r}, which is none of its vertices")
        return key

    for row in _entries(rows, list(network.vertices), first_mode) if kind == "matrix" else rows:
        attributes: Attributes = dict(shared)
        if relation := re.fullmatch(r"(\d+):(\d*)", row[0]):
            attributes["relation"], row = relation[1], [*filter(None, [relation[2]]), *row[1:]]
        source, *targets = row
        if not kind.endswith("list"):
            if not targets:
                raise ValueError(f"the row {source!r} has one end, and an edge needs two")
            targets, rest = targets[:1], targets[1:]
            if rest and not re.match(r"(?i)\[|(?!(nan|inf|infinity)$)[a-z]", rest[0]):
                attributes["weight"] = float(rest.pop(0))
            attributes = _parameters(rest) | attributes
        for target in targets:
            yield Edge(vertex(source), vertex(target), dict(attributes), not kind.startswith("edges"))


def _entries(rows: list[list[str]], keys: list[str], first_mode: int) -> Iterator[list[str]]:
    """In a two-mode network, the rows are the vertices of the first mode, and the columns the others."""
    cells = [cell for row in rows for cell in row]
    is_square = not first_mode or len(cells) == len(keys) ** 2
    sources, targets = (keys, keys) if is_square else (keys[:first_mode], keys[first_mode:])
    if len(cells) != len(sources) * len(targets):
        raise ValueError(
            f"its matrix has {len(cells):,} entries, and not {len(sources):,} by {len(targets):,}"
        )
    for ends, cell in zip(itertools.product(sources, targets), cells, strict=True):
        if float(cell):
            yield [*ends, cell]


def _parameters(fields: list[str]) -> Attributes:
    """Names and values alternate, as in `ic Red`. The times at which a thing exists stand in brackets."""
    start = next((at for at, field in enumerate(fields) if re.match(r"\[[\d*]", field)), len(fields))
    end = next((at + 1 for at in range(start, len(fields)) if fields[at].endswith("]")), start)
    pairs = fields[:start] + fields[end:]
    times = {"times": " ".join(fields[start:end])} if end > start else {}
    return dict(zip(pairs[::2], pairs[1::2], strict=False)) | times


def _is_number(field: str) -> bool:
    return bool(re.fullmatch(NUMBER, field))
