"""Makes a filter compare values as its author means, where SQL's implicit conversions would not.

DuckDB drops the offset of a time that it reads as a TIMESTAMP, cuts a quoted constant down to the type of
whatever it is compared with, orders NaN above all numbers, and compares '9' with '10' letter by letter.
This module asks DuckDB for the types of the operands, and then rewrites the syntax tree or refuses it.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from pregel.errors import BadParameter
from pregel.graph import key_types
from pregel.graph.cell_shapes import DATE, NUMERIC
from pregel.graph.filtering.syntax import Expression, Node, arguments, nodes_in, replace_node
from pregel.graph.key_spelling import converted, spelled

_ORDERINGS = ("LESSTHAN", "GREATERTHAN", "BETWEEN")
_LIST_SEARCHES = ("list_contains", "list_has", "array_contains")
_TIME_FUNCTIONS = """
    - year month day hour minute second quarter week dayofweek dayofyear isodow date_part datepart date_trunc
    datetrunc date_diff datediff epoch
"""
# The family of each DuckDB type, by a pattern for its name.
_FAMILIES = {
    "VARCHAR": "text",
    "DOUBLE|FLOAT": "float",
    r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|DECIMAL\(.*\)": "exact",
    r"DATE|TIMESTAMP[\w ]*": "moment",
    "TIME": "time",
}
_NOUNS = {"float": "a number", "exact": "a number", "moment": "a date", "time": "a time"}

_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?\s*", re.IGNORECASE | re.ASCII)
_DATE_AND_TIME = re.compile(r"\s*\d{4}\D\d{1,2}\D\d{1,2}[T ]+\d.*")
_TIME_WITH_OFFSET = re.compile(r"\s*\d{1,2}:[\d:.]+\s*[-+].*")

# The connection's time zone is UTC, so the first cast applies an offset and the second changes nothing.
_IN_UTC = "operand::TIMESTAMPTZ::TIMESTAMP"
_IN_UTC_OR_NULL = "TRY_CAST(operand AS TIMESTAMPTZ)::TIMESTAMP"
# Unlike nullif, this names its operand once, so nesting it does not double the work.
_NAN_AS_NULL = "list_filter([operand], lambda number: NOT isnan(number))[1]"


class OperandGroup(NamedTuple):
    """Operands that DuckDB would convert to one type."""

    operands: list[Node]
    are_compared: bool = False
    are_ordered: bool = False


def fix_conversions(expression: Expression, types_of: Callable[[str], Sequence[Any]]) -> None:
    """Rewrites the expression in place. `types_of` gives the types of the columns that a SELECT returns."""
    nodes = list(nodes_in(expression.root))
    groups = [group for node in nodes if (group := _operand_group(node))]
    time_casts = [node for node in nodes if _cast_type(node) in ("timestamp", "date", "time")]
    operands = [operand for group in groups for operand in group.operands]
    operands += [cast["child"] for cast in time_casts]
    families = _families(expression, operands, types_of)

    for group in groups:
        kinds = [families[id(operand)] for operand in group.operands]
        if group.are_compared and "text" in kinds:
            _check_text(expression, group, kinds)
        for operand, family in zip(group.operands, kinds, strict=True):
            if family == "quoted":
                _read_quoted(expression, operand, kinds)
            elif family == "float" and operand["class"] not in ("COLUMN_REF", "CONSTANT"):
                expression.wrap(operand, _NAN_AS_NULL)
            elif "float" in kinds and re.fullmatch(r"[-\d.]+", _literal(operand, "NUMERIC")):
                # Without an exponent it is a DECIMAL, which may not become the nearest float.
                operand["literal"]["text"] += "e0"
    for cast in time_casts:
        child = cast["child"]
        if _cast_type(cast) == "time":
            _read_quoted(expression, child, ["time"])
        elif families[id(child)] in ("text", "quoted"):
            expression.wrap(child, _IN_UTC_OR_NULL if cast["try_cast"] else _IN_UTC)
    for node in nodes:
        if _function(node) in _TIME_FUNCTIONS.split():
            for argument in arguments(node):
                _read_quoted(expression, argument, ["moment"])


def read_keys(expression: Expression, column_types: Sequence[pa.DataType]) -> None:
    """Reads a constant in quotes as the spelling of a key, where it meets wide keys or a list of them."""
    for node in list(nodes_in(expression.root)):
        is_search = _function(node) in _LIST_SEARCHES
        group = OperandGroup(arguments(node)) if is_search else _operand_group(node)
        if group is None:
            continue
        sources = map(_without_index, group.operands)
        columns = [source["column_names"][0] for source in sources if source["class"] == "COLUMN_REF"]
        kinds = [key_types.item_type(column_types[int(name.removeprefix("c"))]) for name in columns]
        kind = next((wide for wide in filter(key_types.is_wide, kinds) if wide != key_types.UNSIGNED), None)
        for operand in group.operands if kind is not None else ():
            if operand.get("literal", {}).get("kind") == "STRING":
                text = _literal(operand, "STRING")
                if (key := converted(pa.array([text], key_types.TEXT), kind)).null_count:
                    raise BadParameter(f"{text!r:.80} is no key: the keys are {key_types.plural(kind)}")
                replace_node(operand, expression.parse(_as_sql(key)))


def _without_index(node: Node) -> Node:
    """The list, if the node is one of its items, as in `levels[2]`. Otherwise the node itself."""
    if node["type"] == "ARRAY_EXTRACT":
        return dict(node["children"][0])
    return arguments(node)[0] if _function(node) == "list_extract" else node


def _as_sql(key: pa.Array) -> str:
    """The constant for an array's one key."""
    if key_types.is_tuple(key.type):
        return f"row({', '.join(map(_as_sql, key.flatten()))})"
    text = spelled(key)[0].as_py()
    if key.type == key_types.BYTES:
        return f"unhex('{text.removeprefix('0x')}')"
    if key.type == key_types.TEXT:
        return f"decode(unhex('{text.encode().hex()}'))"
    return f"'{text}'::{'UUID' if key.type == key_types.UUID else 'HUGEINT'}"


