"""A worker's partitions of the graph: their edges, their chunks, and the removal of edges."""
