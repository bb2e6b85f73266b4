"""Reads edge lists.

lists    runs the mappers over any mix of files, and words the report
cells    turns columns into keys and weights, or finds the row that is at fault
dialect   tells from a text file's first lines its separator, header and columns
rows     splits a block of text into columns, keeping each row's line number
text, parquet, matrix   one format each
"""
