"""Reads the text of a pattern, in the syntax of GQL and Cypher, and shows any mistake at its place."""

import re
import threading
from collections.abc import Sequence
from typing import NamedTuple

import pyparsing as pp

from pregel.engine.patterns.mistakes import mistake_in
from pregel.engine.patterns.pattern import MAX_EDGES, MAX_VERTICES, Pattern, PatternEdge
from pregel.errors import BadParameter
from pregel.schema.mentions import field, option

MAX_CHARACTERS = 5_000


class _Vertex(NamedTuple):
    at: int  # its position in the text
    name: str | None


class _Arrow(NamedTuple):
    at: int
    name: str | None
    points_left: bool
    points_right: bool


class _Path(NamedTuple):
    at: int
    is_negated: bool
    vertices: Sequence[_Vertex]
    arrows: Sequence[_Arrow]  # The i-th stands between the i-th vertex and the next.


class _Mistake(Exception):
    def __init__(self, at: int, cause: str) -> None:
        self.at, self.cause = at, cause


def parse(text: str) -> Pattern:
    """Raises `BadParameter` for a pattern that is malformed, too large or not connected."""
    if len(text) > MAX_CHARACTERS:
        raise BadParameter(
            f"bad {field('pattern')}: it has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}"
        )
    # The parser knows only ASCII's whitespace, and would count a tab as several characters.
    text = re.sub(r"[^\S\n]", " ", text)
    try:
        return _pattern_of(_paths_in(text))
    except _Mistake as mistake:
        raise mistake_in("pattern", text, mistake.at, mistake.cause) from None


def _grammar() -> pp.ParserElement:
    """After a `-` between two elements the parser does not backtrack, so it fails where the mistake is."""
    # Python's `\w` leaves out combining marks, without which many scripts cannot spell a word.
    word = pp.Regex(r"(?:\w|[^\x00-\x7f\s])+").add_condition(lambda found: found[0].isidentifier())
    name = pp.Opt(word("name"))
    dash = pp.Literal("-").set_name("'-'")

    vertex = pp.Literal("(").set_name("a vertex, such as (a)") - name + pp.Literal(")").set_name("')'")
    vertex.set_parse_action(lambda _, at, found: [_Vertex(at, found.name or None)])

    brackets = pp.Literal("[") - name + pp.Literal("]").set_name("']'") + dash
    start = (pp.Literal("<")("left") - dash) | dash
    arrow = start + pp.Opt(brackets | dash) + pp.Opt(pp.Literal(">")("right"))
    arrow.set_parse_action(_arrow_of)

    negation = pp.Opt(pp.CaselessKeyword("NOT")("negated"))
    path = negation + vertex + pp.ZeroOrMore(arrow - vertex)
    path.set_parse_action(_path_of)
    end = pp.StringEnd().set_name("an edge such as ->, a comma, or the end")
    return (path + pp.ZeroOrMore(pp.Suppress(",") - path) + end).streamline()


def _arrow_of(text: str, at: int, found: pp.ParseResults) -> list[_Arrow]:
    return [_Arrow(_skip(text, at), found.name or None, "left" in found, "right" in found)]


def _path_of(text: str, at: int, found: pp.ParseResults) -> list[_Path]:
    vertices = [each for each in found if isinstance(each, _Vertex)]
    arrows = [each for each in found if isinstance(each, _Arrow)]
    return [_Path(_skip(text, at), "negated" in found, vertices, arrows)]


def _skip(text: str, at: int) -> int:
    """The position of the next character that is not whitespace."""
    return len(text) - len(text[at:].lstrip())


_GRAMMAR = _grammar()
_PARSING = threading.Lock()  # pyparsing learns each action's arguments by trial, which threads would confuse.

# What people bring from Cypher and GraphFrames, by how the text goes on where the parser stopped.
_WAYS_OUT = {
    r":": f"a pattern has no labels or types: test a column in {option('where')}, as in a.kind = 'Person'",
    r"\{\s*[\d,]|[*+]": "an edge has no variable length: write out each edge, with a pattern for each length",
    r"\{": f"a pattern has no properties: test them in {option('where')}, as in a.name = 'Ada'",
    r"(optional\s+)?match\b": "leave out MATCH, and put commas between the paths",
    r"where\b": f"leave out WHERE, and give the condition as {option('where')}",
    r"return\b": f"leave out RETURN, and name the columns in {option('select')}",
    r"limit\b": f"leave out LIMIT, and give the number as {option('limit')}",
    r"!": "write NOT for an edge that must be absent, as in NOT (a)->(b)",
    r";\s*$": "leave out the semicolon",
    r";|and\b": "put a comma between two paths",
    r"\w+\s*=": "a path has no name: name its vertices and edges",
}


