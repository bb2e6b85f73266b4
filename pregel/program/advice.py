"""Says what to write instead, where a common mistake in a program ends in one of Python's own errors.

Inside a job, a program's attributes are objects of the engine, and those errors name the engine's classes.
"""

import re

_PUBLIC_NAMES = {"ChunkAggregator": "Aggregator", "ThreadTable": "Table", "PropertyCells": "Property"}
_OPERANDS = "(unsupported operand|'.{1,2}' not supported between).*"
_ADVICE = {
    f"{_OPERANDS}'(Aggregator|Sum|Min|Max)'": "add to an aggregator with .add(x), and read it with .value",
    "bad operand type for unary ~: 'Property'": "where takes a Property(bool) as it is: store the opposite",
    f"{_OPERANDS}'Property'": "a Property has a value for each vertex, as in self.color[vertex]",
    "'Table' object has no attribute": "a Table takes rows with .add(row)",
    "'Vertex' object has no attribute '(out_)?neighbou?rs'": "use edge.target for each edge in vertex.edges",
    "'Vertex' object has no attribute 'in_neighbou?rs'": "use edge.source for each edge in vertex.in_edges",
    "'Edge' object cannot be interpreted as an integer": "its ends are edge.source and edge.target",
}


def with_advice(message: str) -> str:
    for internal, public in _PUBLIC_NAMES.items():
        message = message.replace(f"'{internal}'", f"'{public}'")
    advice = next((advice for mistake, advice in _ADVICE.items() if re.match(mistake, message)), None)
    return f"{message}: {advice}" if advice else message
