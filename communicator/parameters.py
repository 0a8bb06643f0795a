"""Environment parameters as a game written in Python holds them."""

import numpy as np

from communicator.game import Parameter


class Parameters:
    def __init__(self) -> None:
        self._known: dict[str, tuple[Parameter, np.random.Generator]] = {}

    def set(self, name: str, parameter: Parameter) -> None:
        self._known[name] = parameter, np.random.default_rng(parameter.seed % 2**32)

    def draw(self, name: str, default: float = 0.0) -> float:
        """As in Unity, a sampler draws anew on each call."""
        if name not in self._known:
            return default
        (kind, numbers, _), random = self._known[name]
        if kind == "gaussian":
            return numbers[0] + numbers[1] * random.normal()
        lows = np.array(numbers[::2])
        widths = np.array(numbers[1::2] or numbers) - lows
        chosen = random.choice(len(lows), p=widths / widths.sum() if widths.any() else None)
        return float(lows[chosen] + widths[chosen] * random.random())

    def draw_all(self) -> dict[str, float]:
        return {name: self.draw(name) for name in self._known}
