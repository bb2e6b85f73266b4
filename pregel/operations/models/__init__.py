"""One model for each operation that users can ask for: its options, their descriptions and its work.

The first paragraph of a model's docstring is its help in every interface. The modules that do the work are
imported when it begins, so that `pregel --help` and a client of a server never load them.
"""

from pregel.operations.models.base import GraphOperation, Sources
from pregel.operations.models.columns import ColumnChange, DropColumn, RenameColumn
from pregel.operations.models.files import Append, FileOperation, Ingest, Join
from pregel.operations.models.jobs import ClientRun, ClientRunOptions, Prune, Resume, Run, RunKeywords, Store
from pregel.operations.models.matches import Match
from pregel.operations.models.reshaping import Contract, Subgraph
from pregel.operations.models.tables import Edges, Export, Groups, Rows, Vertices

GRAPH_OPERATIONS: dict[str, type[GraphOperation]] = {
    model.verb: model for model in (Ingest, Subgraph, Contract, Join, Append)
}
COLUMN_CHANGES: dict[str, type[ColumnChange]] = {model.verb: model for model in (DropColumn, RenameColumn)}
