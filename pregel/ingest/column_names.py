"""What the names in a header say about their columns."""

import itertools
import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from pregel.errors import BadInput
from pregel.graph.columns import MAX_NAME
from pregel.schema.mentions import option
from pregel.schema.options import PART_JOINER

Pair = tuple[int, int]  # the positions of a source and of a target

KEY_NAMES = ("vertex", "id", "key", "name")
NEO4J_ID = r"(?i).*:(START_|END_|)ID(?:\((.*)\))?"
ROW_POSITIONS = "__index_level_rows__"  # the index that pandas gives a frame by default

# An edge leads from the first word to one of the others.
_DIRECTED = {
    "source": ("target", "destination", "dest"),
    "from": ("to",),
    "src": ("dst", "dest", "tgt"),
    "origin": ("destination", "dest"),
    "orig": ("dest",),
    "sender": ("receiver", "recipient", "beneficiary"),
    "payer": ("payee", "beneficiary"),
    "start": ("end",),
}
_TARGETS = {word for words in _DIRECTED.values() for word in words}
# These also name the two ends, but leave the direction to the order of the columns.
_UNORDERED = [
    *({"0", "1"}, {"1", "2"}, {"a", "b"}, {"i", "j"}, {"u", "v"}, {"l", "r"}, {"left", "right"}),
    *({"head", "tail"}, {"subject", "object"}, {"parent", "child"}, {"prev", "curr"}, {"citing", "cited"}),
    *({"caller", "callee"}, {"buyer", "seller"}, {"exporter", "importer"}),
    {"follower", "followee", "followed", "following"},
]
_ID_WORDS = {"id", "ids", "key", "uuid", "uri", "no", "nr", "num", "number", "code", "index", "idx"}
_VERTEX_WORDS = {"node", "vertex", "page", "user", "person", "author", "gene", "protein", "name", "title"}
_GENERIC = "|".join(sorted(_ID_WORDS | _VERTEX_WORDS))
_JOINED = re.compile(rf"({_GENERIC})?({'|'.join([*_DIRECTED, *sorted(_TARGETS)])})({_GENERIC})?(id)?")
_MEASURE = re.compile(
    r"(date|day|time|timestamp|year|month|hour|valid|port|lat|latitude|lo?ng?|longitude|amount|balance|price"
    r"|currency|type|label|count|total|score|rating|star|qty|quantity|weight|probability)s?"
)
_WEIGHT = re.compile(r"(edge)?weights?|w|cost|distance")
_ROW_NUMBER = re.compile(r"((edge|row|link|unnamed)?(id|index|idx|no|nr|num|number|0)?)")
# These words name a kind of vertex, even without a word such as `id` beside them.
_KINDS = re.compile(r"(user|customer|client|item|movie|film|book|product|song|track|artist|doc|term|tag)s?")
# A column with one of these words holds the same kind of thing as the other end.
_ROLES = re.compile(
    r"friend|manager|boss|supervisor|parent|child|other|neighbou?r|partner|peer|contact|counter(party)?"
    r"|follow(er|ee|ed|ing)|referr(er|ed)|related|linked|next|prev(ious)?|cit(ed|ing)"
)


class NamedPair(NamedTuple):
    rank: int  # 0 for `source` and `target` themselves, and higher for names that are weaker evidence
    pair: Pair


UNORDERED_RANK = 4


def words_of(name: str) -> tuple[str, ...]:
    """`FromNodeId`, `from_node_id` and `fromnodeid` all have the same three words."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()
    words = re.findall(r"[^\W\d_]+|\d+", spaced)
    split = (found.groups() if (found := _JOINED.fullmatch(word)) else (word,) for word in words)
    return tuple(word for parts in split for word in parts if word)


def named_pairs(names: Sequence[str]) -> list[NamedPair]:
    """The pairs of names that could mean an edge's two ends, the lowest rank first."""
    known = [(at, words) for at, words in enumerate(map(words_of, names)) if words and not _measures(words)]
    roles = {*_DIRECTED, *_TARGETS}.union(*_UNORDERED)
    with_roles = [(at, words) for at, words in known if roles.intersection(words) and len(words) <= 5]
    return sorted(
        NamedPair(rank, (source, target))
        for (source, first), (target, second) in itertools.permutations(with_roles[:200], 2)
        if (rank := _rank(first, second)) is not None and (rank < UNORDERED_RANK or source < target)
    )


def _rank(first: tuple[str, ...], second: tuple[str, ...]) -> int | None:
    differing = [words for words in itertools.zip_longest(first, second) if words[0] != words[1]]
    if len(differing) == 1:
        source, target = differing[0]
        if target in _DIRECTED.get(source, ()):
            return 2 if len(first) > 1 else 1 if source != "source" else 0
        if any({source, target} <= words for words in _UNORDERED) and not "".join(first).isdigit():
            return UNORDERED_RANK
    return 3 if role_of(first) == "source" and role_of(second) == "target" else None


def role_of(words: Sequence[str]) -> str | None:
    """`source` or `target`, if a name is one word for an end beside words such as `node` and `id`."""
    match [word for word in words if word not in _ID_WORDS | _VERTEX_WORDS]:
        case [word] if word in _DIRECTED:
            return "source"
        case [word] if word in _TARGETS:
            return "target"
    return None


