"""Picks an edge's ends, its weight and the columns to keep, or a vertex's key, in a table of any kind."""

import itertools
import re
from collections.abc import Sequence

from pregel.errors import BadInput
from pregel.graph.columns import check_name
from pregel.ingest.options import ALL_COLUMNS, IngestOptions

_NOUN = r"(node|vertex|page|user)?(id|key|name|title)?"
_SOURCE = re.compile(rf"{_NOUN}(source|src|from|origin){_NOUN}|start(node|vertex|id)")
_TARGET = re.compile(rf"{_NOUN}(target|tgt|dst|dest|destination|to){_NOUN}|end(node|vertex|id)")
_WEIGHT = re.compile(r"(edge)?weights?|w|cost|distance")
_NUMBERED = re.compile(r"(.*?[^\W\d])[\W_]*(?:1|[\W_]a)", re.IGNORECASE)  # as node1 and user_a are
_NODE = re.compile(r"(?i)(node|vertex|user|page|person|author|gene|protein)[\W_]*(id)?")
_ROW_NUMBER = re.compile(r"(?i)((edge|row|link)[\W_]*)?(id|index|no|nr)")
KEY_NAMES = ("vertex", "id", "key", "name")

# Two names are a pair of ends if they differ only in such words, as from_account and to_account do.
_OPPOSITES = {
    "from": ("to",),
    "src": ("dst", "dest", "tgt"),
    "source": ("target", "destination", "dest"),
    "origin": ("destination", "dest"),
    "orig": ("dest",),
    "sender": ("receiver", "recipient"),
    "payer": ("payee",),
}
# A pair with one of these words is a range or a property of the ends, such as valid_from and valid_to.
_MEASURE = re.compile(r"date|day|time|year|month|valid|port|lat|lo?ng?|amount|balance|currency|type|label")

Chosen = tuple[int, int, int | None]  # the positions of the source, the target and the weight


def choose_columns(names: Sequence[str], wanted: Sequence[str] | None) -> Chosen:
    """The positions of the source, the target and the weight among a table's columns.

    `wanted` has names, in any letter case, or numbers from 1. Without it, well-known names count wherever
    they stand, and the ends are otherwise the first two columns. Only its name makes a column the weight.
    """
    if wanted:
        positions = [_find_column(names, name, "--columns") for name in wanted]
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
    elif not (sources or targets):
        first, second = numbered_pair(names) or (first, second)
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
    for source, opposites in sorted(_OPPOSITES.items(), key=lambda item: item[0] != "source"):
        plain = [[at for at, word in enumerate(words) if word in end] for end in ((source,), opposites)]
        # Such a pair beats names that only contain its words, but not another whole name for an end.
        rivals = {words[at] for at in sources} & (_OPPOSITES.keys() - {source})
        if all(plain) and (source == "source" or (plain[0][0] in sources and not rivals)):
            return plain[0], plain[1], weights
    if not (sources and targets) and (pairs := _pairs(names)):
        pairs = [(0, 1)] if (0, 1) in pairs else pairs
        return [source for source, _ in pairs], [target for _, target in pairs], weights
    return sources, targets, weights


def numbered_pair(names: Sequence[str]) -> tuple[int, int] | None:
    """Neighbours such as node1 and node2, if they name vertices or follow a column that numbers the rows."""
    for at, (name, following) in enumerate(itertools.pairwise(names)):
        second = name[:-1] + {"1": "2", "a": "b", "A": "B"}.get(name[-1:], "")
        stem = _NUMBERED.fullmatch(name)
        if stem and following == second and (_NODE.fullmatch(stem[1]) or _follows_row_number(names, at)):
            return at, at + 1
    return None


def _follows_row_number(names: Sequence[str], at: int) -> bool:
    return at == 1 and bool(_ROW_NUMBER.fullmatch(names[0]))


def keep_columns(
    names: Sequence[str], chosen: Chosen, options: IngestOptions
) -> tuple[dict[str, int], list[str]]:
    """The positions of the further columns to keep, by name, and warnings. A column named "" is ignored."""
    others = [at for at, name in enumerate(names) if at not in chosen and name.strip() and not is_index(name)]
    if options.edge_columns == (ALL_COLUMNS,):
        kept = others
    elif options.edge_columns is None:
        kept = [at for at in others if names[at] in options.inherited.edge_columns]
    else:
        kept = list(
            dict.fromkeys(_find_column(names, name, "--edge-columns") for name in options.edge_columns)
        )
    for at in kept:
        check_name(
            names[at], ["source", "target", *["weight"] * (chosen[2] is not None or options.repeats == "sum")]
        )
        if names.count(names[at]) > 1:
            raise BadInput(f"several columns are named {names[at]!r}: rename them")

    warnings = []
    if dropped := [names[at] for at in others if at not in kept]:
        weigh = "" if options.columns or chosen[2] is not None else ", and --columns names a weight third"
        shown = ", ".join(map(repr, dropped[:20])) + (
            f" and {len(dropped) - 20:,} more" if dropped[20:] else ""
        )
        subject = f"the columns {shown} were" if dropped[1:] else f"the column {shown} was"
        warnings.append(f"{subject} dropped: --edge-columns keeps columns{weigh}")
    is_named = not all(name.isdigit() for name in names if name)
    if others and is_named and not options.columns and not all(known_columns(names)[:2]):
        ends = f"{names[chosen[0]]!r} to {names[chosen[1]]!r}"
        warnings.append(f"edges were taken to lead from {ends}: if they do not, name their ends in --columns")
    return {names[at]: at for at in kept}, warnings


def choose_key(names: Sequence[str], wanted: str | None) -> int:
    """The position of the keys in a table of vertices."""
    if wanted:
        return _find_column(names, wanted, "--key")
    if not names:
        raise BadInput("the table has no columns")
    folded = [name.strip().casefold() for name in names]
    first = next((at for at, name in enumerate(folded) if name and not is_index(name)), 0)
    for at, name in enumerate(folded):
        if re.fullmatch(r".*:id(\(.*\))?", name):  # as Neo4j marks it
            return at
    return next((folded.index(name) for name in KEY_NAMES if name in folded), first)


def is_index(name: str) -> bool:
    """Whether pandas made the column of a frame's unnamed index."""
    return name.startswith("__index_level_")


def _pairs(names: Sequence[str]) -> list[tuple[int, int]]:
    split = [
        tuple(re.findall(r"[^\W_]+", re.sub("([a-z])([A-Z])", r"\1 \2", name).casefold())) for name in names
    ]
    positions = {words: at for at, words in enumerate(split)}
    return [
        (at, positions[opposite])
        for at, words in enumerate(split)
        if len(words) <= 4 and not any(map(_MEASURE.fullmatch, words))
        for place, word in enumerate(words)
        for other in _OPPOSITES.get(word, ())
        if (opposite := (*words[:place], other, *words[place + 1 :])) in positions
    ]


def _find_column(names: Sequence[str], wanted: str, option: str) -> int:
    alike = [at for at, name in enumerate(names) if name.strip().casefold() == wanted.casefold()]
    found = [at for at in alike if names[at] == wanted] or alike
    if len(found) > 1:
        raise BadInput(f"several columns are named {wanted!r}: give {option} a number, counting from 1")
    if found:
        return found[0]
    if re.fullmatch(r"[0-9]{1,9}", wanted) and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    raise BadInput(
        f"there is no column {wanted!r}: {option} takes names from {list(names)}, or numbers counting from 1"
    )
