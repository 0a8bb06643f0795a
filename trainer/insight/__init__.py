"""What users see of a run: console, TensorBoard and episodes.csv. All of it is fed by events."""
