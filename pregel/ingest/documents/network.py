"""What the readers of documents find in one, before it becomes a graph."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from xml.etree import ElementTree

import pyarrow as pa

from pregel.errors import BadInput
from pregel.graph.columns import TEXT
from pregel.ingest.edgelist import cell_types
from pregel.mapreduce.input_files import InputFile

Attributes = dict[str, Any]


class Edge(NamedTuple):
    source: str
    target: str
    attributes: Attributes
    directed: bool


@dataclass
class Network:
    directed: bool  # It counts only if there is no edge to say so.
    vertices: dict[str, Attributes] = field(default_factory=dict)
    edges: list[Edge] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # Each says which part cannot be kept, and why.

    def add_vertex(self, key: str, attributes: Attributes) -> None:
        self.vertices.setdefault(key, {}).update(attributes)

    def key_by(self, name: str) -> bool:
        """The attribute becomes the key if each vertex has a value of its own. Otherwise it stays."""
        keys = {key: str(data[name]) for key, data in self.vertices.items() if data.get(name) is not None}
        ends = {end for edge in self.edges for end in edge[:2]}
        if len(set(keys.values())) < len(ends | self.vertices.keys()):
            return False
        self.vertices = {
            keys[key]: {other: value for other, value in data.items() if other != name}
            for key, data in self.vertices.items()
        }
        self.edges = [
            edge._replace(source=keys[edge.source], target=keys[edge.target]) for edge in self.edges
        ]
        return True

    def type_attributes(self, names: Collection[str] | None = None) -> None:
        """Attributes that are written as text get a type as the columns of CSV do. By default all do."""
        for rows in (list(self.vertices.values()), [edge.attributes for edge in self.edges]):
            for name in names or {name for row in rows for name in row}:
                _type_attribute([row for row in rows if isinstance(row.get(name), str)], name)


def _type_attribute(rows: Sequence[Attributes], name: str) -> None:
    values = cell_types.typed(pa.array([row[name] for row in rows], TEXT)).to_pylist()
    for row, value in zip(rows, values, strict=True):
        row[name] = value


def xml_root(content: bytes, file: InputFile, namespaces: Sequence[tuple[str, str]]) -> ElementTree.Element:
    """Parses XML, and moves its elements to the namespaces that networkx knows.

    Writers spell a namespace in many ways, or leave it out. Each of `namespaces` has a pattern for those
    spellings, and the one to use.
    """
    if b"<!ENTITY" in content.replace(b"\0", b""):
        raise BadInput(f"{file.path} declares XML entities, which are not expanded: write out their text")
    # If the user named an encoding, the text has become UTF-8, whatever its declaration says.
    root = ElementTree.fromstring(content.decode("utf-8-sig").lstrip() if file.encoding else content.lstrip())
    renamed = {}
    for tag in {element.tag for element in root.iter()}:
        given, _, name = tag.removeprefix("{").rpartition("}")
        known = next((uri for pattern, uri in namespaces if re.fullmatch(pattern, given)), given)
        renamed[tag] = f"{{{known}}}{name}"
    for element in root.iter():
        element.tag = renamed[element.tag]
    return root
