"""Prints constraints that hold each of our dependencies to the oldest version that we allow."""

import tomllib
from pathlib import Path

from packaging.requirements import Requirement

if __name__ == "__main__":
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    readers = [line for extra in sorted(Requirement(extras["all"][0]).extras) for line in extras[extra]]
    for requirement in map(Requirement, project["dependencies"] + readers):
        (oldest,) = (bound.version for bound in requirement.specifier if bound.operator == ">=")
        print(f"{requirement.name}=={oldest}")
