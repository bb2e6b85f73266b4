"""Reads Graphviz's DOT through pydot, which gives the statements and leaves their meaning to its caller."""

import itertools
import re
import threading
import warnings
from collections.abc import Mapping
from typing import Any

from pregel.errors import BadInput
from pregel.ingest.documents.network import Attributes, Edge, Network
from pregel.mapreduce.input_files import InputFile

_MAX_DEPTH = 10  # pydot's time doubles with each level of subgraphs.
_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_TEXT = rf"{_QUOTED}|/\*.*?\*/|(?://|#)[^\n]*"
# pydot fails on a negative number that is no value, and on the attribute `name`, unless they are quoted.
_NEEDS_QUOTES = r"(?<![-\w.])-(?:\d+\.?\d*|\.\d+)(?![\w.])|\bname(?=\s*=)"
_PARSER_LOCK = threading.Lock()  # pydot's parser is not safe for threads.

Statement = Mapping[Any, Any]


def read(content: bytes, file: InputFile) -> Network:
    text = content.decode("utf-8-sig")
    braces = re.findall("[{}]", re.sub(f"(?s){_TEXT}", "", text))
    if max(itertools.accumulate(1 if brace == "{" else -1 for brace in braces), default=0) > _MAX_DEPTH:
        raise BadInput(f"{file.path} nests its graphs over {_MAX_DEPTH} deep, which is the limit")
    if braces.count("{") > braces.count("}") and not text.rstrip().endswith("}"):
        raise BadInput(f"{file.path} lacks a closing brace: is it cut short?")
    text = re.sub(f"(?s)({_TEXT})|{_NEEDS_QUOTES}", lambda found: found[1] or f'"{found[0]}"', text)
    # pydot calls pyparsing by names that are deprecated, which is nothing that a user could act on.
    with _PARSER_LOCK, warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        from pydot.dot_parser import graphparser

        graph, *others = graphparser.parse_string(text, parse_all=True)
    if others:
        raise BadInput(f"{file.path} holds {1 + len(others)} graphs: save each in a file of its own")
    network = Network(graph.get_type() == "digraph")
    _add_graph(network, graph.obj_dict, {"node": {}, "edge": {}})
    if graph.obj_dict["strict"]:
        _merge_repeats(network)
    network.type_attributes()
    return network


def _add_graph(network: Network, graph: Statement, inherited: Mapping[str, Attributes]) -> list[str]:
    """Returns the graph's vertices, since an edge to a subgraph leads to each of them."""
    defaults = {kind: dict(attributes) for kind, attributes in inherited.items()}
    members: list[str] = []
    subgraphs: dict[int, list[str]] = {}  # One in the middle of a chain is an end of two edges.

    def add_end(end: str | Statement) -> list[str]:
        if isinstance(end, str):
            port_free = re.match(rf"(?s){_QUOTED}|<.*>|[^:]*", end)
            keys = [_unquoted(port_free[0] if port_free else end)]
            network.vertices.setdefault(keys[0], dict(defaults["node"]))
        elif (keys := subgraphs.get(id(end), [])) == []:
            keys = subgraphs[id(end)] = _add_graph(network, end, defaults)
        members.extend(keys)
        return keys

    statements = [
        (each, kind)
        for kind in ("nodes", "edges", "subgraphs")
        for alike in graph[kind].values()
        for each in alike
    ]
    for statement, kind in sorted(statements, key=lambda pair: pair[0]["sequence"]):
        given = {
            _unquoted(name): _unquoted(value or "true") for name, value in statement["attributes"].items()
        }
        if kind == "subgraphs":
            add_end(statement)
        elif kind == "edges":
            for source, target in itertools.product(*map(add_end, statement["points"])):
                network.edges.append(Edge(source, target, defaults["edge"] | given, network.directed))
        elif (keyword := statement["name"].lower()) in ("node", "edge", "graph"):
            defaults.setdefault(keyword, {}).update(given)
        else:
            network.add_vertex(add_end(statement["name"])[0], given)
    return list(dict.fromkeys(members))


def _unquoted(text: str) -> str:
    if text.startswith('"'):
        return text[1:-1].replace('\\"', '"')
    return text[1:-1] if text.startswith("<") else text


def _merge_repeats(network: Network) -> None:
    """In a strict graph, an edge that is stated again only gains attributes."""
    firsts: dict[tuple[str, ...], Edge] = {}
    for edge in network.edges:
        ends = edge[:2] if network.directed else tuple(sorted(edge[:2]))
        firsts.setdefault(ends, edge).attributes.update(edge.attributes)
    network.edges = list(firsts.values())