def _paths_in(text: str) -> list[_Path]:
    try:
        with _PARSING:
            return list(_GRAMMAR.parse_string(text))
    except pp.ParseBaseException as error:
        at, expected = _skip(text, error.loc), error.msg.removeprefix("Expected ")
    for start, way_out in _WAYS_OUT.items():
        if re.match(start, text[at:], re.IGNORECASE):
            raise _Mistake(at, way_out)
    if text[:at].rstrip().endswith(("(", "[")) and text[at:]:
        raise _Mistake(at, f"expected {expected} or a name, which begins with a letter and has no quotes")
    raise _Mistake(at, f"expected {expected}")


def _pattern_of(paths: Sequence[_Path]) -> Pattern:
    present = [path for path in paths if not path.is_negated]
    negated = [path for path in paths if path.is_negated]
    _check_arrows([arrow for path in paths for arrow in path.arrows])
    _check_names(paths)
    vertices: list[_Vertex] = []  # each one where it first appears
    edges = [edge for path in present for edge in _edges_of(path, _numbers_of(path, vertices))]
    names = tuple(vertex.name for vertex in vertices)
    absent = tuple(_absent_edge(path, names) for path in negated)
    _check_connected(vertices, edges)
    return Pattern(names, tuple(edges), absent)


def _check_arrows(arrows: Sequence[_Arrow]) -> None:
    if len(arrows) > MAX_EDGES:
        raise _Mistake(arrows[MAX_EDGES].at, f"a pattern has at most {MAX_EDGES} edges")
    for arrow in arrows:
        if arrow.points_left and arrow.points_right:
            way_out = "write (a)-(b) for an edge either way, or (a)->(b)->(a) for an edge each way"
            raise _Mistake(arrow.at, f"an edge has at most one arrowhead: {way_out}")


def _check_names(paths: Sequence[_Path]) -> None:
    first_uses: dict[str, _Vertex | _Arrow] = {}
    parts: list[_Vertex | _Arrow] = [vertex for path in paths for vertex in path.vertices]
    parts += [arrow for path in paths for arrow in path.arrows]
    for part in sorted(parts, key=lambda part: part.at):
        if part.name is None or (first := first_uses.setdefault(part.name.casefold(), part)) is part:
            continue
        if first.name != part.name:
            cause = f"{first.name!r} and {part.name!r} differ only in case, which filters ignore"
            raise _Mistake(part.at, f"{cause}: spell them alike, or rename one")
        if type(first) is not type(part):
            raise _Mistake(part.at, f"{part.name!r} names both a vertex and an edge: rename one")
        if isinstance(part, _Arrow):
            raise _Mistake(part.at, f"{part.name!r} names two edges: rename one")


def _numbers_of(path: _Path, known: list[_Vertex]) -> list[int]:
    """The numbers of a path's vertices. Those that are new are added to `known`."""
    numbers = []
    for vertex in path.vertices:
        names = [each.name for each in known]
        if vertex.name is not None and vertex.name in names:
            numbers.append(names.index(vertex.name))
        elif len(known) == MAX_VERTICES:
            raise _Mistake(vertex.at, f"a pattern has at most {MAX_VERTICES} vertices")
        else:
            numbers.append(len(known))
            known.append(vertex)
    return numbers


def _edges_of(path: _Path, numbers: Sequence[int]) -> list[PatternEdge]:
    edges = []
    for arrow, left, right in zip(path.arrows, numbers, numbers[1:], strict=False):
        source, target = (right, left) if arrow.points_left else (left, right)
        edges.append(PatternEdge(arrow.name, source, target, arrow.points_left or arrow.points_right))
    return edges


def _absent_edge(path: _Path, names: Sequence[str | None]) -> PatternEdge:
    if not path.arrows:
        raise _Mistake(path.at, "NOT takes an edge, as in NOT (a)->(b)")
    if path.arrows[1:]:
        raise _Mistake(path.arrows[1].at, "NOT takes one edge: give each absent edge a NOT of its own")
    if path.arrows[0].name is not None:
        raise _Mistake(path.arrows[0].at, "an edge after NOT does not exist, so leave out its name")
    for vertex in path.vertices:
        if vertex.name is None:
            way_out = f"for a vertex that has no edge out, put a.out_degree = 0 in {option('where')}"
            raise _Mistake(vertex.at, f"NOT joins two vertices that other paths name: {way_out}")
        if vertex.name not in names:
            cause = f"NOT joins two vertices that other paths name, and none names {vertex.name!r}"
            raise _Mistake(vertex.at, cause)
    return _edges_of(path, [names.index(vertex.name) for vertex in path.vertices])[0]


def _check_connected(vertices: Sequence[_Vertex], edges: Sequence[PatternEdge]) -> None:
    reached = {0}
    for _ in vertices:
        for edge in edges:
            if edge.source in reached or edge.target in reached:
                reached |= {edge.source, edge.target}
    for number, vertex in enumerate(vertices):
        if number not in reached:
            way_out = "let the paths share a named vertex, or match them separately"
            raise _Mistake(vertex.at, f"this path is not connected to the first: {way_out}")