def _measures(words: Sequence[str]) -> bool:
    return any(map(_MEASURE.fullmatch, words)) and "id" not in words


def is_measure(name: str) -> bool:
    """Whether it names a property, such as `valid_from` or `total_clicks`, and no vertex."""
    return _measures(words_of(name))


def is_id(name: str) -> bool:
    return bool(_ID_WORDS.intersection(words_of(name))) or bool(re.fullmatch(r"[a-z]{4,}id", name))


def names_vertices(name: str) -> bool:
    """Whether it has a word such as `id` or `node`, or is itself a word for an end, as `head` is."""
    words = words_of(name)
    return is_id(name) or len(words) == 1 or bool(_VERTEX_WORDS.intersection(words))


def are_alike(first: str, second: str) -> bool:
    """Whether both name one kind of thing, as `home_team` and `away_team` do."""
    return bool({*words_of(first)} & {*words_of(second)} - _ID_WORDS)


def is_row_number(name: str) -> bool:
    return is_index(name) or bool(_ROW_NUMBER.fullmatch("".join(words_of(name))))


def is_index(name: str) -> bool:
    """Whether pandas made the column of a frame's unnamed index."""
    return name.startswith("__index_level_")


def weight_among(names: Sequence[str]) -> list[int]:
    """The positions of the names for a weight, with `weight` itself first."""
    found = [at for at, name in enumerate(names) if _WEIGHT.fullmatch("".join(words_of(name)))]
    return sorted(found, key=lambda at: "weight" not in names[at].lower())


def are_two_kinds(source: str, target: str) -> bool:
    """Whether the ends' names are those of different things, as `userId` and `movieId` are."""
    nouns = [
        {word.removesuffix("id") for word in words_of(name) if word not in _ID_WORDS}
        for name in (source, target)
    ]
    return (
        all(nouns)
        and all(is_id(name) or _KINDS.fullmatch(name.casefold()) for name in (source, target))
        and not nouns[0] & nouns[1]
        and not any(_ROLES.fullmatch(word) or role_of([word]) for word in nouns[0] | nouns[1])
        and not named_pairs([source, target])
    )


def free_name(name: str, taken: Collection[str]) -> str:
    """A name for a column that is kept unasked. If its own is taken, it gets a number, as in pandas."""
    stem = name.replace("\0", "")[: MAX_NAME - 8]
    stem = stem if stem.strip() else "unnamed"
    numbered = itertools.chain([stem], (f"{stem}.{number}" for number in itertools.count(1)))
    return next(candidate for candidate in numbered if candidate not in taken)


def find_column(names: Sequence[str], wanted: str, option_name: str) -> int:
    """The position of the column that a user names, in any letter case, or numbers from 1."""
    wanted = wanted if wanted in names else wanted.replace(PART_JOINER, "+")
    alike = [at for at, name in enumerate(names) if name.strip().casefold() == wanted.casefold()]
    found = [at for at in alike if names[at] == wanted] or alike
    if len(found) > 1:
        raise BadInput(
            f"several columns are named {wanted!r}: give {option(option_name)} a number, counting from 1"
        )
    if found:
        return found[0]
    if re.fullmatch(r"[0-9]{1,9}", wanted) and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    listed = ", ".join(map(repr, names))
    raise BadInput(
        f"there is no column {wanted!r}: {option(option_name)} takes names from {listed}, or numbers "
        "counting from 1"
    )


def parts_of(wanted: str, names: Iterable[str]) -> list[str]:
    """The columns that a user names as one key. A plus joins several, unless a column has that very name."""
    if PART_JOINER in wanted:
        return wanted.split(PART_JOINER)
    parts = [part.strip() for part in wanted.split("+")]
    is_whole = not all(parts) or wanted.casefold() in (name.strip().casefold() for name in names)
    return [wanted] if is_whole else parts


def all_parts(wanted: Iterable[str] | None, names: Collection[str]) -> list[str]:
    return [part for key in wanted or () for part in parts_of(key, names)]


def part_names(sources: Sequence[str], targets: Sequence[str]) -> list[str]:
    """Names each part of a tuple after what its two columns share, as `id_l` and `id_r` share `id`."""
    names: list[str] = []
    for at, pair in enumerate(zip(sources, targets, strict=True), 1):
        first, second = (
            re.findall(r"[^\W\d_]+|\d+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name)) for name in pair
        )
        shared = pair[0] if pair[0] == pair[1] else "_".join(word for word in first if word in second)
        names.append(free_name(shared if shared and not shared.isdigit() else f"part{at}", names))
    return names


def as_option(names: Sequence[str], *positions: int) -> str:
    """These columns as the value of an option, in a form that any shell passes on as it is."""
    folded = [name.strip().casefold() for name in names]
    chosen = [names[at] for at in positions]
    is_plain = all(
        re.fullmatch(r"\w+", name, re.ASCII) and folded.count(name.lower()) == 1 for name in chosen
    )
    return ",".join(chosen if is_plain else [str(at + 1) for at in positions])
