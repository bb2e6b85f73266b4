"""Reads GML through networkx."""

import re

from pregel.ingest.documents.network import Edge, Network
from pregel.mapreduce.input_files import InputFile


def read(content: bytes, file: InputFile) -> Network:
    """networkx refuses repeated edges unless a file declares a multigraph, which few writers do."""
    import networkx as nx

    text = re.sub(r"(?m)^\s*multigraph\s+\d", "", content.decode("utf-8-sig"))
    text = re.sub(r"(?m)^(\s*graph\s*\[)", r"\1 multigraph 1 ", text, count=1)
    # igraph writes NaN and Inf, which networkx knows only in capitals.
    text = re.sub(r'("[^"]*")|(?<=\w )[-+]?(?:NaN|Inf)\b', lambda found: found[1] or found[0].upper(), text)
    graph = nx.parse_gml(text, label="id")
    network = Network(directed := graph.is_directed())
    network.vertices = {str(key): attributes for key, attributes in graph.nodes(data=True)}
    network.edges = [Edge(str(u), str(v), data, directed) for u, v, data in graph.edges(data=True)]
    network.key_by("label")
    return network
