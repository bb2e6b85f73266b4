"""The sections of the site that are made from the code.

A page asks for one with a line such as `<!-- generated: settings -->`. The section replaces that line and the
rest of its paragraph, which is what a reader sees on a code host.
"""

import inspect
import json
import re
import sys
import types
import typing
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import typer
from pregel.api.app import create_app
from pydantic import BaseModel, ByteSize
from sphinx.pycode import ModuleAnalyzer

import pregel
import pregel.mapreduce
from pregel.cli import app
from pregel.program.catalog import Catalog
from pregel.settings import Settings

Schema = dict[str, Any]  # a JSON Schema

FIRST_NAMES = {"PregelClient", "PregelError", "Result", "Vertex", "VertexProgram"}  # These open their pages.
BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}


def fill(page: str, text: str) -> str:
    name = page.rpartition("/")[2]
    sections: dict[str, Callable[[], Iterable[str]]] = {
        "declaration": lambda: declaration(name),
        "method": lambda: method(name),
        "client": lambda: python_names("client"),
        "programs": lambda: python_names("programs"),
        "errors": lambda: python_names("errors"),
        "functions": functions,
        "commands": lambda: commands(typer.Context(typer.main.get_command(app), info_name="pregel")),
        "settings": settings,
        "routes": routes,
    }
    if name in ("algorithms", "reference"):  # These list the pages of their folders in the sidebar.
        pages = re.findall(rf"\]\(({name}/[\w-]+)\.md\)", text)
        text += "\n```{toctree}\n:hidden:\n\n" + "\n".join(dict.fromkeys(pages)) + "\n```\n"
    marker = r"^<!-- generated: (\w+) -->\n(?:.+\n)*"
    return re.sub(marker, lambda found: "\n\n".join(sections[found[1]]()) + "\n", text, flags=re.MULTILINE)


def declaration(name: str) -> Iterator[str]:
    [algorithm] = [own for own in Catalog().describe() if own.name == name]
    yield "## Parameters"
    yield field_table("Parameter", algorithm.parameters) or "It has none."
    yield "## Columns"
    program = Catalog().get(name).declaration
    rows = []
    for column, layout in program.row.columns.items():
        kind = "key" if layout.kind is pregel.VertexId else layout.kind.__name__
        kind = "list of " * (layout.is_array + layout.nested) + ("int or float" if layout.narrows else kind)
        order = {column: "rising", f"-{column}": "falling"}
        order_by = [program.cls.order_by] if isinstance(program.cls.order_by, str) else program.cls.order_by
        rows.append([f"`{column}`", kind, next((order[own] for own in order_by if own in order), "")])
    yield table(["Column", "Type", "Sorts the rows"], rows)
    yield "## Cost"
    yield f"{algorithm.cost[0].upper()}{algorithm.cost[1:]}."


def method(name: str) -> Iterator[str]:
    module = sys.modules[Catalog().get(name).declaration.cls.__module__]
    yield inspect.getdoc(module)
    file = module.__name__.rpartition(".")[2]
    yield f"The source is [algorithms/{file}.py](../../algorithms/{file}.py)."


def python_names(group: str) -> Iterator[str]:
    """Every name in `pregel.__all__` is in one of the three groups."""
    for name in sorted(pregel.__all__, key=lambda name: (name not in FIRST_NAMES, name)):
        thing = getattr(pregel, name)
        is_error = isinstance(thing, type) and issubclass(thing, Exception)
        is_for_programs = thing.__module__.startswith("pregel.program")
        if group != ("errors" if is_error else "programs" if is_for_programs else "client"):
            continue
        yield "```{eval-rst}\n" + "\n   ".join(directive(name, thing)) + "\n```"
        if is_model(thing):
            yield field_table("Field", thing.model_json_schema())


def is_model(thing: Any) -> bool:
    return isinstance(thing, type) and issubclass(thing, BaseModel)


def directive(name: str, thing: Any) -> list[str]:
    """The lines that have Sphinx document one public name."""
    if thing is pregel.VertexId:
        return [".. class:: pregel.VertexId", "", *attribute_docs(thing.__module__)["", name]]
    if not isinstance(thing, type):
        return [f".. autofunction:: pregel.{name}"]
    if issubclass(thing, Exception):
        return [f".. autoexception:: pregel.{name}", ":show-inheritance:"]
    if is_model(thing):
        return [f".. autoclass:: pregel.{name}()", ":members:", ":exclude-members: model_config"]
    is_made_by_pregel = name in ("Matches", "Result", "Step") or typing.Protocol in thing.__mro__
    return [
        f".. autoclass:: pregel.{name}{'()' if is_made_by_pregel else ''}",
        ":members:",
        ":undoc-members:",
        ":inherited-members: tuple",
        ":special-members: __getitem__, __setitem__, __contains__, __iter__, __len__",
    ]


