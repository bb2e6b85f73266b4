"""What the routes for exploring a graph or a result answer: ranks, drawings and groups."""

from typing import Any

from pydantic import BaseModel, Field

from pregel.schema.records import Computation


class Place(BaseModel):
    offset: int = Field(description="How many rows come before.")


class Rank(BaseModel):
    rank: int = Field(description="One more than the number of rows that come before it and do not tie.")
    ties: int = Field(description="How many other rows have the same rank.")


class Ranks(BaseModel):
    items: list[Rank | None] = Field(description="Null for a row that has no value to be sorted by.")
    ranked: int | None = Field(description="How many rows have a rank. Null if the result is not sorted.")


class ResultColumn(BaseModel):
    name: str
    algorithm: str | None = Field(description="Null if an early version stored it.")
    computation: Computation | None = Field(description="Null if an earlier version stored it.")
    is_stale: bool = Field(description="Whether the graph has grown since.")


class Drawing(BaseModel):
    rows: list[dict[str, Any]] = Field(description="Vertices with their columns, or groups.")
    links: list[tuple[int, int, int]] = Field(description="The positions of two rows, and a number of edges.")
    rows_left_out: int
    links_left_out: int
    ungrouped: int = Field(description="Vertices whose cell is null, or an empty list.")
    in_smaller: int = Field(description="Vertices that are only in groups that are left out.")


class GroupMap(Drawing):
    level: int = Field(description="That of the groups. The coarsest is 1.")
    levels: int = Field(
        description="How many there are. Only Leiden's and Louvain's communities have several."
    )


class Group(BaseModel):
    value: Any = Field(description="What its members have in the column. This is also its name.")
    level: int
    size: int


class OpenedGroup(Group):
    levels: int
    ancestors: list[Group] = Field(description="The groups that it lies inside, the largest first.")
    has_subgroups: bool
    where: str | None = Field(description="A filter for its members, unless the result is not stored yet.")
    drawing: Drawing
