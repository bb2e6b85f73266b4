"""Reads edge lists.

lists    runs the mappers over any mix of files, and writes the report
cells    turns columns into keys and weights, or finds the row that is at fault
dialect  infers a text file's separator, header and columns from its first lines
rows     splits a block of text into columns, keeping each row's line number
header   infers the same for a table that must have a header
cell_types   gives the further columns of a text file their types
text, parquet, matrix   one format each
"""
