"""Reads tables of records, which `pregel.graph.building.linking` links by the values that they share.

tables    opens and reads each format
reading   runs the mappers until their blocks agree on every type
storing   builds the graph, and writes the report
"""
