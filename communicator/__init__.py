"""Steps in, actions out: how the trainer talks to games. Imports neither torch nor trainer."""
