"""The commands beside `learn`. None of them alters what a run has learned or logged."""
