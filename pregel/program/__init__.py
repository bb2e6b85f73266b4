"""What the author of a vertex program sees, and how a program is checked, found and shipped."""

from pregel.program.aggregators import Aggregator, Max, Min, Shared, Sum
from pregel.program.model import Messages, Rows, Step, Vertex, VertexId, VertexProgram

__all__ = [
    "Aggregator",
    "Max",
    "Messages",
    "Min",
    "Rows",
    "Shared",
    "Step",
    "Sum",
    "Vertex",
    "VertexId",
    "VertexProgram",
]
