"""Runs this trainer and mlagents-learn side by side. See docs/benchmarks.md."""
