"""Picks an edge's source, target and weight among the columns of any table."""

import re
from collections.abc import Sequence

from pregel.errors import BadInput

_NOUN = r"(node|vertex|page|user)?(id|key|name|title)?"
_SOURCE = re.compile(rf"{_NOUN}(source|src|from|origin){_NOUN}|start(node|vertex|id)")
_TARGET = re.compile(rf"{_NOUN}(target|tgt|dst|dest|destination|to){_NOUN}|end(node|vertex|id)")
_WEIGHT = re.compile(r"(edge)?weights?|w|cost|distance")


def choose_columns(names: Sequence[str], wanted: Sequence[str] | None) -> tuple[int, int, int | None]:
    """The positions of the source, the target and the weight among a table's columns.

    `wanted` has names, in any letter case, or numbers from 1. Without it, well-known names count wherever
    they stand, and the ends are otherwise the first two columns. Only its name makes a column the weight.
    """
    if wanted:
        positions = [_find_column(names, name) for name in wanted]
        if len(set(positions)) < len(positions):
            raise BadInput(f"--columns {','.join(wanted)} names a column twice")
        return positions[0], positions[1], positions[2] if len(positions) > 2 else None
    if len(names) < 2:
        raise BadInput(f"an edge needs two columns, a source and a target, and there is only {list(names)}")
    sources, targets, weights = known_columns(names)
    others = [at for at, name in enumerate(names) if name and at not in weights]
    first, second = others[:2] if len(others) > 1 else (0, 1)
    if len(sources) == len(targets) == 1:
        first, second = sources[0], targets[0]
    elif sources not in ([], [first]) or targets not in ([], [second]):
        raise BadInput(
            f"it is not clear which of the columns {list(names)} are an edge's ends: "
            "say so with --columns SRC,DST[,WEIGHT]"
        )
    weights = [at for at in weights if at not in (first, second)]
    return first, second, min(weights, key=lambda at: "weight" not in names[at].lower(), default=None)


def known_columns(names: Sequence[str]) -> tuple[list[int], list[int], list[int]]:
    """The positions of the names that mean source, of those that mean target, and of those for weight."""
    words = [re.sub(r"[\W_]", "", name.casefold()) for name in names]
    sources, targets, weights = (
        [at for at, word in enumerate(words) if role.fullmatch(word)] for role in (_SOURCE, _TARGET, _WEIGHT)
    )
    plain = [[at for at, word in enumerate(words) if word == end] for end in ("source", "target")]
    return (plain[0], plain[1], weights) if all(plain) else (sources, targets, weights)


def _find_column(names: Sequence[str], wanted: str) -> int:
    alike = [at for at, name in enumerate(names) if name.strip().casefold() == wanted.casefold()]
    found = [at for at in alike if names[at] == wanted] or alike
    if len(found) > 1:
        raise BadInput(f"several columns are named {wanted!r}: give --columns a number, counting from 1")
    if found:
        return found[0]
    if re.fullmatch(r"[0-9]{1,9}", wanted) and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    raise BadInput(
        f"there is no column {wanted!r}: --columns takes names from {list(names)}, or numbers counting from 1"
    )
