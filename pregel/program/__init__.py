"""What the author of a vertex program sees, and how a program is checked, found and shipped."""

from pregel.program.aggregators import Aggregator, Max, Min, Shared, Sum, Sums
from pregel.program.model import (
    Array,
    Edge,
    EdgeColumn,
    GASProgram,
    Messages,
    Partition,
    PartitionProgram,
    Rows,
    Step,
    Vertex,
    VertexColumn,
    VertexId,
    VertexProgram,
    on_edge,
    priority,
)

__all__ = [
    "Aggregator",
    "Array",
    "Edge",
    "EdgeColumn",
    "GASProgram",
    "Max",
    "Messages",
    "Min",
    "Partition",
    "PartitionProgram",
    "Rows",
    "Shared",
    "Step",
    "Sum",
    "Sums",
    "Vertex",
    "VertexColumn",
    "VertexId",
    "VertexProgram",
    "on_edge",
    "priority",
]
