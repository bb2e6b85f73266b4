"""Builds a stored graph from the blocks that any source's mappers emit.

blocks      mappers spill their keys, bucketed by partition, and their edges, as rows of those keys
distinct    a reducer per partition numbers its distinct keys, and tells each block their numbers
numbering   the rule in the graph's spec picks the vertices, which get their ids and slots
edges       mappers turn edges into slots and bucket them; a reducer per partition sorts and stores them
builder     runs the stages in that order, holding only names and counts

A key is identified first by its row in a block, then by its number among all distinct keys, and, if it
becomes a vertex, by its id and its slot.
"""
