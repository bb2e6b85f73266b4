"""A worker's part in gathering for the hubs of a gather-apply-scatter program."""

import numpy as np

from pregel.compiler.memory import Cells
from pregel.engine.compute.execution import Execution
from pregel.engine.compute.gas import Gathering
from pregel.engine.messaging.batches import Batch
from pregel.engine.tasks import GATHER, NO_LIMIT
from pregel.engine.topology.hubs import HUB
from pregel.engine.topology.partitions import Partitions


def gather_pieces(
    gathering: Gathering, partitions: Partitions, execution: Execution, hubs: dict[int, bool]
) -> Batch:
    """Gathers the worker's pieces of the woken hubs. Returns their totals, addressed to the hubs."""
    pieces = partitions.pieces(sorted(hubs), range(gathering.first_side, gathering.end_side))
    table = pieces.table[np.isin(pieces.table[:, HUB], [hub for hub, woken in hubs.items() if woken])]
    gathering.pieces, gathering.neighbors, gathering.positions = table.ravel(), *pieces[1:]
    gathering.totals = Cells(gathering.totals.layout, len(table))
    gathering.has_total = np.zeros(len(table), np.uint8)
    execution.run(GATHER, 0, len(table), NO_LIMIT)
    given = np.flatnonzero(gathering.has_total)
    return Batch.of(table[given, HUB], gathering.totals.words[given])
