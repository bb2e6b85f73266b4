"""What the author of a vertex program sees, and how a program is checked, found and shipped."""

from pregel.program.aggregators import Aggregator, Max, Min, Shared, Sum
from pregel.program.model import (
    Edge,
    EdgeColumn,
    Messages,
    Rows,
    Step,
    Vertex,
    VertexColumn,
    VertexId,
    VertexProgram,
)

__all__ = [
    "Aggregator",
    "Edge",
    "EdgeColumn",
    "Max",
    "Messages",
    "Min",
    "Rows",
    "Shared",
    "Step",
    "Sum",
    "Vertex",
    "VertexColumn",
    "VertexId",
    "VertexProgram",
]
