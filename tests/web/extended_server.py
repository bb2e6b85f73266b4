"""Runs the pregel command with more options in its models, as if a developer had added them."""

from typing import Annotated, Literal

from pydantic import Field
from pydantic.fields import FieldInfo

from pregel.operations import models
from pregel.operations.models.jobs import RunOptions
from pregel.schema.options import Count, Shown

OPTIONS = {
    "paint_colour": (Annotated[Literal["red", "blue"] | None, Shown(section="Paint")], None),
    "coats": (Count, 1),
    "primed": (bool, True),
    "brand": (str | None, None),
    "widths": (list[float], []),
    "prices": (dict[str, int], {}),
}

if __name__ == "__main__":
    for model in (models.Ingest, models.Join, models.Subgraph, models.Contract, RunOptions, models.Run):
        for name, (annotation, default) in OPTIONS.items():
            field = Field(default=default, description=f"All about {name}.")
            model.model_fields[name] = FieldInfo.from_annotated_attribute(annotation, field)
        model.model_rebuild(force=True)

    from pregel.cli import main

    main()
