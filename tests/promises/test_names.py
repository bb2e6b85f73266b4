"""What users write against. `python -m tests.promises.test_names` records it anew: the diff may only add."""

import inspect
import json
from pathlib import Path

import pytest
import typer
from pregel.api.app import create_app

import pregel
import pregel.mapreduce
from pregel.cli.commands import app
from pregel.jobs.service import Service
from pregel.settings import Settings

HERE, PACKAGE = Path(__file__).parent, Path(pregel.__file__).parent


def call(name, function):
    parameters = inspect.signature(function).parameters.values()
    return f"{name}{inspect.Signature([each.replace(annotation=each.empty) for each in parameters])}"


def python_names():
    for module in (pregel, pregel.mapreduce):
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
                    if member[0] != "_" or member.startswith("__"):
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


RECORDS = {"names.txt": names, "openapi.json": openapi}


@pytest.mark.parametrize("file", RECORDS)
def test_the_public_names_are_those_on_record(file):
    assert RECORDS[file]().splitlines() == (HERE / file).read_text().splitlines()


if __name__ == "__main__":
    for file, describe in RECORDS.items():
        (HERE / file).write_text(describe())
