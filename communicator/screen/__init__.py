"""Games with no SDK: the agent sees the screen, and presses keys."""
