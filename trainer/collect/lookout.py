"""Samples what a behavior's agents see and do, as evidence for the diagnoses."""

import zlib

import numpy as np

from communicator.game import Actions, Array, Steps
from trainer.config.sensors import IMAGE
from trainer.events import Emit, Sampled, SensorSample

_SAMPLES, _AGENTS_SAMPLED = 48, 4
# Exchanges between samples. The first verdict comes early, and later ones cost next to nothing.
_FIRST_STRIDE, _STRIDE = 3, 61
_AT_THE_LIMIT = 0.99


class Lookout:
    """For one behavior. Each window of samples becomes one event."""

    def __init__(self, behavior: str, emit: Emit) -> None:
        self._behavior, self._emit = behavior, emit
        self._stride, self._countdown = _FIRST_STRIDE, 1
        self._sensors: list[_Sensor] = []
        self._limits: list[Array] = []

    def see(self, game: int, steps: Steps, actions: Actions) -> None:
        self._countdown -= 1
        if self._countdown:
            return
        self._countdown = self._stride
        self._sensors = self._sensors or [_Sensor() for _ in steps.observations]
        agents = [(game, agent_id) for agent_id in steps.agent_ids[:_AGENTS_SAMPLED]]
        for sensor, values in zip(self._sensors, steps.observations, strict=True):
            sensor.add(agents, values)
        self._limits.append((np.abs(actions.continuous) > _AT_THE_LIMIT).mean(0))
        if len(self._limits) == _SAMPLES:
            self.report()

    def report(self) -> None:
        if self._limits:
            samples = [sensor.sample() for sensor in self._sensors]
            self._emit(Sampled(self._behavior, len(self._limits), samples, np.mean(self._limits, 0).tolist()))
        self._stride, self._sensors, self._limits = _STRIDE, [], []


class _Sensor:
    def __init__(self) -> None:
        self._first_seen: dict[tuple[int, int], int] = {}  # by game and agent: a checksum
        self._returns = self._changes = 0  # how often an agent was sampled again, and had changed
        self._is_blank, self._differs = True, False
        self._first: Array | None = None
        self._largest, self._largest_at = 0.0, 0

    def add(self, agents: list[tuple[int, int]], values: Array) -> None:
        self._latest = values[0].copy()
        self._first = self._latest if self._first is None else self._first
        if values.ndim == 1 + IMAGE:
            values = values[:_AGENTS_SAMPLED]
            self._is_blank &= bool((values == values[:, :, :1, :1]).all())
            for agent, picture in zip(agents, values, strict=True):
                checksum = zlib.crc32(picture.tobytes())
                self._returns += agent in self._first_seen
                self._changes += self._first_seen.setdefault(agent, checksum) != checksum
        self._differs = self._differs or bool((values != self._first).any())
        if values.size and values.dtype != np.uint8:
            sizes = np.abs(values).max(0).ravel()
            if sizes.max() > self._largest:
                self._largest, self._largest_at = float(sizes.max()), int(sizes.argmax())

    def sample(self) -> SensorSample:
        is_image = self._latest.ndim == IMAGE
        return SensorSample(
            is_constant=not self._differs and self._latest.size > 0,
            is_blank=is_image and self._is_blank,
            is_frozen=is_image and (not self._differs or (self._returns >= _SAMPLES and not self._changes)),
            largest=self._largest,
            largest_at=self._largest_at,
            example=self._latest,
        )
