"""Refuses what the schema accepts but the trainer cannot do, instead of training without it."""

from mlagents_envs.base_env import BehaviorSpec, ObservationType

from trainer.config.behavior import BehaviorSettings
from trainer.config.settings import RunSettings
from trainer.errors import TrainerError


def check_run(settings: RunSettings) -> None:
    """Before any game starts. Configs often list other games' behaviors too, so one usable one is enough."""
    if settings.torch_settings.device not in (None, "cpu"):
        raise TrainerError(
            f"Training on '{settings.torch_settings.device}' is not supported yet. Use --torch-device cpu."
        )
    for name, parameter in (settings.environment_parameters or {}).items():
        if len(parameter.curriculum) > 1:
            raise TrainerError(
                f"Curricula are not supported yet. Give the parameter '{name}' one value or sampler."
            )
    candidates = dict(settings.behaviors)
    if settings.default_settings:
        candidates["default_settings"] = settings.default_settings
    if all(map(_unsupported_settings, candidates.values())):
        _check_settings(*next(iter(candidates.items())))


def check_behavior(name: str, spec: BehaviorSpec, settings: BehaviorSettings) -> None:
    _check_settings(name, settings)
    for sensor in spec.observation_specs:
        if len(sensor.shape) != 1:
            kind = "Buffer sensors" if len(sensor.shape) == 2 else "Camera and grid sensors"
            raise TrainerError(
                f"{kind} are not supported yet, and behavior '{name}' has one ('{sensor.name}'). "
                "Remove it, and observe with vector and ray sensors."
            )
        is_goal = sensor.observation_type == ObservationType.GOAL_SIGNAL
        if is_goal and settings.network_settings.goal_conditioning_type == "hyper":
            raise TrainerError(
                f"'goal_conditioning_type: hyper' is not supported yet, and behavior '{name}' has the "
                f"goal signal '{sensor.name}'. "
                "Use --set goal_conditioning_type=none to treat it as a plain observation."
            )
    if not any(sensor.shape[0] for sensor in spec.observation_specs):
        raise TrainerError(
            f"Behavior '{name}' observes nothing. Set Space Size in its Behavior Parameters, or add a sensor."
        )
    actions = spec.action_spec
    if not (actions.continuous_size or actions.discrete_branches) or 0 in actions.discrete_branches:
        raise TrainerError(
            f"Behavior '{name}' has no actions, or a branch of size 0. "
            "Set its Actions in Behavior Parameters."
        )


def _check_settings(name: str, settings: BehaviorSettings) -> None:
    if unsupported := _unsupported_settings(settings):
        raise TrainerError(
            f"The settings for '{name}' use what is not supported yet: {', '.join(unsupported)}. "
            "This release trains with PPO and the extrinsic reward; remove the rest from the config."
        )


def _unsupported_settings(settings: BehaviorSettings) -> list[str]:
    in_use = {
        f"trainer_type {settings.trainer_type}": settings.trainer_type != "ppo",
        "memory": settings.network_settings.memory,
        "self_play": settings.self_play,
        "behavioral_cloning": settings.behavioral_cloning,
        **{signal: signal != "extrinsic" for signal in settings.reward_signals.enabled()},
    }
    return [feature for feature, used in in_use.items() if used]
