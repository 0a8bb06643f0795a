"""Routes steps to brains, acts, and counts episodes. Imports no torch."""
