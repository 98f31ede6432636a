"""The benchmarks that scripts/benchmark.py runs. See docs/benchmark.md."""
