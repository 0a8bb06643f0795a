"""One behavior's settings. Names and defaults are those of mlagents-learn 1.1.0."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    SerializeAsAny,
    SerializerFunctionWrapHandler,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_serializer,
    model_validator,
)

from trainer.config import plugins
from trainer.config.fields import Code, Count, CountOrZero, Fraction, NonNegative, PathText, Positive, Section

Schedule = Literal["linear", "constant"]
ImageEncoderKind = Literal["simple", "nature_cnn", "resnet", "match3", "fully_connected", "standardized"]


class Hyperparameters(Section):
    batch_size: Count = 1024
    buffer_size: Count = 10240
    learning_rate: NonNegative = 3e-4
    learning_rate_schedule: Schedule = "linear"


class OnPolicyHyperparameters(Hyperparameters):
    beta: NonNegative = 5e-3
    epsilon: Positive = 0.2
    lambd: Fraction = 0.95
    num_epoch: Count = 3
    beta_schedule: Schedule = "linear"
    epsilon_schedule: Schedule = "linear"

    @model_validator(mode="after")
    def _schedules_follow_the_learning_rate(self) -> Self:
        for name in {"beta_schedule", "epsilon_schedule"} - self.model_fields_set:
            setattr(self, name, self.learning_rate_schedule)
        return self


class PPOHyperparameters(OnPolicyHyperparameters):
    shared_critic: bool = False


class SACHyperparameters(Hyperparameters):
    batch_size: Count = 128
    buffer_size: Count = 50000
    learning_rate_schedule: Schedule = "constant"
    buffer_init_steps: CountOrZero = 0
    tau: Fraction = 0.005
    steps_per_update: Positive = 1.0
    save_replay_buffer: bool = True
    init_entcoef: Positive = 1.0
    reward_signal_steps_per_update: Positive = 1.0
    reward_steps: Annotated[Count, Field(le=100)] = 3
    image_shift: Annotated[CountOrZero, Field(le=64)] = 0

    @model_validator(mode="after")
    def _reward_signals_follow_the_policy(self) -> Self:
        if "reward_signal_steps_per_update" not in self.model_fields_set:
            self.reward_signal_steps_per_update = self.steps_per_update
        return self


HYPERPARAMETERS: dict[str, type[Hyperparameters]] = {
    "ppo": PPOHyperparameters,
    "sac": SACHyperparameters,
    "poca": OnPolicyHyperparameters,
}


class MemorySettings(Section):
    sequence_length: Count = 64
    memory_size: Annotated[Count, Field(multiple_of=2)] = 128


class NetworkSettings(Section):
    normalize: bool = False
    hidden_units: Count = 128
    num_layers: CountOrZero = 2
    vis_encode_type: ImageEncoderKind = "simple"
    memory: MemorySettings | None = None
    goal_conditioning_type: Literal["hyper", "none"] = "hyper"
    deterministic: bool = False
    encoder: Code | None = None


class RewardSettings(Section):
    gamma: Fraction = 0.99
    strength: float = 1.0
    network_settings: NetworkSettings = Field(default_factory=NetworkSettings)


class CuriositySettings(RewardSettings):
    learning_rate: NonNegative = 3e-4


class RNDSettings(RewardSettings):
    learning_rate: NonNegative = 1e-4


class GAILSettings(RewardSettings):
    learning_rate: NonNegative = 3e-4
    use_actions: bool = False
    use_vail: bool = False
    demo_path: PathText


class RewardSignals(Section):
    extrinsic: RewardSettings | None = None
    curiosity: CuriositySettings | None = None
    rnd: RNDSettings | None = None
    gail: GAILSettings | None = None

    @field_validator("*", mode="before")
    @classmethod
    def _naming_a_signal_enables_it(cls, value: Any) -> Any:
        return {} if value is None else value

    @model_validator(mode="after")
    def _extrinsic_unless_others_are_named(self) -> Self:
        if not self.model_fields_set:
            self.extrinsic = RewardSettings()
        return self

    @model_serializer(mode="wrap")
    def _name_only_the_enabled(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {name: signal for name, signal in serialize(self).items() if signal is not None}

    def enabled(self) -> dict[str, RewardSettings]:
        return {name: signal for name, signal in self if signal is not None}


class SelfPlaySettings(Section):
    save_steps: Count = 20000
    team_change: Count = 100000
    swap_steps: Count = 2000
    window: Count = 10
    play_against_latest_model_ratio: Fraction = 0.5
    initial_elo: float = 1200.0

    @model_validator(mode="after")
    def _teams_change_every_five_snapshots(self) -> Self:
        if "team_change" not in self.model_fields_set:
            self.team_change = 5 * self.save_steps
        return self


class CloningSettings(Section):
    demo_path: PathText
    steps: CountOrZero = 0
    strength: NonNegative = 1.0
    samples_per_update: CountOrZero = 0
    num_epoch: Count | None = None
    batch_size: Count | None = None


class BehaviorSettings(Section):
    trainer_type: Literal["ppo", "sac", "poca"] = "ppo"
    hyperparameters: SerializeAsAny[Hyperparameters] = Field(default={}, validate_default=True)
    network_settings: NetworkSettings = Field(default_factory=NetworkSettings)
    reward_signals: RewardSignals = Field(default_factory=RewardSignals)
    init_path: PathText | None = None
    keep_checkpoints: CountOrZero = 5
    even_checkpoints: bool = False
    checkpoint_interval: Count = 500000
    max_steps: Count = 500000
    stop_at_score: float | None = None
    stop_after_plateau: Count | None = None
    time_horizon: Count = 64
    summary_freq: Count = 50000
    threaded: bool = False
    self_play: SelfPlaySettings | None = None
    behavioral_cloning: CloningSettings | None = None

    @field_validator("trainer_type", mode="wrap")
    @classmethod
    def _may_be_a_plugin(cls, name: Any, check: ValidatorFunctionWrapHandler) -> str:
        return name if str(name) not in HYPERPARAMETERS and plugins.is_installed(str(name)) else check(name)

    @field_validator("hyperparameters", mode="before")
    @classmethod
    def _those_of_the_trainer_type(cls, value: Any, info: ValidationInfo) -> Hyperparameters:
        name = info.data.get("trainer_type")
        if name and name not in HYPERPARAMETERS:
            return plugins.load(name).Hyperparameters.model_validate(value)
        return Hyperparameters.variant(HYPERPARAMETERS, name, value)

    @model_validator(mode="after")
    def _sequences_fit_in_a_batch(self) -> Self:
        memory, batch_size = self.network_settings.memory, self.hyperparameters.batch_size
        if memory and self.is_plugin:
            raise ValueError(
                f"'{self.trainer_type}' is a plugin, and cannot train a memory. Remove 'memory'."
            )
        if memory and memory.sequence_length > batch_size:
            raise ValueError(
                f"sequence_length ({memory.sequence_length}) is above batch_size ({batch_size}). "
                "Lower the first or raise the second."
            )
        return self

    @property
    def is_plugin(self) -> bool:
        return self.trainer_type not in HYPERPARAMETERS

    @property
    def sequence_length(self) -> int:
        memory = self.network_settings.memory
        return memory.sequence_length if memory else 1

    @property
    def credit_steps(self) -> float:
        """How many steps back a reward reaches through an on-policy algorithm's advantages."""
        gamma = max(signal.gamma for signal in self.reward_signals.enabled().values())
        return 1 / max(1 - gamma * getattr(self.hyperparameters, "lambd", 1), 1 / self.time_horizon)

    @property
    def networks(self) -> dict[str, NetworkSettings]:
        """Its own, under "", and those of its reward models."""
        signals = self.reward_signals.enabled().items()
        return {"": self.network_settings} | {
            name: signal.network_settings for name, signal in signals if name != "extrinsic"
        }

    @property
    def demo_paths(self) -> list[str]:
        return [user.demo_path for user in (self.reward_signals.gail, self.behavioral_cloning) if user]

    @property
    def steps_between_checkpoints(self) -> int:
        if self.even_checkpoints and self.keep_checkpoints:
            return max(1, self.max_steps // self.keep_checkpoints)
        return self.checkpoint_interval
