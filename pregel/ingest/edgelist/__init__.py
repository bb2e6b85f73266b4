"""Reads edge lists. `pregel.ingest.formats` has the table that says which of these reads a file.

lists         what the reader of any format provides
reading       runs the mappers over any mix of files
storing       builds the graph from their blocks, and writes the report
cells         turns columns into keys and weights, or finds the row that is wrong
cell_types    gives the further columns of a text file their types
notations     rewrites local numbers and dates; `reconciling` chooses one notation for a whole column
totals        recognises a last row of totals
rows          splits a block of text into fields, keeping each row's line number
text          reads CSV and its like, in a given dialect
guessing      infers the `dialect` of a file that names none; `header` does so for a table of vertices
kinds         keeps vertices of different kinds apart
conventions   the dialects that a tool or a collection has fixed, such as KONECT's
adjacency     the formats that have a row for each vertex
batches       reads typed columns, for `parquet` and `json_lines`
clean_tables  reads plain blocks quickly through Arrow; `integer_pairs` is quicker still for two integers
wide_keys     gives the keys of all blocks one type
dimacs, matrix, dense_matrix, neo4j, triples   one kind of file each
"""
