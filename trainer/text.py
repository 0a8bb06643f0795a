"""Puts text from games and files into messages."""

from collections.abc import Iterable


def printable(text: str) -> str:
    """Control characters, which a terminal would obey, become visible escapes."""
    return "".join(c if c.isprintable() or c == "\n" else c.encode("unicode_escape").decode() for c in text)


def quoted(names: Iterable[str]) -> str:
    return ", ".join(f"'{name}'" for name in names)
