"""Measurements. Each module runs with `python -m benchmarks.NAME`, and fails if an answer is wrong."""
