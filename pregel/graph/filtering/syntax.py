"""Checks that a filter is one SQL expression over one row, whose work is bounded, and rewrites its names.

The text may come from anyone who can reach a server. DuckDB parses it, and only the kinds of node and the
functions listed here are let through. What runs is printed from the checked tree, never the user's text.
"""

import itertools
import json
import re
from collections.abc import Callable, Iterator
from typing import Any

import duckdb

from pregel.errors import BadParameter, did_you_mean
from pregel.graph.filtering.causes import syntax_cause

MAX_CHARACTERS = 10_000
MAX_NODES = 20_000
MAX_DEPTH = 100

# Each gives the same answer every time, since an edge is tested at both its ends, and returns about as much
# as it is given.
_FUNCTIONS = """
    + - * / // % ** ^ || & | << >> ^@ abs ceil ceiling floor round trunc sign sqrt exp ln log10 log2 pow power
    least greatest isnan isinf isfinite lower upper lcase ucase length len trim ltrim rtrim left right substr
    substring concat contains starts_with ends_with prefix suffix strip_accents strpos position instr
    regexp_matches regexp_full_match year month day hour minute second quarter week dayofweek dayofyear isodow
    date_part datepart date_trunc datetrunc date_diff datediff epoch make_date to_years to_months to_weeks
    to_days to_hours to_minutes to_seconds list_value list_contains list_has array_contains list_extract
"""
_TYPES = """
    boolean bool tinyint smallint integer int bigint float real double decimal numeric varchar text date time
    timestamp timestamptz interval
"""
_CLASSES = ("BETWEEN", "CASE", "CAST", "COMPARISON", "CONJUNCTION", "CONSTANT", "OPERATOR", "TYPE")
# Each form of LIKE, with whether it is negated and the flags of its regular expression.
_LIKE = {"~~": (False, "s"), "!~~": (True, "s"), "~~*": (False, "si"), "!~~*": (True, "si")}


Node = dict[str, Any]


class FilterMistake(BadParameter):
    """A mistake whose place in the filter is known."""

    offset = 0  # in bytes of UTF-8

    @classmethod
    def at(cls, location: int, message: str) -> "FilterMistake":
        """DuckDB counts a location from the start of the SELECT that holds the filter."""
        mistake = cls(message)
        mistake.offset = max(location - len("SELECT "), 0)
        return mistake


class Expression:
    """A filter's checked syntax tree. It reads the columns in `names`, and calls the i-th of them `c<i>`."""

    def __init__(self, connection: Any, text: str, find_column: Callable[[str], str]) -> None:
        self._connection = connection
        self.root = _one_expression(connection, text)
        walk = _Walk(self, find_column)
        walk.visit(self.root, 0)
        self.names = walk.used

    def column_of(self, reference: Node) -> str:
        return self.names[int(reference["column_names"][0].removeprefix("c"))]

    def columns_in(self, node: Node) -> list[str]:
        """The columns that a part of the tree reads, as they first appear."""
        return list(dict.fromkeys(map(self.column_of, _references(node))))

    def select_alone(self, node: Node) -> str:
        """Prints a SELECT of one part of the tree, which calls the i-th of its own columns `c<i>`."""
        names, copy = self.columns_in(node), json.loads(json.dumps(node))
        for reference in _references(copy):
            reference["column_names"] = [f"c{names.index(self.column_of(reference))}"]
        return self.select([copy])

    def parse(self, sql: str) -> Node:
        """The tree of an expression that is our own, and so needs no check."""
        node: Node = _parse(self._connection, f"SELECT {sql}")["statements"][0]["node"]["select_list"][0]
        return node

    def wrap(self, node: Node, sql: str, operand: Node | None = None) -> None:
        """Replaces a node by an expression in which `operand` stands for it, or for the node given."""
        inner = dict(operand or node)

        def filled(part: Any) -> Any:
            if isinstance(part, list):
                return list(map(filled, part))
            if not isinstance(part, dict):
                return part
            if part.get("column_names") == ["operand"]:
                return inner
            return {name: filled(child) for name, child in part.items()}

        replace_node(node, filled(self.parse(sql)))

    def select(self, nodes: list[Node]) -> str:
        """Prints a SELECT of these parts of the tree."""
        tree = _parse(self._connection, "SELECT 1")
        tree["statements"][0]["node"]["select_list"] = nodes
        printed = self._connection.execute("SELECT json_deserialize_sql(?::JSON)", [json.dumps(tree)])
        return str(printed.fetchall()[0][0])


def nodes_in(part: Any) -> Iterator[Node]:
    """Every expression in a part of the tree, the inner ones first."""
    if isinstance(part, list | dict):
        for inner in part.values() if isinstance(part, dict) else part:
            yield from nodes_in(inner)
        if isinstance(part, dict) and "class" in part:
            yield part


def _references(node: Node) -> list[Node]:
    """The references to columns. Our own rewrites add others, to the argument of a lambda."""
    columns = (inner for inner in nodes_in(node) if inner["class"] == "COLUMN_REF")
    return [column for column in columns if re.fullmatch(r"c\d+", column["column_names"][0])]


def replace_node(old: Node, new: Node) -> None:
    old.clear()
    old.update(new)


def arguments(function: Node) -> list[Node]:
    return [argument["expression"] for argument in function["arguments"]]


