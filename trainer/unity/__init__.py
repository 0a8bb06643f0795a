"""A Unity game to step from Python: the low-level API of mlagents_envs, and wrappers for other libraries."""
