"""One behavior's settings. Names and defaults are those of mlagents-learn 1.1.0.

The text under a field is its entry in the manual: run docs/generate.py after a change.
"""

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
    """Steps in each gradient step."""
    buffer_size: Count = 10240
    """Steps gathered for each update."""
    learning_rate: NonNegative = 3e-4
    """The size of a gradient step."""
    learning_rate_schedule: Schedule = "linear"
    """`linear` falls to 1e-10 at `max_steps`; `constant` does not."""


class OnPolicyHyperparameters(Hyperparameters):
    beta: NonNegative = 5e-3
    """The weight of entropy, which keeps the policy exploring."""
    epsilon: Positive = 0.2
    """How far one update may move each action's probability."""
    lambd: Fraction = 0.95
    """Nearer 1 trusts real rewards more, and the critic less."""
    num_epoch: Count = 3
    """Passes over the buffer."""
    beta_schedule: Schedule = "linear"
    """If left out, the learning rate's. Linear falls to 1e-5."""
    epsilon_schedule: Schedule = "linear"
    """If left out, the learning rate's. Linear falls to 0.1."""

    @model_validator(mode="after")
    def _schedules_follow_the_learning_rate(self) -> Self:
        for name in {"beta_schedule", "epsilon_schedule"} - self.model_fields_set:
            setattr(self, name, self.learning_rate_schedule)
        return self


class PPOHyperparameters(OnPolicyHyperparameters):
    shared_critic: bool = False
    """The critic uses the actor's hidden layers. Not for POCA."""


class SACHyperparameters(Hyperparameters):
    batch_size: Count = 128
    buffer_size: Count = 50000
    """The most recent steps that are kept to learn from. An episode's ending takes a place too."""
    learning_rate_schedule: Schedule = "constant"
    buffer_init_steps: CountOrZero = 0
    """Steps gathered before learning begins."""
    tau: Fraction = 0.005
    """How far the critics' slow copies follow them in each gradient step."""
    steps_per_update: Positive = 1.0
    """Steps for each gradient step. It may be a fraction. Higher is faster, and learns less per step."""
    save_replay_buffer: bool = True
    """[Saves the buffer](reliability.md#saves) with each checkpoint, for `--resume`."""
    init_entcoef: Positive = 1.0
    """The first temperature: the worth of randomness, in reward. It is then tuned."""
    reward_signal_steps_per_update: Positive = 1.0
    """Steps for each gradient step of the reward models. If left out, `steps_per_update`."""
    reward_steps: Annotated[Count, Field(le=100)] = 3
    """Steps of real reward in each target, up to `time_horizon`."""
    image_shift: Annotated[CountOrZero, Field(le=64)] = 0
    """Moves each picture at random by up to this many pixels while learning. Not for grid sensors."""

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
    """Steps that are learned from in one piece."""
    memory_size: Annotated[Count, Field(multiple_of=2)] = 128
    """An even number: half is the output, and half the cell."""


class NetworkSettings(Section):
    normalize: bool = False
    """Scales each vector observation by its running mean and deviation."""
    hidden_units: Count = 128
    """The width of each hidden layer."""
    num_layers: CountOrZero = 2
    """How many there are."""
    vis_encode_type: ImageEncoderKind = "simple"
    """The [image encoder](sensors.md#images)."""
    memory: MemorySettings | None = None
    """`{}`, or any of its settings, turns on the [LSTM](sensors.md#memory)."""
    goal_conditioning_type: Literal["hyper", "none"] = "hyper"
    """Or `none`; see [goal signals](sensors.md#goal-signals)."""
    deterministic: bool = False
    """Always takes the most likely action."""
    encoder: Code | None = None
    """[Your own](extending.md#an-encoder), as `MODULE:CLASS`."""


class RewardSettings(Section):
    gamma: Fraction = 0.99
    """The discount for each step."""
    strength: float = 1.0
    """Scales the reward. The game's includes group reward."""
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
    """The learning team's steps between snapshots."""
    team_change: Count = 100000
    """The learning team's steps before the next team's turn. Every game is reset then. If left out, five
    times `save_steps`."""
    swap_steps: Count = 2000
    """The opposing team's steps between changes of its policy."""
    window: Count = 10
    """How many snapshots are kept."""
    play_against_latest_model_ratio: Fraction = 0.5
    """The chance that the opposing team gets the latest policy at such a change."""
    initial_elo: float = 1200.0
    """The rating to start from."""

    @model_validator(mode="after")
    def _teams_change_every_five_snapshots(self) -> Self:
        if "team_change" not in self.model_fields_set:
            self.team_change = 5 * self.save_steps
        return self


class CloningSettings(Section):
    demo_path: PathText
    """See [Demonstrations](#demonstrations)."""
    steps: CountOrZero = 0
    """Fades it out over this many steps. 0 never does."""
    strength: NonNegative = 1.0
    """Times the learning rate."""
    samples_per_update: CountOrZero = 0
    """The most steps in an epoch. 0 is all of them."""
    num_epoch: Count | None = None
    """If left out, the algorithm's, or under SAC 3."""
    batch_size: Count | None = None
    """If left out, the algorithm's."""


class BehaviorSettings(Section):
    trainer_type: Literal["ppo", "sac", "poca"] = "ppo"
    """Or `sac`, which reuses old experience: fewer steps, and more computing for each. Or [`poca`](teams.md),
    for groups. Or [a plugin](extending.md#an-algorithm)."""
    hyperparameters: SerializeAsAny[Hyperparameters] = Field(default={}, validate_default=True)
    network_settings: NetworkSettings = Field(default_factory=NetworkSettings)
    reward_signals: RewardSignals = Field(default_factory=RewardSignals)
    init_path: PathText | None = None
    """A checkpoint to take the networks from. `--resume` wins over it."""
    keep_checkpoints: CountOrZero = 5
    """0 keeps them all."""
    even_checkpoints: bool = False
    """Makes the interval `max_steps / keep_checkpoints`."""
    checkpoint_interval: Count = 500000
    """Steps between checkpoints."""
    max_steps: Count = 500000
    """Steps to train for, over all resumes. Schedules end here."""
    stop_at_score: float | None = None
    """[Stops early](training.md#the-best-model-and-stopping-early) at this score."""
    stop_after_plateau: Count | None = None
    """Stops after so many steps without a better one."""
    time_horizon: Count = 64
    """The most steps over which a reward is credited directly; the critic's estimate covers the rest."""
    summary_freq: Count = 50000
    """Steps between summaries."""
    threaded: bool = False
    """Has no effect."""
    self_play: SelfPlaySettings | None = None
    """See [Teams and self-play](teams.md)."""
    behavioral_cloning: CloningSettings | None = None
    """See [Curiosity and imitation](rewards.md)."""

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
    def is_off_policy(self) -> bool:
        return isinstance(self.hyperparameters, SACHyperparameters)

    @property
    def learns_from_teammates(self) -> bool:
        return self.trainer_type == "poca"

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
