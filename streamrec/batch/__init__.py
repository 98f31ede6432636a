"""Batch processing on Dask: workers analyze segments, and one process stitches and stores them."""
