"""Headless twins of the scenes in the Unity project."""
