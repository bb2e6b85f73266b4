"""Reads a query, and cuts its filter at the ANDs so that each part is applied as early as it can be.

A part about one vertex, or about one edge and its ends, filters the graph before the search. A comparison
whose sides each read one vertex or edge is tested in the search, as soon as both are bound. The rest is
applied to batches of finished matches.
"""

import collections
import copy
import functools
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import duckdb

from pregel.engine.patterns.mistakes import mistake_in
from pregel.engine.patterns.names import KEY, Names, Reference, unquoted
from pregel.engine.patterns.pattern import EQUAL, GREATER, LESS
from pregel.engine.patterns.syntax import parse
from pregel.engine.plan import Query
from pregel.errors import BadParameter
from pregel.graph.filtering.causes import advice_on_quotes
from pregel.graph.filtering.sandbox import Sandbox
from pregel.graph.filtering.syntax import Expression, FilterMistake, Node
from pregel.graph.stored import StoredGraph
from pregel.graph.table import EdgeTable
from pregel.schema.mentions import field, option

MAX_COMPARISONS = 32  # Each takes memory for every edge, so any more are applied to finished matches.

_OUTCOMES = {
    "COMPARE_LESSTHAN": LESS,
    "COMPARE_LESSTHANOREQUALTO": LESS | EQUAL,
    "COMPARE_EQUAL": EQUAL,
    "COMPARE_NOTEQUAL": LESS | GREATER,
    "COMPARE_GREATERTHANOREQUALTO": GREATER | EQUAL,
    "COMPARE_GREATERTHAN": GREATER,
}
_INTEGER = r"(TINY|SMALL|BIG)INT|INTEGER"
# Two sides are compared in the search only if both types are in one of these families.
_FAMILIES = (rf"{_INTEGER}|DOUBLE|DECIMAL\(.*\)", "DATE|TIMESTAMP", "VARCHAR", "BOOLEAN")


class Formula(NamedTuple):
    """An expression for the sandbox, which calls the i-th of its inputs `c<i>`."""

    select: str | None  # None stands for the only input, as it is.
    inputs: tuple[Reference, ...]

    def renumbered(self, elements: Mapping[int, int]) -> "Formula":
        inputs = (Reference(elements[element], column) for element, column in self.inputs)
        return Formula(self.select, tuple(inputs))


class Comparison(NamedTuple):
    """Each side reads one element, and both have the same type."""

    left: Formula
    outcomes: int  # those of LESS, EQUAL and GREATER that pass
    right: Formula


def check(query: Query, graph: StoredGraph) -> None:
    """Raises `BadParameter` for all mistakes that can be told without a search."""
    Conditions(query, graph)


