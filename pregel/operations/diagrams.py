"""Puts the row of a match back on its pattern, so that it can be drawn."""

from collections.abc import Mapping
from typing import Any

from pregel.engine.patterns.names import KEY, unquoted
from pregel.engine.patterns.pattern import Pattern
from pregel.graph.keys import Keys
from pregel.graph.stored import SLOT_OF_ID, StoredGraph
from pregel.schema.diagrams import Diagram, DiagramEdge, DiagramVertex

_ENDS = ("source", "target")

Ends = dict[str, int | str]  # an edge's `source` and `target`, as far as the row has them


def of_pattern(pattern: Pattern) -> Diagram:
    edges = [DiagramEdge(**edge._asdict(), is_absent=False) for edge in pattern.edges]
    edges += [DiagramEdge(**edge._asdict(), is_absent=True) for edge in pattern.absent]
    return Diagram(vertices=[DiagramVertex(name=name) for name in pattern.vertices], edges=edges)


def of_match(
    pattern: Pattern, row: Mapping[str, Any], is_directed: bool, searched: StoredGraph | None
) -> Diagram:
    """An edge is directed only where its direction is certain, and then `source` is its real source.

    `row` is as JSON has it. `searched` is the graph, if that still has the very edges that were searched.
    """
    diagram = of_pattern(pattern)
    ends = _place_cells(diagram, row)
    for edge in diagram.edges:
        edge.is_directed &= is_directed
    # A key tells of the direction of an edge, whose other end may then tell of another key.
    for _ in range(len(diagram.vertices) + 1):
        for edge in diagram.edges:
            if edge.name in ends:
                _use_ends(diagram, edge, ends[edge.name], is_directed)
    if is_directed and searched is not None:
        for edge in diagram.edges:
            if not edge.is_directed and not edge.is_absent:
                _look_up_direction(diagram, edge, searched)
    return diagram


def _place_cells(diagram: Diagram, row: Mapping[str, Any]) -> dict[str | None, Ends]:
    """Gives each cell to its vertex or edge. Returns the selected ends of edges, by the edges' names."""
    vertices = {vertex.name.casefold(): vertex for vertex in diagram.vertices if vertex.name}
    edges = {edge.name.casefold(): edge for edge in diagram.edges if edge.name}
    ends: dict[str | None, Ends] = {}
    for heading, cell in row.items():
        name, _, column = unquoted(heading).partition(".")
        element = vertices.get(name.casefold()) or edges[name.casefold()]
        if isinstance(element, DiagramVertex) and column.casefold() in ("", KEY):
            element.key = cell
            diagram.key_columns.append(heading)
        elif isinstance(element, DiagramEdge) and column.casefold() in _ENDS:
            ends.setdefault(element.name, {})[column.casefold()] = cell
            diagram.key_columns.append(heading)
        else:
            element.cells[column] = cell
    return ends


def _use_ends(diagram: Diagram, edge: DiagramEdge, ends: Ends, is_directed: bool) -> None:
    """Learns an edge's direction, and the keys of its vertices, from its selected ends."""
    if not edge.is_directed:
        first, second = diagram.vertices[edge.source].key, diagram.vertices[edge.target].key
        end, key = next(iter(ends.items()))
        if first is None and second is None:
            return
        is_at_first = key == first if first is not None else key != second
        if is_at_first != (end == "source"):
            edge.source, edge.target = edge.target, edge.source
        edge.is_directed = is_directed
    for end, key in ends.items():
        diagram.vertices[edge.source if end == "source" else edge.target].key = key


def _look_up_direction(diagram: Diagram, edge: DiagramEdge, graph: StoredGraph) -> None:
    """If the graph joins the two vertices in only one direction, the match has used that one."""
    ends = diagram.vertices[edge.source].key, diagram.vertices[edge.target].key
    if None in ends:
        return
    first, second = graph.array(SLOT_OF_ID)[Keys(graph).find_each(ends)].tolist()
    goes_forth, goes_back = (second in graph.edges_of(first, side)[0] for side in graph.sides)
    edge.is_directed = goes_forth != goes_back or first == second
    if goes_back and not goes_forth:
        edge.source, edge.target = edge.target, edge.source
