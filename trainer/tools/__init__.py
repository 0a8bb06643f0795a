"""The commands beside `learn`. None of them alters a run."""
