"""`trainer sweep`: searches the ranges in a config for its best settings."""
