"""A picture's size, as people type it."""

import re
from typing import Any


def sides_of(size: Any) -> Any:
    """From 84x84, 84 or [84, 84] to a width and a height, which are yet to be checked."""
    sides = re.split(r"\s*[x,\u00d7]\s*", str(size).lower()) if isinstance(size, (str, int)) else size
    if isinstance(sides, (list, tuple)) and len(sides) not in (1, 2):
        raise ValueError("give a width and a height, such as 84x84.")
    return [sides[0], sides[-1]] if isinstance(sides, (list, tuple)) else sides
