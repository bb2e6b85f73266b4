"""Shows a mistake in a pattern or its filter at its place in the text."""

import unicodedata

from pregel.errors import BadParameter
from pregel.schema.mentions import field

EXCERPT_CHARACTERS = 50  # An error shows this much of the line on each side of its place.


def mistake_in(name: str, text: str, at: int, cause: str) -> BadParameter:
    """The cause, and under it the line of the option's text with a caret."""
    lines_before = text[:at].split("\n")
    before, after = lines_before[-1], text[at:].partition("\n")[0]
    place = f"line {len(lines_before)}, " * ("\n" in text) + f"column {len(before) + 1}"
    before = "..." * (len(before) > EXCERPT_CHARACTERS) + _printable(before[-EXCERPT_CHARACTERS:])
    after = _printable(after[:EXCERPT_CHARACTERS]) + "..." * (len(after) > EXCERPT_CHARACTERS)
    caret = " " * sum(map(_width, before)) + "^"
    return BadParameter(f"bad {field(name)} at {place}: {cause}\n  {before}{after}\n  {caret}")


def _printable(text: str) -> str:
    """A terminal would obey control codes."""
    return "".join(character if character.isprintable() else "\ufffd" for character in text)


def _width(character: str) -> int:
    """How many cells of a terminal the character takes."""
    if unicodedata.category(character) in ("Mn", "Me"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in ("W", "F") else 1
