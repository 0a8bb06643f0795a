"""How networks learn from experience."""
