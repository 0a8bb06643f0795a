"""Fits saved weights to a game whose sensors or actions have changed, so that the agent acts as before."""

import re
from itertools import accumulate, zip_longest
from typing import Any

import numpy as np
import torch
from torch import Tensor

from communicator.game import Array
from trainer.config.sensors import ENTITIES, IMAGE, VECTOR
from trainer.networks import attention
from trainer.storage.layout import GOALS, OWN_ENCODER
from trainer.storage.sensor_matching import NEW, Sensor, first_of, match_sensors, sensors_of, value_positions

Tensors = dict[str, Tensor]
# Their inputs begin with the senses' features, along axis 1.
_FIRST_LAYERS = (
    "actor.encoder.layers.0",
    "critic.encoder.layers.0",
    "critic.layers.0",
    "critic.query",
    "critic.embedding",
)
_UNSEEN = {"mean": 0, "exact_mean": 0, "count": 0, "inverse_deviation": 1, "squared_deviations": 1}
_RARE = 3.0  # how far the logit of an action that the policy did not have starts below the others
_ATTENTION = "actor.senses.attention"


class Transplant:
    """After construction, `tensors` have the new names and, where that can be done, the new shapes."""

    def __init__(self, saved: Tensors, was: dict[str, Any], fresh: Tensors, now: dict[str, Any]) -> None:
        self.notes: list[str] = []
        if now[OWN_ENCODER]:  # there is no telling which of its weights belong to which sensor
            self.tensors = saved
            return
        self._was, self._now, self._fresh = was, now, fresh
        self._old, self._new = sensors_of(was), sensors_of(now)
        self._matches = match_sensors(self._old, self._new)
        self.tensors = {
            new_name: tensor for name, tensor in saved.items() if (new_name := self._renamed(name))
        }
        self._fit_sensors()
        self._fit_layers()
        self._fit_actions()

    def _renamed(self, name: str) -> str | None:
        """Parts are numbered by their sensor's place among all sensors, or among the buffers."""
        match = re.fullmatch(
            r"(actor\..*\.(normalizers|encoders|(?:entity|own)_embeddings)\.)(\d+)(\..*)", name
        )
        if not match:
            return name
        places = {was.place: now.place for now, was in self._matches.items()}
        if match[2].endswith("embeddings"):
            old, new = _buffers(self._old), _buffers(self._new)
            places = {old.index(was): new.index(now) for now, was in self._matches.items() if now in new}
        place = places.get(int(match[3]))
        return None if place is None else f"{match[1]}{place}{match[4]}"

    def _fit_sensors(self) -> None:
        for was in self._old:
            if was not in self._matches.values():
                self.notes.append(f"{was} is gone, so the agent may act differently")
        for now in self._new:
            if not (match := self._matches.get(now)):
                joins_attention = len(now.shape) == ENTITIES and _buffers(self._old)
                effect = "its entities are seen at once" if joins_attention else "has no effect at first"
                self.notes.append(f"{now} is new, and {effect}")
            elif match.shape != now.shape:
                positions = value_positions(match, now)
                kept, added = np.count_nonzero(positions != NEW), np.count_nonzero(positions == NEW)
                self.notes.append(
                    f"{now} was {list(match.shape)}: {kept} values keep their weights, taken to come first, "
                    f"and {added} new ones have no effect at first"
                )
                if len(now.shape) == VECTOR:
                    for part, unseen in _UNSEEN.items():
                        self._select(f"actor.scaling.normalizers.{now.place}.{part}", 0, positions, unseen)
                else:
                    self._select(
                        f"{_ATTENTION}.entity_embeddings.{_buffers(self._new).index(now)}.weight",
                        1,
                        positions,
                    )

    def _fit_layers(self) -> None:
        old, new = ([s for s in sensors if len(s.shape) != ENTITIES] for sensors in (self._old, self._new))
        features, old_size = self._feature_positions(old, new), sum(map(self._feature_size, old))
        self._select(f"{_ATTENTION}.own_encoding.weight", 1, features)
        for name in self._fresh if not old else ():
            if name.startswith(f"{_ATTENTION}.own_embeddings"):
                self.tensors[name] = torch.zeros(self._fresh[name].shape)
        old_attention = attention.SIZE if _buffers(self._old) else 0
        if _buffers(self._new):
            features = np.append(features, _shifted(first_of(old_attention, attention.SIZE), old_size))
        old_size += old_attention
        for name in (f"{layer}.weight" for layer in _FIRST_LAYERS):
            if name in self.tensors:
                width = self._fresh[name].shape[1] if name in self._fresh else len(features)
                others = first_of(self.tensors[name].shape[1] - old_size, width - len(features))
                self._select(name, 1, np.append(features, _shifted(others, old_size)))
        self._fit_hypernetwork(features)

    def _fit_hypernetwork(self, features: Array) -> None:
        tensors, layer, width = self.tensors, "actor.encoder.steered", self._now["hidden_units"]
        last = f"actor.encoder.layers.{max(self._now['num_layers'], 1) - 1}"
        if self._now[GOALS] and f"{last}.weight" in tensors:
            self.notes.append("the goal signal is new, and has no effect at first")
            tensors[f"{layer}.bias"] = tensors.pop(f"{last}.bias")
            tensors[f"{layer}.generator.bias"] = tensors.pop(f"{last}.weight").T.flatten()
            tensors[f"{layer}.generator.weight"] = torch.zeros(len(tensors[f"{layer}.generator.bias"]), width)
        elif self._now[GOALS]:
            old = [sensor for sensor in self._old if sensor.place in (self._was[GOALS] or ())]
            new = [sensor for sensor in self._new if sensor.place in self._now[GOALS]]
            self._select(f"{layer}.goal_layers.0.weight", 1, self._feature_positions(old, new))
            if self._now["num_layers"] <= 1:
                rows = np.where(features[:, None] == NEW, NEW, features[:, None] * width + np.arange(width))
                for part in ("weight", "bias"):
                    self._select(f"{layer}.generator.{part}", 0, rows.ravel())

    def _fit_actions(self) -> None:
        old_size, size = self._was["continuous actions"], self._now["continuous actions"]
        if size != old_size:
            self.notes.append(f"continuous actions go from {old_size} to {size}; any new ones start around 0")
            for name in (
                "mean.weight",
                "mean.bias",
                "log_deviations.weight",
                "log_deviations.bias",
                "log_deviation",
            ):
                self._select(
                    f"actor.head.{name}",
                    int(name == "log_deviation"),
                    first_of(old_size, size),
                    or_zeros=True,
                )

        old, new = self._was["discrete branches"], self._now["discrete branches"]
        if new == old or not new:
            return
        self.notes.append(
            f"discrete branches go from {old} to {new}; any new actions start rare, and new branches at 0"
        )
        names = "actor.head.logits.weight", "actor.head.logits.bias"
        width = self._fresh[names[0]].shape[1]
        # Each action's weights, and its bias in the last column.
        table = torch.cat([self.tensors[names[0]], self.tensors[names[1]][:, None]], 1) if old else None
        branches = []
        for size, old_size, end in zip_longest(new, old[: len(new)], accumulate(old[: len(new)])):
            kept = (
                table[end - old_size : end][:size]
                if old_size and table is not None
                else torch.zeros(1, width + 1)
            )
            # The mean of a branch's logits is never above the highest, so the likeliest action stays so.
            added = kept.mean(0).repeat(size - len(kept), 1)
            added[:, -1] -= _RARE
            branches += [kept, added]
        self.tensors[names[0]], self.tensors[names[1]] = (
            torch.cat(branches)[:, :-1],
            torch.cat(branches)[:, -1],
        )

    def _feature_size(self, sensor: Sensor) -> int:
        return self._now["hidden_units"] if len(sensor.shape) == IMAGE else sensor.shape[0]

    def _feature_positions(self, old: list[Sensor], new: list[Sensor]) -> Array:
        """For each feature of the `new` sensors, its position among those of the `old`."""
        starts = dict(zip(old, accumulate(map(self._feature_size, old), initial=0), strict=False))
        parts = [np.zeros(0, np.int64)]
        for now in new:
            was, size = self._matches.get(now), self._feature_size(now)
            if was is None or was not in starts:
                parts.append(np.full(size, NEW))
            else:
                positions = np.arange(size) if len(now.shape) == IMAGE else value_positions(was, now)
                parts.append(_shifted(positions, starts[was]))
        return np.concatenate(parts)

    def _select(
        self, name: str, axis: int, positions: Array, fill: float = 0, or_zeros: bool = False
    ) -> None:
        if (tensor := self.tensors.get(name)) is None:
            if or_zeros and name in self._fresh:
                self.tensors[name] = torch.zeros(self._fresh[name].shape)
        elif positions.max(initial=NEW) < tensor.shape[axis]:
            extended = torch.cat([tensor, torch.full_like(tensor.narrow(axis, 0, 1), fill)], axis)
            self.tensors[name] = extended.index_select(
                axis, torch.from_numpy(positions % extended.shape[axis])
            )


def _buffers(sensors: list[Sensor]) -> list[Sensor]:
    return [sensor for sensor in sensors if len(sensor.shape) == ENTITIES]


def _shifted(positions: Array, offset: int) -> Array:
    return np.where(positions == NEW, NEW, positions + offset)
