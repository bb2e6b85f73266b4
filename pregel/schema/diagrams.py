"""A pattern, or one of its matches, as a small graph that can be drawn."""

from typing import Any

from pydantic import BaseModel, Field


class DiagramVertex(BaseModel):
    name: str | None
    key: int | str | None = Field(default=None, description="Null unless a match's row tells it.")
    cells: dict[str, Any] = Field(default={}, description="Its other columns in that row.")


class DiagramEdge(BaseModel):
    name: str | None
    source: int = Field(description="The position of a vertex.")
    target: int
    is_directed: bool = Field(description="If not, the edge has no direction, or that is not known.")
    is_absent: bool = Field(description="Whether it stands after NOT.")
    cells: dict[str, Any] = Field(default={}, description="Its columns in a match's row, but for its ends.")


class Diagram(BaseModel):
    vertices: list[DiagramVertex]
    edges: list[DiagramEdge]
    key_columns: list[str] = Field(default=[], description="The columns of a match's row that hold keys.")