def functions() -> Iterator[str]:
    for module in pregel.testing, pregel.mapreduce:
        yield f"## {module.__name__}"
        for name in module.__all__:
            yield f"```{{eval-rst}}\n.. autofunction:: {module.__name__}.{name}\n```"


def commands(context: typer.Context) -> Iterator[str]:
    context.terminal_width = context.max_content_width = 100
    yield f"## {context.command_path}\n\n```text\n{context.command.get_help(context)}\n```"
    for name, command in getattr(context.command, "commands", {}).items():
        if not command.hidden:
            yield from commands(typer.Context(command, parent=context, info_name=name))


def settings() -> Iterator[str]:
    descriptions, rows = attribute_docs(Settings.__module__), []
    for name, field in Settings.model_fields.items():
        default = field.default.human_readable() if isinstance(field.default, ByteSize) else field.default
        meaning = " ".join(descriptions["Settings", name])
        rows.append([f"`{name}`", "" if default is None else f"`{default}`", meaning])
    yield table(["Setting", "Default", "Meaning"], rows)


def routes() -> Iterator[str]:
    # Describing the routes takes no job service, only its settings.
    openapi = create_app(types.SimpleNamespace(settings=Settings.model_construct())).openapi()
    headers = {
        name: schema
        for operations in openapi["paths"].values()
        for operation in operations.values()
        for name, schema in parameters(operation, "header")["properties"].items()
    }
    yield "## Headers"
    yield field_table("Header", {"properties": headers})
    yield "## Routes"
    for path, operations in openapi["paths"].items():
        for verb, operation in operations.items():
            yield f"### `{verb.upper()} {path}`"
            yield operation.get("description") or f"{operation['summary'].capitalize()}."
            yield from request_and_response(operation)
    yield "## Objects"
    for name, schema in openapi["components"]["schemas"].items():
        yield f"(rest-{name.lower()})=\n### `{name}`"
        yield schema.get("description", "")
        yield field_table("Field", schema)


def parameters(operation: dict[str, Any], place: str) -> Schema:
    """A route's parameters in the query or in the headers, as the schema of one object."""
    found = [own for own in operation.get("parameters", ()) if own["in"] == place]
    required = [own["name"] for own in found if own.get("required")]
    return {"properties": {own["name"]: own["schema"] for own in found}, "required": required}


def request_and_response(operation: dict[str, Any]) -> Iterator[str]:
    yield field_table("Query", parameters(operation, "query"))
    if headers := parameters(operation, "header")["properties"]:
        yield "[Headers](#headers): " + ", ".join(f"`{name}`" for name in headers)
    for media_type, body in operation.get("requestBody", {}).get("content", {}).items():
        yield f"Body as `{media_type}`: {field_table('Field', body['schema']) or type_name(body['schema'])}"
    for status, response in operation["responses"].items():
        if status.startswith("2"):
            content = response.get("content", {}).items()
            kinds = [type_name(own["schema"]) if own.get("schema") else f"`{kind}`" for kind, own in content]
            yield f"Response {status}: {' or '.join(kinds) or 'no body'}"


def field_table(title: str, schema: Schema) -> str:
    rows = []
    for name, field in schema.get("properties", {}).items():
        default = "" if field.get("default") is None else f"`{json.dumps(field['default'])}`"
        default = "required" if name in schema.get("required", ()) else default
        rows.append([f"`{name}`", type_name(field), default, field.get("description", "")])
    return table([title, "Type", "Default", "Meaning"], rows) if rows else ""


def type_name(schema: Schema) -> str:
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        return f"[`{name}`](#rest-{name.lower()})"
    if "anyOf" in schema:
        return " or ".join(type_name(option) for option in schema["anyOf"] if option.get("type") != "null")
    if "enum" in schema:
        return ", ".join(f"`{value}`" for value in schema["enum"])
    if "items" in schema:
        return f"list of {type_name(schema['items'])}"
    # Huge bounds only say that a number must fit in a machine word.
    bounds = [f"{sign} {schema[key]:,g}" for key, sign in BOUNDS.items() if abs(schema.get(key, 1e9)) < 1e9]
    return " ".join([schema.get("format") or schema.get("type", "any"), " and ".join(bounds)]).strip()


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    cells = ([cell.replace("|", r"\|").replace("\n", " ") for cell in line] for line in lines)
    return "\n\n" + "\n".join(f"| {' | '.join(line)} |" for line in cells)


def attribute_docs(module: str) -> dict[tuple[str, str], list[str]]:
    """The docstrings below assignments, which Python itself does not keep, by class and name."""
    return ModuleAnalyzer.for_module(module).find_attr_docs()