def _operand_group(node: Node) -> OperandGroup | None:
    are_ordered = any(word in node["type"] for word in _ORDERINGS)
    if node["class"] == "COMPARISON":
        return OperandGroup([node["left"], node["right"]], True, are_ordered)
    if node["class"] == "BETWEEN":
        return OperandGroup([node["input"], node["lower"], node["upper"]], True, True)
    if node["type"] in ("COMPARE_IN", "COMPARE_NOT_IN"):
        return OperandGroup(node["children"], True)
    if node["type"] in ("OPERATOR_COALESCE", "OPERATOR_IS_NULL", "OPERATOR_IS_NOT_NULL"):
        return OperandGroup(node["children"])
    if node["class"] == "CASE":
        return OperandGroup([*(check["then_expr"] for check in node["case_checks"]), node["else_expr"]])
    if _function(node) in ("least", "greatest"):
        return OperandGroup(arguments(node), True, True)
    return None


def _families(
    expression: Expression, operands: list[Node], types_of: Callable[[str], Sequence[Any]]
) -> dict[int, str | None]:
    """By each operand's `id`. A constant in quotes is "quoted", since it has no type of its own yet."""
    families: dict[int, str | None] = {}
    asked = []
    for operand in operands:
        if operand["class"] == "CONSTANT":
            kinds = {"STRING": "quoted", "INTEGER": "exact", "NUMERIC": "exact"}
            families[id(operand)] = kinds.get(operand["literal"]["kind"])
        elif operand["class"] in ("COMPARISON", "BETWEEN", "CONJUNCTION"):
            families[id(operand)] = None
        else:
            asked.append(operand)
    for operand, kind in zip(asked, types_of(expression.select(asked)) if asked else [], strict=True):
        fitting = (family for pattern, family in _FAMILIES.items() if re.fullmatch(pattern, str(kind)))
        families[id(operand)] = next(fitting, None)
    return families


def _check_text(expression: Expression, group: OperandGroup, families: list[str | None]) -> None:
    text = group.operands[families.index("text")]
    for operand, family in zip(group.operands, families, strict=True):
        quoted, other = _literal(operand, "STRING"), _NOUNS.get(family or "")
        advice = "To compare it as text, put the other side in single quotes"
        if group.are_ordered:
            advice = "To compare it letter by letter, cast the other side, as in '10'::TEXT"
            if DATE.fullmatch(quoted.strip()):
                other = "a date"
            elif NUMERIC.fullmatch(quoted.strip()):
                other = "a number"
        if not other:
            continue
        names = [name.replace("\0", ".") for name in expression.columns_in(text)]
        subject = f"what is computed from {names[0]!r}" if names else "a constant"
        subject = f"the column {names[0]!r}" if text["class"] == "COLUMN_REF" else subject
        kind = {"a number": "DOUBLE", "a date": "TIMESTAMP", "a time": "TIME"}[other]
        raise BadParameter(
            f"{subject} is of the type text, and cannot be compared with {other}: cast it, as in "
            f"CAST(column AS {kind}), or ingest it so that it gets that type. {advice}"
        )


def _read_quoted(expression: Expression, operand: Node, beside: Sequence[str | None]) -> None:
    """Parses a quoted constant itself, since DuckDB would drop a fraction, a time of day or an offset."""
    text = _literal(operand, "STRING")
    if "text" in beside:
        return
    if "moment" in beside and _DATE_AND_TIME.fullmatch(text):
        expression.wrap(operand, _IN_UTC)
    elif "time" in beside and _TIME_WITH_OFFSET.fullmatch(text):
        operand["literal"]["text"] = f"1970-01-01 {text.strip()}"
        expression.wrap(operand, f"{_IN_UTC}::TIME")
    elif "exact" in beside and _NUMBER.fullmatch(text):
        replace_node(operand, expression.parse(text))


def _literal(node: Node, kind: str) -> str:
    """A constant's text, which is empty for any other node."""
    literal = node.get("literal", {})
    return str(literal.get("text", "")) if literal.get("kind") == kind else ""


def _function(node: Node) -> str:
    return str(node.get("function_name", "")).lower()


def _cast_type(node: Node) -> str:
    return str(node.get("type_expr", {}).get("type_name", "")).lower()
