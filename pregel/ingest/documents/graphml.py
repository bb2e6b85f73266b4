"""Reads GraphML. networkx decodes the attributes, but would drop nested graphs and refuse mixed ones."""

from typing import Any
from xml.etree.ElementTree import Element

from pregel.errors import BadInput
from pregel.ingest.documents.network import Attributes, Edge, Network, xml_root
from pregel.mapreduce.input_files import InputFile

_NAMESPACE = "http://graphml.graphdrawing.org/xmlns"
_SPELLINGS = r"|https?://graphml\.graphdrawing\.org/xmlns(/graphml|/1\.\w+)?/?"


def read(content: bytes, file: InputFile) -> Network:
    from networkx.readwrite.graphml import GraphMLReader

    root = xml_root(content, file, [(_SPELLINGS, _NAMESPACE)])
    graphs = root.findall(_tag("graph"))
    if len(graphs) != 1:
        raise BadInput(f"{file.path} holds {len(graphs)} graphs: save each in a file of its own")
    for name, cause in {"hyperedge": "has hyperedges", "locator": "points to other files"}.items():
        if root.find(f".//{_tag(name)}") is not None:
            raise BadInput(f"{file.path} {cause}, which are not read: save it with plain edges, in one file")
    reader = GraphMLReader()
    _complete_keys(root)
    keys, defaults = reader.find_graphml_keys(root)

    def attributes(element: Element, kind: str) -> Attributes:
        found = {keys[id]["name"]: defaults[id] for id in defaults if keys[id]["for"] in (kind, "all")}
        _drop_empty_data(element, keys)
        return found | dict(reader.decode_data_elements(keys, element))

    def add(graph: Element, directed: bool) -> None:
        directed = graph.get("edgedefault", "directed" if directed else "") == "directed"
        for element in graph:
            if element.tag == _tag("node"):
                network.add_vertex(element.attrib["id"], attributes(element, "node"))
            elif element.tag == _tag("edge"):
                is_directed = element.get("directed", str(directed)).lower() in ("true", "1")
                ends = element.attrib["source"], element.attrib["target"]
                network.edges.append(Edge(*ends, attributes(element, "edge"), is_directed))
            for nested in element.findall(_tag("graph")):
                add(nested, directed)

    network = Network(graphs[0].get("edgedefault") == "directed")
    add(graphs[0], network.directed)
    return network


def _tag(name: str) -> str:
    return f"{{{_NAMESPACE}}}{name}"


def _complete_keys(root: Element) -> None:
    """Writes out what the specification lets a key leave unsaid."""
    for key in root.findall(_tag("key")):
        key.attrib = {"for": "all", "attr.name": key.attrib["id"], "attr.type": "string"} | key.attrib
        for default in key.findall(_tag("default")):
            default.text = (default.text or "").strip()
            if not default.text:
                key.remove(default)


def _drop_empty_data(element: Element, keys: dict[str | None, Any]) -> None:
    """A number or a truth value may be padded, and is missing if it is empty."""
    for data in element.findall(_tag("data")):
        if data.get("key") in keys and keys[data.get("key")]["type"] is not str and not len(data):
            data.text = (data.text or "").strip()
            if not data.text:
                element.remove(data)
