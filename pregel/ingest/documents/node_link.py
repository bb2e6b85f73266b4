"""Reads JSON that has a list of nodes and one of links, as networkx, D3, vis.js and Cytoscape write it."""

import json
from collections.abc import Collection
from typing import Any

from pregel.errors import BadInput
from pregel.ingest.columns import SAMPLE_ROWS, TableSample, choose_columns
from pregel.ingest.documents.network import Attributes, Edge, Network
from pregel.ingest.edgelist.cells import prefixing_errors
from pregel.ingest.options import IngestOptions
from pregel.mapreduce.input_files import InputFile
from pregel.schema.mentions import option

FORMAT = "node-link"

_LISTS = ("links", "edges")
_KEYS = ("id", "key", "name", "label")


def read(content: bytes, file: InputFile, options: IngestOptions) -> Network:
    document = json.loads(content.decode("utf-8-sig"))
    # Cytoscape has the lists under `elements`, and the JSON Graph Format under `graph`.
    places = [document, document.get("elements"), document.get("graph")] if isinstance(document, dict) else []
    found = [
        (place, name)
        for place in places
        for name in _LISTS
        if isinstance(place, dict) and isinstance(place.get(name), list)
    ]
    if not found:
        raise BadInput(
            f'{file.path} is JSON without a list of "links" or "edges": save it as an array of rows, or with '
            "networkx.node_link_data"
        )
    graph, name = next(((graph, name) for graph, name in found if graph[name]), found[0])
    settings = graph.get("options")  # graphology's
    is_undirected = isinstance(settings, dict) and settings.get("type") == "undirected"
    network = Network(bool(graph.get("directed", document.get("directed", not is_undirected))))
    with prefixing_errors(file.path):
        _add_links(network, list(map(_link, graph[name])), options)
        _add_nodes(network, _nodes(graph.get("nodes") or []))
    for edge in network.edges if document.get("multigraph") else ():
        edge.attributes.pop("key", None)  # networkx numbers parallel edges with it.
    return network


def _flat(row: dict[str, Any]) -> Attributes:
    """Some writers gather the attributes, or a node's position, in an object of their own."""
    nested = [
        name for name in ("position", "attributes", "metadata", "data") if isinstance(row.get(name), dict)
    ]
    inner = {name: value for outer in nested for name, value in row[outer].items()}
    return inner | {name: value for name, value in row.items() if name not in nested}


def _link(link: Any) -> Attributes:
    if isinstance(link, list):
        return {str(at): cell for at, cell in enumerate(link, 1)}
    if not isinstance(link, dict):
        raise BadInput(f"the link {link!r:.80} is neither an object nor a list")
    return _flat(link)


def _nodes(nodes: Any) -> list[Attributes]:
    if isinstance(nodes, dict):
        return [
            (_flat(node) if isinstance(node, dict) else {"value": node}) | {"id": id}
            for id, node in nodes.items()
        ]
    return [_flat(node) if isinstance(node, dict) else {"id": node} for node in nodes]


def _key(value: Any) -> str:
    """A list was a tuple to networkx. After a simulation, D3 has whole nodes for the ends of links."""
    if isinstance(value, dict):
        value = next((value[name] for name in (*_KEYS, "index") if name in value), value)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(tuple(value) if isinstance(value, list) else value)


def _add_links(network: Network, links: list[Attributes], options: IngestOptions) -> None:
    if not links:
        return
    names = list(dict.fromkeys(name for link in links for name in link))
    cells = [[_key(link.get(name, "")) for link in links[:SAMPLE_ROWS]] for name in names]
    table = TableSample(names, cells, not all(map(str.isdigit, names)))
    # Which attributes are kept is decided later, as for any document.
    asked = options.model_copy(update={"edge_columns": ()})
    choice = choose_columns(table, asked)
    if choice.parts:
        raise BadInput(
            f"a link's end is the id of one node, so {option('columns')} cannot join several fields"
        )
    source, target, weight = (at if at is None else names[at] for at in choice.chosen)
    for number, link in enumerate(links, 1):
        ends = [link.pop(name or "", None) for name in (source, target)]
        if None in ends:
            raise BadInput(f"link {number} lacks {(source, target)[ends.index(None)]!r}")
        if weight is not None:
            link["weight"] = link.pop(weight, None)
        elif options.columns:
            link.pop("weight", None)
        is_directed = link.pop("directed") if isinstance(link.get("directed"), bool) else network.directed
        is_directed = not link.pop("undirected") if isinstance(link.get("undirected"), bool) else is_directed
        network.edges.append(Edge(_key(ends[0]), _key(ends[1]), link, is_directed))


def _add_nodes(network: Network, nodes: list[Attributes]) -> None:
    """The links' ends are the values of one of the nodes' fields, or else positions in the list of nodes."""
    ends = {end for edge in network.edges for end in edge[:2]}
    fields = [
        name for name in (nodes[0] if nodes else ()) if all(node.get(name) is not None for node in nodes)
    ]
    values = {name: {_key(node[name]) for node in nodes} for name in fields}
    named = [name for key in _KEYS for name in fields if name.casefold() == key]
    distinct = [name for name in fields if len(values[name]) == len(nodes)]
    may_be_positions = _are_positions(ends, len(nodes))
    # Small numbers in a field such as `group` match positions by chance.
    candidates = named if may_be_positions else [*named, *distinct]
    field = next((name for name in candidates if ends <= values[name]), None)
    if field is None and may_be_positions:
        network.vertices = {str(at): node for at, node in enumerate(nodes)}
        any(map(network.key_by, named))
        return
    field = field or next((name for name in named if ends & values[name]), None)
    if field is None and nodes:
        raise BadInput(f"a link has the end {min(ends)!r:.80}, which is no node's id, name or position")
    for node in nodes:
        network.add_vertex(_key(node.pop(field or "")), node)


def _are_positions(ends: Collection[str], count: int) -> bool:
    return all(end.isdecimal() and str(int(end)) == end and int(end) < count for end in ends)
