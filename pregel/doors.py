"""Lets each door name options in its own way.

Messages are written and stored with the command line's flags and commands. The Python client, the REST
API and the web page rewrite those on the way out. Text in quotes is the user's, and is left alone.
"""

import re
from typing import Any, Literal

from pregel.records import Graph, Job, Page, T

Door = Literal["cli", "python", "rest", "web"]

HEADER = "Pregel-Door"  # A client that rewrites messages itself sends `cli` in it, and the page `web`.

_SWITCHES = (
    "replace|undirected|bipartite|no-bipartite|keep-red-links|largest-component|page-columns|partial"
    "|no-compiled|edges"
)
_OPTIONS = (
    "name|columns|edge-columns|repeats|encoding|vertices|key|store|save-graph|by|graph|workers|threads"
    "|format|decimal|sheet|vertex-sheet|links|wiki|date-order|date|of"
)
_WORDS = "sum|min|max|keep|adjlist|matrix|edgelist|point|comma|dmy|mdy|ymd|text|tables"
_VALUES = rf"(?:{_WORDS})\b|(?:utf-|cp)[\w-]+|[\w\[\]]+,[\w,\[\]]+|'\*'"
_QUOTED = r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_FOUND = re.compile(
    rf"{_QUOTED}|(?<!\S)--(?:(?P<switch>{_SWITCHES})|(?P<option>{_OPTIONS})"
    rf"(?: (?P<value>{_VALUES}))?)(?![\w-])(?P<followed>(?= --))?"
    r"|`pregel (?P<command>graphs|jobs|algorithms|ingest FILE|resume (?P<job>\w+))`"
)
# Whoever uses the page knows a file by its name, and has no use for the server's folders.
_FOLDERS = re.compile(rf"(?P<quoted>{_QUOTED})|(?<![^\s(])(?:\w+:/)?(?:/[^\s/]+)+/(?=[^\s/])")
_COMMANDS = {
    "graphs": ("client.graphs()", "GET /graphs"),
    "jobs": ("client.jobs()", "GET /jobs"),
    "algorithms": ("client.algorithms()", "GET /algorithms"),
    "ingest": ("client.ingest(path)", "POST /graphs"),
    "resume": ('client.resume("{}")', "POST /jobs/{}/resume"),
}


def spell(message: str, door: Door) -> str:
    def rewrite(found: re.Match[str]) -> str:
        if door == "web":
            return _on_the_page(found)
        if found["command"]:
            return f"`{_COMMANDS[found['command'].split()[0]][door == 'rest'].format(found['job'])}`"
        if not (name := (found["switch"] or found["option"] or "").replace("-", "_")):
            return found[0]
        if name.startswith("no_"):
            return f"{name[3:]}=False" if door == "python" else f'"{name[3:]}": false'
        value = '"{}"'.format(found["value"].strip("'")) if found["value"] else ""
        comma = "," if value and found["followed"] is not None else ""
        if door == "python":
            return f"{name}={'True' if found['switch'] else value}{comma}"
        return f'"{name}"' + (": true" if found["switch"] else f": {value}" if value else "") + comma

    if door == "web":
        message = _FOLDERS.sub(lambda found: found["quoted"] or "", message)
        message = re.sub(r"\b(pass|add) (?=--)", "set ", message)
    return message if door == "cli" else _FOUND.sub(rewrite, message)


def _on_the_page(found: re.Match[str]) -> str:
    """An option is named by the label of its field, in the quotation marks by which the page finds that."""
    if found["command"]:
        return {"ingest": "“Upload”", "resume": "“Resume”"}.get(found["command"].split()[0], "the overview")
    if not (name := found["switch"] or found["option"]):
        return found[0]
    if name.endswith("bipartite"):
        return f"“Bipartite” as {'yes' if name == 'bipartite' else 'no'}"
    value = (found["value"] or "").strip("'")
    return f"“{name.replace('-', ' ').capitalize()}”" + (f" as {value}" if value else "")


def spelled(answer: T, door: Door) -> T:
    """A copy of a job, a graph, or a list or page of them, with its messages rewritten."""

    def warned(report: dict[str, Any]) -> dict[str, Any]:
        return (
            report | {"warnings": [spell(each, door) for each in report["warnings"]]}
            if report.get("warnings")
            else report
        )

    changed: Any = answer
    match answer:
        case list():
            changed = [spelled(item, door) for item in answer]
        case Page():
            changed = answer.model_copy(update={"items": spelled(answer.items, door)})
        case Graph():
            changed = answer.model_copy(update={"report": warned(answer.report)})
        case Job():
            update = warned({"warnings": answer.warnings}) | {
                "error": answer.error and spell(answer.error, door)
            }
            if answer.makes_graph and answer.summary:
                update["summary"] = answer.summary | {"report": warned(answer.summary["report"])}
            changed = answer.model_copy(update=update)
    return changed  # type: ignore[no-any-return]
