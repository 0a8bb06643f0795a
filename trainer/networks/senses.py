"""From every sensor's scaled observation to one row of features for each agent."""

from collections.abc import Sequence
from typing import NamedTuple

from mlagents_envs.base_env import BehaviorSpec
from torch import Tensor, nn

from trainer.config.behavior import NetworkSettings
from trainer.config.sensors import ENTITIES, IMAGE, steering_goals
from trainer.networks import attention
from trainer.networks.channels_last import ChannelsLastEncoder
from trainer.networks.dense import joined
from trainer.networks.own_encoder import OwnEncoder
from trainer.networks.resnet import ResnetEncoder
from trainer.networks.rough_vision import ROUGH_KINDS, RoughEncoder
from trainer.networks.vision import ImageEncoder, StandardizedEncoder, as_floats, plain_stack


class Percept(NamedTuple):
    features: Tensor
    goal: Tensor | None  # the features that steer the hypernetwork, once more

    def detach(self, rows: slice = slice(None)) -> "Percept":
        return Percept(self.features.detach()[rows], None if self.goal is None else self.goal.detach()[rows])


class Senses(nn.Module):
    """Has no weights for vectors. With images or entities it is most of the work, so critics share it."""

    def __init__(self, spec: BehaviorSpec, settings: NetworkSettings, is_rough: bool = False) -> None:
        super().__init__()
        shapes = {i: sensor.shape for i, sensor in enumerate(spec.observation_specs) if all(sensor.shape)}
        self.own = None
        if settings.encoder:
            self.own, shapes = (
                OwnEncoder(settings.encoder, [sensor.shape for sensor in spec.observation_specs]),
                {},
            )
        self._buffers_at = [index for index, shape in shapes.items() if len(shape) == ENTITIES]
        self._goals_at = steering_goals(spec, settings)
        self.encoders = nn.ModuleDict()  # by sensor index
        sizes = {}
        for index, shape in shapes.items():
            if len(shape) == IMAGE:
                sizes[index] = settings.hidden_units
                self.encoders[str(index)] = _image_encoder(
                    settings.vis_encode_type, shape, sizes[index], is_rough
                )
            elif len(shape) != ENTITIES:
                sizes[index] = shape[0]
                self.encoders[str(index)] = nn.Identity()
        self.size = self.own.size if self.own else sum(sizes.values())
        self.goal_size = sum(sizes[index] for index in self._goals_at)
        if self._buffers_at:
            self.attention = attention.Attention([shapes[index] for index in self._buffers_at], self.size)
            self.size += attention.SIZE

    @property
    def has_weights(self) -> bool:
        return any(weights.requires_grad for weights in self.parameters())

    def forward(self, scaled: Sequence[Tensor]) -> Percept:
        if self.own:
            return Percept(self.own(list(map(as_floats, scaled))), None)
        encoded = {int(index): encoder(scaled[int(index)]) for index, encoder in self.encoders.items()}
        parts = [joined(list(encoded.values()))] if encoded else []
        if self._buffers_at:
            parts.append(self.attention([scaled[i] for i in self._buffers_at], parts[0] if parts else None))
        return Percept(
            joined(parts), joined([encoded[i] for i in self._goals_at]) if self._goals_at else None
        )


def _image_encoder(kind: str, shape: tuple[int, ...], size: int, is_rough: bool) -> ImageEncoder:
    if kind == "standardized":
        return StandardizedEncoder(shape, size)
    if kind == "resnet":
        return ResnetEncoder(shape, size, is_rough)
    if kind == "match3":
        return ChannelsLastEncoder(plain_stack(kind, shape[0]), shape, size, is_rough)
    if is_rough and kind in ROUGH_KINDS:
        return RoughEncoder(kind, shape, size)
    return ImageEncoder(plain_stack(kind, shape[0]), shape, size)
