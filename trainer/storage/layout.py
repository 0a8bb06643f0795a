"""What fixes the shapes of a behavior's networks, and how a checkpoint can differ in that."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mlagents_envs.base_env import BehaviorSpec

from trainer.config.behavior import BehaviorSettings
from trainer.config.sensors import IMAGE, steering_goals
from trainer.errors import TrainerError

Layout = dict[str, Any]
GOALS = "sensors under goal_conditioning_type hyper"
OWN_ENCODER = "own encoder"
_DESCRIPTIVE = ("sensor names", "reward signals")
# --initialize-from can bridge a change in these.
_ADAPTABLE = ("observation shapes", "continuous actions", "discrete branches", "shared_critic", GOALS)


def layout_of(spec: BehaviorSpec, settings: BehaviorSettings) -> Layout:
    """What a behavior does not use is None."""
    shapes = [list(sensor.shape) for sensor in spec.observation_specs]
    return {
        "observation shapes": shapes,
        "sensor names": [sensor.name for sensor in spec.observation_specs],
        "continuous actions": spec.action_spec.continuous_size,
        "discrete branches": list(spec.action_spec.discrete_branches),
        **configured_layout(settings, shapes),
        GOALS: steering_goals(spec, settings.network_settings) or None,
    }


def configured_layout(settings: BehaviorSettings, shapes: Sequence[Sequence[int]]) -> Layout:
    """The part that is known before a game has connected."""
    network = settings.network_settings
    return {
        "reward signals": list(settings.reward_signals.enabled()),
        "trainer_type": settings.trainer_type,
        "hidden_units": network.hidden_units,
        "num_layers": network.num_layers,
        "normalize": network.normalize,
        "shared_critic": getattr(settings.hyperparameters, "shared_critic", False),
        "vis_encode_type": network.vis_encode_type
        if IMAGE in map(len, shapes) and not network.encoder
        else None,
        OWN_ENCODER: network.encoder is not None,
        "memory_size": network.memory.memory_size if network.memory else None,
    }


def bridgeable_differences(was: Layout, now: Layout, path: Path, behavior: str, resume: bool) -> list[str]:
    """Raises if there are others. Resuming bridges none."""
    was = {OWN_ENCODER: False} | was
    differing = [name for name in now if name not in _DESCRIPTIVE and not _is_same(name, now | was, now)]
    blocking = [name for name in differing if not _is_adaptable(name, was[name], now[name])]
    if blocking or (resume and differing):
        changes = "; ".join(f"{name} {was[name]} then, {now[name]} now" for name in differing)
        anew = "train from the start" if blocking else "keep what still fits with --initialize-from,"
        raise TrainerError(
            f"{path} does not fit behavior '{behavior}': {changes}. "
            f"Change the game or the config back, or {anew} under a new --run-id."
        )
    return differing


def _is_same(name: str, was: Layout, now: Layout) -> bool:
    if name == "num_layers":
        return max(was[name], 1) == max(now[name], 1)
    return bool(was[name] == now[name])


def _is_adaptable(name: str, was: Any, now: Any) -> bool:
    if name == "trainer_type":  # PPO and POCA have the same actor
        return "sac" not in (was, now)
    return name in _ADAPTABLE or (name == "vis_encode_type" and None in (was, now))
