"""Trains game agents with reinforcement learning."""
