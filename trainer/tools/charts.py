"""Line charts as SVG, which needs no script and no network."""

import html
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from communicator.game import Array

# Okabe and Ito's, which the color-blind can tell apart.
COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#888888")
_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 480, 240, 58, 20, 10, 26
_MAX_POINTS = 120


class Line(NamedTuple):
    name: str
    color: str
    steps: Array  # in order
    values: Array


def ticks(lowest: float, highest: float) -> list[float]:
    """A few round numbers that enclose both."""
    if highest - lowest <= 1e-9 * max(abs(lowest), abs(highest)):
        margin = abs(lowest) / 10 or 1.0
        lowest, highest = lowest - margin, highest + margin
    power = 10.0 ** math.floor(math.log10((highest - lowest) / 5))
    gap = next(power * factor for factor in (1, 2, 5, 10) if (highest - lowest) / (power * factor) <= 5)
    first, last = math.floor(lowest / gap + 1e-9), math.ceil(highest / gap - 1e-9)
    return [number * gap for number in range(first, last + 1)]


def thinned(line: Line, points: int = _MAX_POINTS) -> Line:
    """Means over equal stretches of steps."""
    if len(line.steps) <= points:
        return line
    stretches = np.digitize(line.steps, np.linspace(line.steps[0], line.steps[-1], points + 1)[1:-1])
    counts = np.bincount(stretches)
    steps, values = (np.bincount(stretches, part)[counts > 0] / counts[counts > 0] for part in line[2:])
    return line._replace(steps=steps, values=values)


def chart(title: str, lines: Sequence[Line]) -> str:
    lines = [thinned(line) for line in lines]
    across = ticks(0, max(line.steps.max() for line in lines) or 1)
    up = ticks(min(line.values.min() for line in lines), max(line.values.max() for line in lines))

    def x_of(step: float) -> str:
        return f"{np.interp(step, [0, across[-1]], [_LEFT, _WIDTH - _RIGHT]):.1f}"

    def y_of(value: float) -> str:
        return f"{np.interp(value, [up[0], up[-1]], [_HEIGHT - _BOTTOM, _TOP]):.1f}"

    parts = [
        f'<text x="{x_of(step)}" y="{_HEIGHT - 6}" text-anchor="middle">{_short(step)}</text>'
        for step in across
    ]
    for value in up:
        parts.append(f'<path class="rule" d="M{_LEFT} {y_of(value)}H{_WIDTH - _RIGHT}"/>')
        parts.append(
            f'<text x="{_LEFT - 6}" y="{y_of(value)}" dy="4" text-anchor="end">{_short(value)}</text>'
        )
    for name, color, steps, values in lines:
        # The last is repeated, so that a single point shows.
        points = [f"{x_of(step)},{y_of(value)}" for step, value in zip(steps, values, strict=True)]
        tip = f"<title>{html.escape(name)}: {values[-1]:.4g} at the end</title>"
        parts.append(
            f'<polyline stroke="{color}" points="{" ".join([*points, points[-1]])}">{tip}</polyline>'
        )
    label = html.escape(title)
    return f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="{label}">{"".join(parts)}</svg>'


def _short(number: float) -> str:
    size, suffix = next(((s, name) for s, name in ((1e6, "M"), (1e3, "k")) if abs(number) >= s), (1, ""))
    return f"{number / size:z.5g}{suffix}"
