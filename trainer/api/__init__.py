"""The Python API. It runs the same code as the commands."""
