"""Reshapes stored graphs and reads them as tables.

filters, filter_syntax   evaluate a user's SQL expression on rows, and check that it can do nothing else
filter_types             makes that expression compare values as its author means
tables, groups           the queries, which run in the calling process
subgraph, contract, append, join   each write a whole new graph, with a task for each partition
results                  keeps a job's result as columns
column_changes           drops or renames a column
reach                    finds a subgraph's vertices where that takes a vertex program
workspace                where and on what an operation works
"""
