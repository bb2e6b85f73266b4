"""Lets a message name an option or a command in the way of whichever interface will show it.

The code that raises an error does not know who will read it. It puts `option("date_order", "dmy")` into the
message, and the interface spells that as `--date-order dmy`, `date_order="dmy"` or `"date_order": "dmy"`.
Until then a mention is ordinary text, so a message can be stored, sent to another process, or quoted inside
another. Its delimiters are Unicode noncharacters, which are reserved for such internal use.
"""

import json
import shlex
from collections.abc import Iterator
from typing import Literal, NamedTuple

Interface = Literal["cli", "python", "rest", "web"]
Command = Literal["graphs", "jobs", "ingest", "resume"]

HEADER = "Pregel-Interface"  # A caller names itself to the server in this header. The default is `rest`.

_OPEN, _CLOSE, _SEPARATOR = "\ufdd0", "\ufdd1", "\ufdd2"

_COMMANDS: dict[str, dict[Interface, str]] = {
    "graphs": {"cli": "pregel graphs", "python": "client.graphs()", "rest": "GET /graphs"},
    "jobs": {"cli": "pregel jobs", "python": "client.jobs()", "rest": "GET /jobs"},
    "ingest": {"cli": "pregel ingest FILE", "python": "client.ingest(path)", "rest": "POST /graphs"},
    "resume": {"cli": "pregel resume {}", "python": 'client.resume("{}")', "rest": "POST /jobs/{}/resume"},
}
_ARGUMENTS = {"pattern"}  # The command line takes these by position, so they have no flag.
_PLACES_ON_THE_PAGE = {"ingest": "“Upload”", "resume": "“Resume”"}


class _Mention(NamedTuple):
    kind: str  # `command`, `field`, `switch`, `value`, or `option` for an option without its value
    name: str
    value: str


def option(name: str, value: str | bool | None = None) -> str:
    """An option as the reader would give it. `name` is that of its field, and a switch takes a boolean."""
    if isinstance(value, bool):
        return _as_text(_Mention("switch", name, json.dumps(value)))
    return _as_text(_Mention("option" if value is None else "value", name, value or ""))


def field(name: str) -> str:
    """The bare name of an option, as in "bad option date_order"."""
    return _as_text(_Mention("field", name, ""))


def command(name: Command, job: str = "") -> str:
    return _as_text(_Mention("command", name, job))


def spell(message: str, interface: Interface) -> str:
    """The message as that interface shows it."""
    return "".join(part if isinstance(part, str) else _spelled(part, interface) for part in _parts(message))


def field_of(message: str) -> str | None:
    """The first option that the message names. A form shows the message beside that field."""
    mentions = (part for part in _parts(message) if isinstance(part, _Mention))
    return next((mention.name for mention in mentions if mention.kind != "command"), None)


def is_mentioned(name: str, message: str) -> bool:
    return any(isinstance(part, _Mention) and part.name == name for part in _parts(message))


def _as_text(mention: _Mention) -> str:
    return _OPEN + _SEPARATOR.join(mention) + _CLOSE


def _parts(message: str) -> Iterator[str | _Mention]:
    first, *others = message.split(_OPEN)
    yield first
    for part in others:
        inside, closed, after = part.partition(_CLOSE)
        if closed and inside.count(_SEPARATOR) == 2:
            yield from (_Mention(*inside.split(_SEPARATOR)), after)
        else:
            yield _OPEN + part


def _spelled(mention: _Mention, interface: Interface) -> str:
    kind, name, value = mention
    if kind == "command" and name in _COMMANDS:
        if interface == "web":
            return _PLACES_ON_THE_PAGE.get(name, "the overview")
        return f"`{_COMMANDS[name][interface].format(value)}`"
    is_off = kind == "switch" and value == "false"
    given = value if kind == "switch" else json.dumps(value, ensure_ascii=False)
    match interface:
        case "cli" if name in _ARGUMENTS:
            return name.upper()
        case "cli":
            flag = f"--{'no-' * is_off}{name.replace('_', '-')}"
            return f"{flag} {shlex.quote(value)}" if kind == "value" else flag
        case "python":
            ending = {"switch": f"={given.capitalize()}", "value": f"={given}", "option": "="}
            return name + ending.get(kind, "")
        case "rest":
            return f'"{name}": {given}' if kind in ("switch", "value") else f'"{name}"'
        case "web":
            label = f"“{name.replace('_', ' ').capitalize()}”"
            return f"{label} as {value}" if kind == "value" else f"{label} as no" if is_off else label
