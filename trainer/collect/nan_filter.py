"""Finds the records that hold NaN or infinity, so that they reach neither the policy nor the learner."""

import dataclasses
import math

import numpy as np

from communicator.errors import GameError, MessageRefused
from communicator.game import Array, Steps
from trainer.config.sensors import VECTOR
from trainer.events import Emit, Notice

# Unless it is normalized, a value this large overflows in an update just as infinity would.
_LARGEST = 1e12
# Exchanges in a row with no sound record: at the start of a run, and later.
_PATIENCE_AT_FIRST, _PATIENCE = 100, 1000
_MAX_REFUSALS = 3
_ADVICE = "Look for a division by zero or a physics blow-up in the game."


class NanFilter:
    """For one behavior."""

    def __init__(self, normalizes: bool, emit: Emit) -> None:
        self._largest_in_vectors = math.inf if normalizes else _LARGEST
        self._emit = emit
        self._streaks: dict[int, int] = {}  # by game
        self._has_seen_sound = False
        self._refusals_in_a_row = 0
        self._broken_count, self._next_report = 0, 1

    def clean(self, game: int, steps: Steps) -> tuple[Steps, Array | None]:
        """Broken records become zeros. Also returns which they are, if there are any."""
        columns = (steps.rewards, steps.group_rewards, *steps.observations)
        broken, finding = None, ""
        for index, values in enumerate(columns):
            if values.dtype.kind == "f":
                largest = self._largest_in_vectors if values.ndim == 1 + VECTOR else _LARGEST
                is_sound = np.abs(values) < largest
                if np.count_nonzero(is_sound) < values.size:
                    rows = ~is_sound.reshape(len(values), -1).all(1)
                    broken = rows if broken is None else broken | rows
                    finding = finding or _describe(steps, index, values, is_sound)
        if broken is None or not broken.all():
            self._has_seen_sound, self._streaks[game], self._refusals_in_a_row = True, 0, 0
        if broken is None:
            return steps, None
        self._report(game, finding, broken)
        rewards, group_rewards, *observations = copies = [values.copy() for values in columns]
        for values in copies:
            values[broken] = 0
        cleaned = dataclasses.replace(
            steps, rewards=rewards, group_rewards=group_rewards, observations=observations
        )
        return cleaned, broken

    def _report(self, game: int, finding: str, broken: Array) -> None:
        self._broken_count += int(broken.sum())
        if self._broken_count >= self._next_report:
            self._next_report = 10 * self._broken_count
            self._emit(
                Notice(
                    f"{finding} Such steps ({self._broken_count:,} so far) are not learned from, and their "
                    f"episodes are not counted. {_ADVICE}",
                    is_warning=True,
                )
            )
        streak = self._streaks[game] = self._streaks.get(game, 0) + int(broken.all())
        if not self._has_seen_sound and streak >= _PATIENCE_AT_FIRST:
            raise GameError(f"{finding} No step so far could be learned from. {_ADVICE}")
        if streak >= _PATIENCE:
            self._streaks[game] = 0
            self._refusals_in_a_row += 1
            if self._refusals_in_a_row >= _MAX_REFUSALS:
                raise GameError(f"{finding} Starting the game anew has not helped. {_ADVICE}")
            raise MessageRefused(f"{finding} No agent has sent a usable step for {streak:,} exchanges.")


def _describe(steps: Steps, column: int, values: Array, is_sound: Array) -> str:
    row, *place = map(int, np.unravel_index(is_sound.argmin(), values.shape))
    names = ["its reward", "its group reward", *(f"sensor '{s.name}'" for s in steps.spec.observation_specs)]
    value = values[row, *place]
    what = "NaN" if math.isnan(value) else "infinity" if math.isinf(value) else f"the huge value {value:.3g}"
    where = f"at index {', '.join(map(str, place))} of {names[column]}" if place else f"as {names[column]}"
    return f"Agent {steps.agent_ids[row]} of behavior '{steps.behavior}' sent {what} {where}."
