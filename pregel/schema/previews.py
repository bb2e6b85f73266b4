"""What an upload holds, and what an ingest would make of it."""

from pydantic import BaseModel, Field


class Preview(BaseModel):
    format: str
    directed: bool = True
    names: list[str] = Field(default=[], description="Of the columns, if the format has any to choose from.")
    rows: list[list[str]] = []
    chosen: list[int] = Field(
        default=[], description="The positions of the source, the target and any weight."
    )
    question: str | None = Field(default=None, description="If nothing was chosen, what is not clear.")


class Question(BaseModel):
    text: str
    field: str | None = Field(description="The option that answers it, or that is at fault.")


class TableMatch(BaseModel):
    key: str | None = Field(description="The column of keys, if one was found.")
    rows: int
    matches: int = Field(description="The rows whose key is the end of an edge.")


class Trial(BaseModel):
    """What an ingest would make of some files, or of their first rows."""

    is_sample: bool = Field(description="Whether only the first rows were read.")
    questions: list[Question] = Field(default=[], description="What would make the ingest fail.")
    vertices: int | None = Field(default=None, description="Those that have an edge.")
    edges: int | None = None
    edge_columns: dict[str, str] = Field(default={}, description="The type of each.")
    table: TableMatch | None = None
