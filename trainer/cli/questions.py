"""Asks whoever is at the terminal."""

import contextlib
import sys

from trainer.text import printable


def ask(claim: str) -> bool:
    """With nobody there, the answer is no."""
    with contextlib.suppress(EOFError):
        if sys.stdin.isatty() and sys.stdout.isatty():
            return input(f"{printable(claim)}\nAllow it? [y/N] ").strip().lower() in ("y", "yes")
    return False
