"""The process that pregel runs in: its resources, garbage collector, users' code, and progress reports."""
