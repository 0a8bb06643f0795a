"""A run from start to finish: its games, its learner and its folder."""
