"""Times each stage and interface beside a baseline. See docs/benchmarks.md."""
