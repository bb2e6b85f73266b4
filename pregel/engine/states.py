"""The states of a vertex. Within a superstep, a vertex only moves to a later one. Checkpoints store them."""

AWAKE, HALTED, FINISHED, REMOVED = range(4)