class Conditions:
    def __init__(self, query: Query, graph: StoredGraph) -> None:
        self.pattern, self.table = parse(query.pattern), EdgeTable(graph)
        self.names = Names(self.pattern, self.table)
        self.filters: dict[int, Formula] = {}  # by element
        self.ordered: set[tuple[int, int]] = set()  # pairs of vertices whose first has the smaller key
        self.comparisons: list[Comparison] = []
        self.rest: Formula | None = None
        try:
            self.selected = self._read_selection(query)
        except BadParameter as error:
            raise BadParameter(f"bad {field('select')}: {error}") from None
        if query.where is None:
            return
        try:
            self._read_filter(query.where)
        except FilterMistake as error:
            at = len(query.where.encode()[: error.offset].decode(errors="ignore"))
            advice = self._advice_on_quotes(query.where) or self._advice_on_keywords(error)
            raise mistake_in("where", query.where, at, f"{error}{advice}") from None
        except BadParameter as error:
            raise BadParameter(
                f"bad {field('where')}: {error}{self._advice_on_quotes(query.where)}"
            ) from None

    @functools.cached_property
    def sandbox(self) -> Sandbox:
        return Sandbox()

    def _advice_on_quotes(self, text: str) -> str:
        return advice_on_quotes(text, [*self.table.filter_names, *self.table.vertices.filter_names])

    def _advice_on_keywords(self, error: FilterMistake) -> str:
        """People name vertices `from` and `to`, which SQL reserves."""
        names = [*self.pattern.vertices, *(edge.name for edge in self.pattern.edges)]
        reserved = self.sandbox.reserved_words() if "out of place" in str(error) else ()
        quoted = [f'"{name}"' for name in names if name and name.lower() in reserved]
        advice = f". Write {' and '.join(quoted)} in double quotes, since SQL reserves such words"
        return advice if quoted else ""

    def _read_selection(self, query: Query) -> dict[str, Reference]:
        given = query.select or [name for name in self.pattern.vertices if name]
        if not given and not query.count:
            raise BadParameter(
                f"the pattern names no vertex: name one, as in (a), or use {option('count', True)}"
            )
        selected: dict[str, Reference] = {}
        for name in (each for text in given for each in self.names.expanded(text.strip())):
            heading = unquoted(name)
            if heading.casefold() in map(str.casefold, selected):
                raise BadParameter(f"it lists {name!r:.200} twice")
            try:
                selected[heading] = self.names.find(heading)
            except BadParameter:
                if re.search(r"(?i)\sAS\s|[-+*/(]", name):
                    raise BadParameter(f"it takes names such as x.amount, and not {name!r:.200}") from None
                raise
        return selected

    def _read_filter(self, text: str) -> None:
        self._references: dict[str, Reference] = {}

        def find_column(given: str) -> str:
            reference = self.names.find(given)
            self._references[name := self.names.spelled(reference)] = reference
            return name

        self._expression: Expression = self.sandbox.read_filter(
            text, "match", find_column, lambda name: self.names.no_cells(self._references[name])
        )
        parts: dict[int | None, list[Node]] = collections.defaultdict(list)
        for part in self._conjuncts(self._expression.root):
            if not self._take_comparison(part):
                parts[self._home_of(self._elements(part))].append(part)
        for element, nodes in parts.items():
            conjunction = self._expression.parse("true AND true") | {"children": nodes}
            formula = self._formula(conjunction if nodes[1:] else self._cast(nodes[0], "BOOLEAN"))
            if element is None:
                self.rest = formula
            else:
                self.filters[element] = formula

    def _conjuncts(self, node: Node) -> Iterator[Node]:
        if node["type"] == "CONJUNCTION_AND":
            for child in node["children"]:
                yield from self._conjuncts(child)
        elif node["type"] == "COMPARE_BETWEEN" and len(self._elements(node)) > 1:
            yield self._expression.parse("0 >= 0") | {"left": node["input"], "right": node["lower"]}
            yield self._expression.parse("0 <= 0") | {"left": node["input"], "right": node["upper"]}
        else:
            yield node

    def _elements(self, node: Node) -> set[int]:
        return {self._references[name].element for name in self._expression.columns_in(node)}

    def _home_of(self, elements: set[int]) -> int | None:
        """The vertex or the edge whose filter can read all these elements, if there is one."""
        if len(elements) <= 1:
            return min(elements, default=0)
        edges = enumerate(self.pattern.edges, len(self.pattern.vertices))
        return next((own for own, edge in edges if elements <= {own, edge.source, edge.target}), None)

    def _take_comparison(self, node: Node) -> bool:
        """Takes a part that the search can test. Returns whether it was one."""
        if node["type"] not in _OUTCOMES:
            return False
        sides, outcomes = [node["left"], node["right"]], _OUTCOMES[node["type"]]
        left, right = map(self._elements, sides)
        if len(left) != 1 or len(right) != 1 or left == right:
            return False
        ends = min(left), min(right)
        formulas = list(map(self._formula, sides))
        if formulas == [Formula(None, (Reference(end, KEY),)) for end in ends] and outcomes != EQUAL:
            # Different vertices never have equal keys, so `a <= b` is `a < b`, and `a <> b` always holds.
            if outcomes != LESS | GREATER:
                self.ordered.add(ends if outcomes & LESS else (ends[1], ends[0]))
            return True
        if len(self.comparisons) == MAX_COMPARISONS or not (typed := self._in_one_type(sides)):
            return False
        self.comparisons.append(Comparison(self._formula(typed[0]), outcomes, self._formula(typed[1])))
        return True

    def _in_one_type(self, sides: list[Node]) -> list[Node] | None:
        """The two sides, converted as DuckDB would convert them to compare them."""
        kinds = list(map(str, self.sandbox.types(self._expression.select(sides))))
        if not any(all(re.fullmatch(family, kind) for kind in kinds) for family in _FAMILIES):
            return None
        if kinds[0] == kinds[1] or all(re.fullmatch(_INTEGER, kind) for kind in kinds):
            return sides
        try:
            (common,) = map(str, self.sandbox.types(f"SELECT coalesce(NULL::{kinds[0]}, NULL::{kinds[1]})"))
        except duckdb.Error:
            return None
        if common.startswith("DECIMAL(38"):  # No decimal holds both, and comparing may round otherwise.
            return None
        pairs = zip(sides, kinds, strict=True)
        return [side if kind == common else self._cast(side, common) for side, kind in pairs]

    def _cast(self, node: Node, kind: str) -> Node:
        self._expression.wrap(cast := copy.copy(node), f"operand::{kind}")
        return cast

    def _formula(self, node: Node) -> Formula:
        inputs = tuple(self._references[name] for name in self._expression.columns_in(node))
        return Formula(None if node["class"] == "COLUMN_REF" else self._expression.select_alone(node), inputs)
