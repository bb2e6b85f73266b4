"""Turns documents into edge lists and tables of vertices.

One task holds each document in memory, and writes it as Parquet, just as a client does with a networkx graph.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pregel.errors import BadInput
from pregel.graph.building.blocks import Scratch
from pregel.ingest import memory
from pregel.ingest.documents import dot, gexf, gml, graphml, node_link, pajek
from pregel.ingest.documents.network import Network
from pregel.ingest.edgelist.cells import NUMBER, excerpt, prefixing_errors
from pregel.ingest.edgelist.lists import EdgeList
from pregel.ingest.edgelist.parquet import open_parquet
from pregel.ingest.edgelist.rows import NOT_UTF8
from pregel.ingest.folders import Files
from pregel.ingest.options import IngestOptions
from pregel.mapreduce.input_files import InputFile
from pregel.mapreduce.runner import Runner
from pregel.schema.mentions import option
from pregel.storage import Location

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")
_READERS: dict[str, Callable[[bytes, InputFile], Network]] = {
    "dot": dot.read,
    "gexf": gexf.read,
    "gml": gml.read,
    "graphml": graphml.read,
    "pajek": pajek.read,
}


@dataclass(frozen=True)
class Document(EdgeList):
    """A placeholder for the edge list that `convert_documents` will make. Its direction is not yet known."""


def convert_documents(
    sources: Sequence[EdgeList], options: IngestOptions, runner: Runner, scratch: Scratch
) -> tuple[list[EdgeList], Files, list[str]]:
    """The sources with Parquet for each document, the tables of those documents' vertices, and warnings."""
    lists, tables, warnings = list(sources), Files(), list[str]()
    places = [at for at, source in enumerate(lists) if isinstance(source, Document)]
    tasks = [(lists[at], options, scratch.file("graph", at), scratch.file("nodes", at)) for at in places]
    results = runner.run("Parsing documents", _convert, tasks)
    for at, (edges, has_attributes, more) in zip(places, results, strict=True):
        lists[at] = edges
        tables |= {scratch.file("nodes", at): ()} if has_attributes else {}
        warnings += more
    return lists, tables, warnings


def _convert(
    document: Document, options: IngestOptions, edges: Location, nodes: Location
) -> tuple[EdgeList, bool, list[str]]:
    file, network = document.file, _read(document, options)
    if network.skipped and options.keeps_every_column:
        raise BadInput(
            f"{file.path}: {network.skipped[0]}. Correct it, or use {option('edge_columns', '*')} "
            "to read the network without it"
        )
    if document.format == node_link.FORMAT:  # Its reader has applied the option to the links.
        options = options.model_copy(update={"columns": None})
    graph = _as_graph(network, options.undirected)
    with prefixing_errors(file.path):
        tables = memory.graph_tables(graph, options.model_copy(update={"columns": None}))
    if tables.vertices is not None:
        memory.save(tables.vertices, nodes)
    given = dict(tables.options) | ({"columns": options.columns} if options.columns else {})
    reading = IngestOptions.model_validate(options.model_dump() | given)
    parquet = open_parquet(InputFile.open(memory.save(tables.edges, edges)), reading)
    parquet = replace(parquet, format=document.format)
    warnings = [f"{file.path.name}: {part}, and was dropped" for part in network.skipped]
    return parquet, tables.vertices is not None, warnings


def _read(document: Document, options: IngestOptions) -> Network:
    file = document.file
    try:
        content = file.content()
        if document.format == node_link.FORMAT:
            network = node_link.read(content, file, options)
        else:
            network = _READERS[document.format](content, file)
        for edge in network.edges:
            if isinstance(weight := edge.attributes.get("weight"), str):
                edge.attributes["weight"] = _as_weight(weight)
        return network
    except (BadInput, MemoryError):
        raise
    except UnicodeDecodeError:
        raise BadInput(f"{file.path} {NOT_UTF8}") from None
    except Exception as error:  # The libraries let errors of many classes through.
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:200]
        raise BadInput(f"{file.path} cannot be read as {document.format}: {cause}") from None


def _as_weight(text: str) -> float:
    if not re.fullmatch(NUMBER, text.strip()):
        raise ValueError(f"the weight {excerpt(text)} is not a finite number")
    return float(text)


def _as_graph(network: Network, undirected: bool) -> Any:
    """Among directed edges, an undirected one is two. Parallel edges make a multigraph."""
    import networkx as nx

    names = dict.fromkeys([*network.vertices, *(end for edge in network.edges for end in edge[:2])])
    integers = all(_INTEGER.fullmatch(name) and -(2**63) <= int(name) < 2**63 for name in names)
    keys = {name: int(name) if integers else name for name in names}
    directed = any(edge.directed for edge in network.edges) if network.edges else network.directed
    graph = nx.MultiDiGraph() if directed else nx.MultiGraph()
    graph.add_nodes_from((key, network.vertices.get(name, {})) for name, key in keys.items())
    for source, target, attributes, is_directed in network.edges:
        graph.add_edges_from([(keys[source], keys[target], attributes)])
        if directed and not (is_directed or undirected or source == target):
            graph.add_edges_from([(keys[target], keys[source], attributes)])
    simple = (nx.DiGraph if directed else nx.Graph)(graph)
    return simple if simple.number_of_edges() == graph.number_of_edges() else graph
