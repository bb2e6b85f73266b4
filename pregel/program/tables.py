"""Results that are not one row for each vertex."""

from typing import Any, Generic, TypeVar

from pregel.errors import BadParameter
from pregel.program.values import Layout, is_named_tuple

T = TypeVar("T")


class Table(Generic[T]):
    """An extra table in the result, to which each vertex may add any number of rows.

    A row is a named tuple, like a row of `output`. The result has the table as `tables[name]`.
    """

    def __init__(self, row: type[T]) -> None:
        if not is_named_tuple(row):
            raise BadParameter("Table takes a typing.NamedTuple, whose fields are its columns")
        self.layout = Layout.of(row, row=True)

    def __reduce__(self) -> tuple[Any, ...]:
        return Table, (self.layout.kind,)

    def add(self, row: T) -> None:
        """Appends a row to the table."""
        raise TypeError("only a vertex can add to a Table")
