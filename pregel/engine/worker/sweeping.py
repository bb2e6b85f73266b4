"""Decides whether a superstep sweeps over tiles or pulls. That changes no bit, so each worker may choose."""

from pregel.engine.compute.execution import NO_LIMIT, Execution
from pregel.engine.protocol import Assignment
from pregel.engine.threads import ThreadPool
from pregel.engine.topology.partitions import Partitions
from pregel.engine.topology.view import heeds_weights


def prepare_sweep(
    assignment: Assignment, execution: Execution, partitions: Partitions, pool: ThreadPool
) -> bool:
    """Gives the threads their tiles and returns True, if every edge carries a message and tiles would pay."""
    state, tuning = execution.state, assignment.tuning
    sides = range(state.first_pulled, state.end_pulled)
    is_dense = len(sides) > 0 and all(state.buffers[side].complete for side in sides)
    if not is_dense or partitions.graph.vertices < tuning.tiled_vertices or not len(partitions.slots):
        return False
    partitions.dense_pulls += 1
    if partitions.dense_pulls <= tuning.pulls_before_tiles:
        return False
    weighted = heeds_weights(assignment) and "on_edge" in assignment.code.declaration.roles
    try:
        tiled = [partitions.tiled(side, weighted, assignment.scratch, pool) for side in sides]
    except OSError:
        partitions.dense_pulls = -NO_LIMIT  # The disk has no room for tiles, and pulling needs none.
        return False
    for side, (blocks, tiles) in zip(sides, tiled, strict=True):
        state.tiling.hold(blocks)
        state.tiling.sides[side].hold(tiles)
    for thread in execution.threads:
        thread.sweep.reserve()
    return True
