"""Benchmarks. Each module that defines `run` is one; it measures us and a peer in the same run."""
