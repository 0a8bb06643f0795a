"""Refuses what the schema accepts but the trainer cannot do, instead of training without it."""

from mlagents_envs.base_env import BehaviorSpec, DimensionProperty, ObservationSpec

from trainer.config.behavior import BehaviorSettings
from trainer.config.settings import RunSettings
from trainer.errors import TrainerError
from trainer.networks.kinds import ENTITIES, IMAGE, SMALLEST_IMAGE, VECTOR


def check_run(settings: RunSettings) -> None:
    """Before any game starts. Configs often list other games' behaviors too, so one usable one is enough."""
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
        _check_sensor(name, sensor, settings.network_settings.vis_encode_type)
    if not any(all(sensor.shape) for sensor in spec.observation_specs):
        raise TrainerError(
            f"Behavior '{name}' observes nothing. Set Space Size in its Behavior Parameters, or add a sensor."
        )
    actions = spec.action_spec
    if not (actions.continuous_size or actions.discrete_branches) or 0 in actions.discrete_branches:
        raise TrainerError(
            f"Behavior '{name}' has no actions, or a branch of size 0. "
            "Set its Actions in Behavior Parameters."
        )


def _check_sensor(behavior: str, sensor: ObservationSpec, encoder: str) -> None:
    kind, which = len(sensor.shape), f"Sensor '{sensor.name}' of behavior '{behavior}'"
    is_buffer = kind == ENTITIES and sensor.dimension_property[0] == DimensionProperty.VARIABLE_SIZE
    if not (kind in (VECTOR, IMAGE) or is_buffer) or (kind != VECTOR and not all(sensor.shape)):
        raise TrainerError(
            f"{which} has the shape {list(sensor.shape)}, which is no vector, buffer or image. "
            "Give it an ObservationSpec of Vector, VariableLength or Visual, with sizes above 0."
        )
    if kind == IMAGE and (side := min(sensor.shape[1:])) < SMALLEST_IMAGE[encoder]:
        fitting = [name for name, smallest in SMALLEST_IMAGE.items() if smallest <= side]
        raise TrainerError(
            f"{which} is {sensor.shape[2]}x{sensor.shape[1]}, and 'vis_encode_type: {encoder}' needs at "
            f"least {SMALLEST_IMAGE[encoder]} on each side. Enlarge it, or set vis_encode_type to one that "
            f"fits: {', '.join(fitting)}."
        )


def _check_settings(name: str, settings: BehaviorSettings) -> None:
    if unsupported := _unsupported_settings(settings):
        raise TrainerError(
            f"The settings for '{name}' use what is not supported yet: {', '.join(unsupported)}. "
            "This release trains with PPO or SAC and the extrinsic reward; remove the rest from the config."
        )


def _unsupported_settings(settings: BehaviorSettings) -> list[str]:
    in_use = {
        f"trainer_type {settings.trainer_type}": settings.trainer_type == "poca",
        "self_play": settings.self_play,
        "behavioral_cloning": settings.behavioral_cloning,
        **{signal: signal != "extrinsic" for signal in settings.reward_signals.enabled()},
    }
    return [feature for feature, used in in_use.items() if used]
