"""Refuses settings and games that cannot be trained, though each part of them is valid."""

from collections.abc import Collection
from itertools import product

from mlagents_envs.base_env import BehaviorSpec, DimensionProperty, ObservationSpec

from communicator import limits
from trainer.config.behavior import BehaviorSettings
from trainer.config.sensors import ENTITIES, IMAGE, SMALLEST_IMAGE, VECTOR
from trainer.errors import TrainerError
from trainer.storage.folder import RunFolder, file_name


def check_behavior(name: str, spec: BehaviorSpec, settings: BehaviorSettings) -> None:
    for sensor, (signal, network) in product(spec.observation_specs, settings.networks.items()):
        if not network.encoder:
            _check_sensor(name, sensor, network.vis_encode_type, signal and f" under '{signal}'")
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


def check_file_names(behaviors: Collection[str], folder: RunFolder) -> None:
    """Each behavior needs a folder and a model of its own."""
    owners: dict[str, str] = {}
    for behavior in sorted(behaviors):
        if len(file_name(behavior).encode()) > limits.NAME_BYTES:
            raise TrainerError(f"The Behavior Name '{behavior}' is too long for a file name. Shorten it.")
        for path in (folder.of_behavior(behavior), folder.model(behavior), folder.best_model(behavior)):
            owner = owners.setdefault(path.name.casefold() if folder.ignores_case else path.name, behavior)
            if owner != behavior:
                raise TrainerError(
                    f"The behaviors '{owner}' and '{behavior}' would both be saved as {path}. Rename one."
                )


def _check_sensor(behavior: str, sensor: ObservationSpec, encoder: str, place: str) -> None:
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
            f"{which} is {sensor.shape[2]}x{sensor.shape[1]}, and 'vis_encode_type: {encoder}'{place} "
            f"needs at least {SMALLEST_IMAGE[encoder]} on each side. Enlarge it, or set vis_encode_type to "
            f"one that fits: {', '.join(fitting)}."
        )
