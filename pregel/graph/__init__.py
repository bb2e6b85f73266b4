"""The stored graph: its format, its keys, and how it is built."""
