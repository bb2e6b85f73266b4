"""Reads GEXF through networkx, which is shown every version as 1.2 and every edge as directed."""

from collections import defaultdict
from xml.etree.ElementTree import Element, SubElement

from pregel.errors import BadInput
from pregel.ingest.documents.network import Attributes, Edge, Network, xml_root
from pregel.mapreduce.input_files import InputFile

_NAMESPACE = "http://www.gexf.net/1.2draft"
_DRAWING = "drawing"  # networkx makes nested dictionaries of this module, so it is hidden from networkx.
_NAMESPACES = [(r".*/viz/?", _DRAWING), (r"|.*\b(gexf\.net|gephi\.org)\b.*", _NAMESPACE)]
_FURTHER_TYPES = {"byte": int, "short": int, "biginteger": int, "bigdecimal": float}


def read(content: bytes, file: InputFile) -> Network:
    from networkx.readwrite.gexf import GEXFReader

    root = xml_root(content, file, _NAMESPACES).find(_tag("graph"))
    if root is None:
        raise BadInput(f"{file.path} has no <graph> element")
    default = root.get("defaultedgetype", "undirected")
    # Times are read as text, and typed afterwards: networkx knows few of their formats.
    root.attrib |= {"defaultedgetype": "directed", "timeformat": "date"}
    edges = _gathered_edges(root)
    directions = [edge.attrib.pop("type", default) == "directed" for edge in edges]
    reader = GEXFReader()
    reader.python_type = defaultdict(lambda: str, reader.python_type | _FURTHER_TYPES)
    graph = reader.make_graph(root)

    network = Network(default == "directed")
    drawings = {node.attrib["id"]: _drawing(node) for node in root.iter(_tag("node"))}
    for key, data in graph.nodes(data=True):
        network.add_vertex(key, drawings.get(key, {}) | graph.graph.get("node_default", {}) | _timeless(data))
    for source, target, data in graph.edges(data=True):
        at = int(data.pop("id"))
        kind = {"kind": edges[at].get("kind")} if "kind" in edges[at].attrib else {}
        attributes = kind | graph.graph["edge_default"] | _timeless(data)
        network.edges.append(Edge(source, target, attributes, directions[at]))
    network.type_attributes(["start", "end"])
    return network


def _tag(name: str) -> str:
    return f"{{{_NAMESPACE}}}{name}"


def _gathered_edges(graph: Element) -> list[Element]:
    """Moves the edges inside nodes to the others, and numbers all: networkx merges those that share an id."""
    edges = list(graph.iter(_tag("edge")))
    for at, edge in enumerate(edges):
        edge.attrib |= {"id": str(at), "source": edge.attrib["source"], "target": edge.attrib["target"]}
    for listed in graph.findall(_tag("edges")):
        graph.remove(listed)
    SubElement(graph, _tag("edges")).extend(edges)
    for value in graph.iter(_tag("attvalue")):  # Version 1.0 says `id` where the later ones say `for`.
        value.attrib.setdefault("for", value.get("id", ""))
    return edges


def _timeless(attributes: Attributes) -> Attributes:
    """A dynamic attribute is a list of values with their times. One that holds at all times is plain."""
    return {
        name: value[0][0]
        if isinstance(value, list) and [span[1:] for span in value] == [("None",) * 2]
        else value
        for name, value in attributes.items()
    }


def _drawing(node: Element) -> Attributes:
    found: Attributes = {}
    for element in node:
        given = element.attrib
        match element.tag.removeprefix(f"{{{_DRAWING}}}"):
            case "position":
                found |= {axis: float(given[axis]) for axis in "xyz" if axis in given}
            case "size":
                found["size"] = float(given["value"])
            case "shape":
                found["shape"] = given.get("value")
            case "color":
                found["color"] = given.get("hex") or "#" + "".join(f"{int(given[c]):02x}" for c in "rgb")
    return found
