"""What curiosity, RND and GAIL have in common."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from mlagents_envs.base_env import BehaviorSpec
from torch import Tensor, nn

from trainer.config.behavior import NetworkSettings
from trainer.networks.encoder import Encoder
from trainer.networks.normalizer import SensorScaling
from trainer.networks.senses import Senses


class Sample(NamedTuple):
    """A minibatch of steps."""

    actions: Tensor  # continuous ones as the game got them, then discrete ones as one-hots
    before: Sequence[Tensor]  # by sensor, scaled
    after: Sequence[Tensor]  # empty unless the model asks for it
    drawn: Any = None


class Body(nn.Module):
    """From observations to a vector. It has no memory, whatever its settings say, as in mlagents-learn."""

    def __init__(
        self, spec: BehaviorSpec, settings: NetworkSettings, extra_inputs: int = 0, is_rough: bool = False
    ) -> None:
        super().__init__()
        self.senses = Senses(spec, settings, is_rough)
        forgetful = settings.model_copy(update={"memory": None})
        self.encoder = Encoder(
            self.senses.size + extra_inputs, forgetful, self.senses.goal_size, is_rough=is_rough
        )

    def forward(self, scaled: Sequence[Tensor]) -> Tensor:
        return self.encoder.before_memory(self.senses(scaled))


class RewardModel(nn.Module):
    needs_after = False
    # Novelty is not lost by dying, or the agent would fear every risk.
    ignores_endings = True
    scales_by_experience = True

    def __init__(self, spec: BehaviorSpec, settings: NetworkSettings) -> None:
        super().__init__()
        self.scaling = SensorScaling([sensor.shape for sensor in spec.observation_specs], settings.normalize)

    def rewards(self, sample: Sample) -> Tensor:
        """[steps], before `strength`."""
        raise NotImplementedError

    def draw(self, sample: Sample) -> Sample:
        """Adds all that `loss` leaves to chance, from the CPU's generator, which a checkpoint holds."""
        return sample

    def loss(self, sample: Sample) -> tuple[Tensor, dict[str, Tensor]]:
        """Also returns figures, by TensorBoard tag."""
        raise NotImplementedError
