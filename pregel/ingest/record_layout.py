"""Checks the options for records, and finds the columns that they name in a table."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import pyarrow as pa

from pregel.errors import BadInput, BadParameter
from pregel.graph.building.linking import Values
from pregel.ingest.column_names import find_column, parts_of
from pregel.ingest.options import IngestOptions
from pregel.ingest.record_cells import keys_of, values_of
from pregel.schema.mentions import option

_FORMATS = ("parquet", "csv", "tsv", "text", "jsonl")
_EDGE_OPTIONS = ("columns", "edge_columns", "repeats", "bipartite", "keep_red_links", "page_columns", "links")


class Types(NamedTuple):
    """The types that all blocks are to have, as far as those are known."""

    key: pa.DataType | None = None
    values: Mapping[int, pa.DataType] = {}  # by the position in `link_by`


class Rows(NamedTuple):
    keys: pa.Array
    values: dict[int, Values]  # by the position in `link_by`

    @property
    def types(self) -> Types:
        return Types(self.keys.type, {at: values.cells.type for at, values in self.values.items()})


class Layout(NamedTuple):
    """A file's names for the columns that were asked for. A tuple has several."""

    key: list[str]
    links: list[list[str]]
    types: Types = Types()

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.key, *(name for link in self.links for name in link)]))

    @classmethod
    def among(cls, names: Sequence[str], options: IngestOptions) -> "Layout":
        def found(wanted: str, option_name: str) -> list[str]:
            parts = [names[find_column(names, part, option_name)] for part in parts_of(wanted, names)]
            for name in (name for name in parts if names.count(name) > 1):
                raise BadInput(f"several columns are named {name!r}: rename them")
            if len(set(parts)) < len(parts):
                raise BadInput(f"{option(option_name)} names a column twice")
            return parts

        key, links = (
            found(options.key or "", "key"),
            [found(link, "link_by") for link in options.link_by or ()],
        )
        if len(set(map(frozenset, links))) < len(links):
            raise BadInput(f"{option('link_by')} names a column twice")
        if set(key) in map(set, links):
            raise BadInput(
                f"{option('link_by')} names the key, which no two records share: name other columns"
            )
        return cls(key, links)

    def rows(self, column: Callable[[str], pa.Array], has_typed_keys: bool = False) -> Rows:
        keys = keys_of({name: column(name) for name in self.key}, has_typed_keys, self.types.key)
        found = (
            (at, values_of({name: column(name) for name in link}, self.types.values.get(at)))
            for at, link in enumerate(self.links)
        )
        return Rows(keys, {at: values for at, values in found if values})


def check_options(options: IngestOptions) -> None:
    if not options.link_by:
        if options.max_shared:
            raise BadParameter(
                f"{option('max_shared')} limits the values of {option('link_by')}: give that too"
            )
        return
    if not options.key:
        raise BadParameter(
            f"{option('link_by')} needs the column that names each record: give {option('key')}"
        )
    for name in _EDGE_OPTIONS:
        if getattr(options, name) not in (None, False, ()):
            raise BadParameter(
                f"{option(name)} does not apply to records with {option('link_by')}: leave it out"
            )
    if options.format and options.format.lower() not in _FORMATS:
        raise BadParameter(f"records are a table, so {option('format')} takes {', '.join(_FORMATS)}")