def _one_expression(connection: Any, text: str) -> Node:
    if len(text) > MAX_CHARACTERS:
        raise BadParameter(f"a filter has at most {MAX_CHARACTERS:,} characters: join a table instead")
    if "\0" in text or text != text.encode(errors="replace").decode():
        raise BadParameter("the filter holds a character that is not text")
    _refuse_simple_cases(text)
    tree, bare = _parse(connection, f"SELECT {text}"), _parse(connection, "SELECT 1")
    statements = tree["statements"]
    node = statements[0]["node"] if len(statements) == 1 else {}
    expressions = node.get("select_list", [])
    if (
        len(expressions) != 1
        or expressions[0].get("alias")
        or _clauses(node) != _clauses(bare["statements"][0]["node"])
    ):
        raise BadParameter("a filter is one expression, such as amount > 10, with no statement or clause")
    root: Node = expressions[0]
    return root


def _parse(connection: Any, sql: str) -> Any:
    try:
        tree = json.loads(connection.execute("SELECT json_serialize_sql(?::VARCHAR)", [sql]).fetchall()[0][0])
    except RecursionError:
        raise BadParameter(f"the filter is nested more than {MAX_DEPTH} deep") from None
    if tree.get("error"):
        cause = "it is not one expression"
        if tree.get("error_type") == "parser":
            cause = syntax_cause(tree["error_message"], sql.removeprefix("SELECT "))
        location = int(tree.get("position") or len(sql.encode()))
        raise FilterMistake.at(location, cause[:300])
    return tree


def _clauses(node: dict[str, Any]) -> str:
    rest = json.dumps({name: part for name, part in node.items() if name != "select_list"})
    return re.sub(r'"query_location\w*": \d+', "", rest)


def _refuse_simple_cases(text: str) -> None:
    """The parser copies the operand of `CASE x WHEN` for each branch, so nesting those doubles its work."""
    content = text.encode()
    words = [content[start : start + 4].upper() for start, _ in duckdb.tokenize(text)]
    if sum(word == b"CASE" and after != b"WHEN" for word, after in itertools.pairwise([*words, b""])) > 1:
        raise BadParameter("a filter may have one CASE x WHEN: write the others as CASE WHEN x = ...")


class _Walk:
    def __init__(self, expression: Expression, find_column: Callable[[str], str]) -> None:
        self._expression, self._find_column = expression, find_column
        self.used: list[str] = []

    def visit(self, part: Any, depth: int) -> int:
        """Checks any part of the tree, and returns how many nodes it may grow to when DuckDB plans it."""
        if isinstance(part, list):
            return sum(self.visit(item, depth) for item in part)
        if not isinstance(part, dict):
            return 0
        if "class" not in part:
            return self.visit(list(part.values()), depth)
        if depth > MAX_DEPTH:
            raise BadParameter(f"the filter is nested more than {MAX_DEPTH} deep")
        try:
            self._check(part)
        except BadParameter as error:
            raise FilterMistake.at(part.get("query_location", 0), str(error)) from None
        size = 1 + self.visit(list(part.values()), depth + 1)
        if part["class"] == "BETWEEN":
            size *= 2
        elif part["type"] in ("COMPARE_IN", "COMPARE_NOT_IN"):
            size += (len(part["children"]) - 2) * json.dumps(part["children"][0]).count('"class"')
            size *= 1 + 4 * ("_IN" in json.dumps(part["children"]))
        if size > MAX_NODES:
            raise BadParameter("the filter is too complex: apply its parts one after another")
        if part["class"] == "FUNCTION" and part["function_name"] in _LIKE:
            self._rewrite_like(part)
        elif part.get("function_name", "").lower() == "isnan" and len(arguments(part)) == 1:
            self._expression.wrap(part, "operand IS NULL", arguments(part)[0])  # NaN counts as null.
        return size

    def _check(self, node: dict[str, Any]) -> None:
        kind = node["class"]
        if kind == "COLUMN_REF":
            name = self._column(".".join(node["column_names"]))
            self.used += [name] * (name not in self.used)
            node["column_names"] = [f"c{self.used.index(name)}"]
        elif kind == "FUNCTION":
            if (name := node["function_name"].lower()) not in _FUNCTIONS.split() and name not in _LIKE:
                way_out = did_you_mean(name, _FUNCTIONS.split(), "the manual lists what it can")
                raise BadParameter(f"a filter cannot use {name[:80]!r}: {way_out}")
        elif kind not in _CLASSES:
            raise BadParameter(f"a filter sees one row, and cannot hold a {kind.lower().replace('_', ' ')}")
        elif kind == "TYPE" and node["type_name"].lower() not in _TYPES.split():
            raise BadParameter(f"a filter cannot cast to {node['type_name'][:80]}")

    def _column(self, given: str) -> str:
        try:
            return self._find_column(given)
        except BadParameter as error:
            if "did you mean" in str(error) or "." in given:
                raise
            raise BadParameter(f"{error}. Text goes in plain single quotes, as in 'Oslo'") from None

    def _rewrite_like(self, node: dict[str, Any]) -> None:
        """DuckDB's LIKE backtracks, which a pattern can make endless. Its regular expressions never do."""
        (negated, flags), (subject, pattern) = _LIKE[node["function_name"]], arguments(node)
        if pattern.get("literal", {}).get("kind") != "STRING":
            raise BadParameter("the pattern of LIKE must be text in quotes: for a column, use contains()")
        text = pattern["literal"].get("text", "")
        regex = "".join({"%": ".*", "_": "."}.get(letter, f"\\x{{{ord(letter):x}}}") for letter in text)
        sql = f"{'NOT ' * negated}regexp_full_match(operand, '{regex}', '{flags}')"
        self._expression.wrap(node, sql, subject)
