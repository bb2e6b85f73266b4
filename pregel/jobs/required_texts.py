"""Refuses a job that looks in an edge column for a text that no edge has, as after a misspelling."""

import difflib
from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow.compute as pc

from pregel.errors import BadParameter
from pregel.graph.keys import Keys
from pregel.graph.stored import StoredGraph
from pregel.program import parameters
from pregel.program.code import Code, refusal

MOST_COMPARED = 10_000  # of a column's texts, in search of near ones
MOST_SHOWN = 10


def check(code: Code, params: Mapping[str, Any], graph: StoredGraph) -> None:
    """A column parameter's metadata `must_hold` names the program's attribute that lists the required texts.

    Its metadata `written_in` names the parameter in which the user wrote them, and which the error blames.
    """
    for name, parameter in code.declaration.parameters.items():
        metadata = parameter.metadata or {}
        if "must_hold" in metadata and parameter.column == "edge" and params.get(name):
            program = code.declaration.instance(parameters.arguments(code, params, Keys(graph)))
            if cause := _first_miss(graph, params[name], getattr(program, metadata["must_hold"]) or ()):
                raise refusal(code.name, BadParameter(cause, metadata.get("written_in", name)))


def _first_miss(graph: StoredGraph, column: str, wanted: Sequence[str]) -> str | None:
    missing, seen = list(wanted), set[str]()
    for partition in range(graph.partitions):
        texts = pc.unique(graph.edge_column(column, partition, "out")).drop_null()
        missing = [text for text in missing if not len(texts) or pc.index(texts, text).as_py() < 0]
        if not missing:
            return None
        seen.update(texts[: max(MOST_COMPARED - len(seen), 0)].to_pylist())
    cause = f"no edge has {missing[0]!r:.200} in the column {column!r}"
    folded = {text.casefold(): text for text in sorted(seen)}
    if near := difflib.get_close_matches(missing[0][:200].casefold(), folded):
        return f"{cause}: did you mean {' or '.join(f'{folded[text]!r:.200}' for text in near)}?"
    shown = ", ".join(f"{text!r:.200}" for text in sorted(seen)[:MOST_SHOWN]) or "only nulls"
    return f"{cause}, which holds {shown}{' and others' * (len(seen) > MOST_SHOWN)}"
