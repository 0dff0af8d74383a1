"""Benchmarks: `make bench` runs them, and docs/performance.md gives the figures."""
