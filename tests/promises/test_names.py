"""What users write against. Each release has its names and its OpenAPI document on record, never changed.

Those of 0.1.0 have no version in their file names. `python -m tests.promises.test_names` records this one.
"""

import inspect
import itertools
import json
import re
from importlib.metadata import version
from pathlib import Path

import pytest
import typer
from pregel.api.app import create_app

import pregel
import pregel.mapreduce
import pregel.testing
from pregel.cli.commands import app
from pregel.jobs.service import Service
from pregel.settings import Settings

HERE, PACKAGE = Path(__file__).parent, Path(pregel.__file__).parent


def call(name, function):
    parameters = inspect.signature(function).parameters.values()
    return f"{name}{inspect.Signature([each.replace(annotation=each.empty) for each in parameters])}"


def python_names():
    for module in (pregel, pregel.mapreduce, pregel.testing):
        for name in module.__all__:
            thing, name = getattr(module, name), f"{module.__name__}.{name}"
            yield call(name, thing) if inspect.isfunction(thing) else name
            bases = [base for base in getattr(thing, "__mro__", ()) if base.__module__.startswith("pregel")]
            yield from (
                f"{name} is a {base.__name__}" for base in bases[1:] if base.__name__ in pregel.__all__
            )
            for member in {each for base in bases for each in (*inspect.get_annotations(base), *vars(base))}:
                value = getattr(thing, member, None)
                if inspect.isfunction(value) and Path(value.__code__.co_filename).is_relative_to(PACKAGE):
                    # Python 3.14 makes a function of each class's annotations.
                    if member[0] != "_" or (member.startswith("__") and member != "__annotate_func__"):
                        yield call(f"{name}.{member}", value)
                elif not member.startswith(("_", "model_")):
                    yield f"{name}.{member}"


def commands(command, name):
    yield " ".join([name, *sorted(flag for option in command.params for flag in option.opts)])
    for word, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, f"{name} {word}")


def names():
    service = Service(Settings())
    lines = {
        *python_names(),
        *commands(typer.main.get_command(app), "$ pregel"),
        *(f"setting {name}" for name in Settings.model_fields),
        *(f"algorithm {a.name} {list(a.parameters['properties'])} {a.columns}" for a in service.algorithms()),
    }
    return "".join(f"{line}\n" for line in sorted(lines))


def openapi():
    return json.dumps(create_app(Service(Settings())).openapi(), indent=1, sort_keys=True) + "\n"


RECORDS = {f"names-{version('pregel')}.txt": names, f"openapi-{version('pregel')}.json": openapi}
LIMITS = {"minItems", "maxItems", "minLength", "maxLength", "minimum", "maximum"}  # These may be lifted.
PROSE = {"description", "summary", "title", "example", "examples", "info"}


def parts(line):
    """What a line describes, and the flags or parameters that it gives that."""
    if line.startswith("$"):
        command, _, flags = line.partition(" -")
        return command, f"-{flags}".split()
    if found := re.fullmatch(r"(algorithm \S+) \[(.*?)\] (.*)", line) or re.fullmatch(
        r"(.*?)\((.*)\)()", line
    ):
        return found[1] + found[3], list(filter(None, found[2].split(", ")))
    return line, []


def assert_takes_every_call(old, new):
    """A parameter may gain a default, and new ones with defaults may follow."""

    def positional(parameters):
        return list(itertools.takewhile(lambda own: own[0] != "*", parameters))

    assert all(own in new or any(other.startswith(f"{own}=") for other in new) for own in old)
    old_order, new_order = ([own.partition("=")[0] for own in positional(each)] for each in (old, new))
    assert new_order[: len(old_order)] == old_order
    assert all(own in old or "=" in own or own[0] == "*" for own in new)


def losses(old, new, where=""):
    """The places at which a part of an OpenAPI document no longer offers what it did."""
    if isinstance(old, dict) and isinstance(new, dict):
        if "anyOf" in new and "anyOf" not in old:
            return losses([{key: old[key] for key in old.keys() - {"default"}}], new["anyOf"], where)
        kept = old.keys() if where.endswith("/properties") else old.keys() - PROSE - (LIMITS - new.keys())
        lost = [
            own for key in kept - {"required"} for own in losses(old[key], new.get(key), f"{where}/{key}")
        ]
        if isinstance(required := new.get("required", old.get("required")), list):
            is_request = "requestBody" in where or where.endswith("Request")
            before, now = set(old.get("required", ())), set(required if "required" in new else ())
            return lost + [f"{where}/required"] * (not (now <= before if is_request else now >= before))
        return lost + [f"{where}/required"] * (new.get("required", False) > old.get("required", False))
    if isinstance(old, list) and isinstance(new, list):
        return [f"{where}/{item}" for item in old if all(losses(item, other) for other in new)]
    return [where] * (old != new)


@pytest.mark.parametrize("file", RECORDS)
def test_this_versions_names_are_those_on_record(file):
    assert RECORDS[file]().splitlines() == (HERE / file).read_text().splitlines()


@pytest.mark.parametrize("file", sorted(HERE.glob("names*.txt")), ids=lambda file: file.name)
def test_every_name_of_a_release_is_still_there(file):
    present = dict(map(parts, names().splitlines()))
    for name, old in map(parts, file.read_text().splitlines()):
        assert name in present
        if name.startswith("pregel."):
            assert_takes_every_call(old, present[name])
        else:
            assert set(old) <= set(present[name]), name


@pytest.mark.parametrize("file", sorted(HERE.glob("openapi*.json")), ids=lambda file: file.name)
def test_every_route_and_field_of_a_release_is_still_there(file):
    assert losses(json.loads(file.read_text()), json.loads(openapi())) == []


if __name__ == "__main__":
    for file, describe in RECORDS.items():
        (HERE / file).write_text(describe())
