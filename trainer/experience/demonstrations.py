"""Demonstrations, checked against a behavior and stored like its own experience."""

from itertools import zip_longest
from pathlib import Path

import numpy as np
from mlagents_envs.base_env import BehaviorSpec, ObservationSpec

from communicator.errors import GameError
from communicator.unity.demos import Demo, find_demos, read_demo
from trainer.errors import TrainerError
from trainer.experience import pictures
from trainer.experience.rollout import Choices, Trajectories


def demo_files(demo_path: str) -> list[Path]:
    try:
        return find_demos(Path(demo_path).expanduser())
    except GameError as error:
        raise TrainerError(str(error)) from error


def load_demonstrations(
    demo_path: str, behavior: str, spec: BehaviorSpec, float_image_order: str
) -> Trajectories:
    """The rows with an outcome are those whose action is known. Actions are as the game got them."""
    parts, planes = [], pictures.Planes()
    for path in demo_files(demo_path):
        try:
            steps, chosen, is_known = demo = read_demo(path, float_image_order)
        except GameError as error:
            raise TrainerError(str(error)) from error
        _check_fit(demo, path, behavior, spec)
        if not all(
            np.isfinite(part).all()
            for part in (chosen.continuous, *steps.observations)
            if part.dtype.kind == "f"
        ):
            raise TrainerError(f"{path} holds NaN or infinity. Fix that in the game, and record it again.")
        seen = [
            pictures.packed(values, planes) if values.ndim == 4 else values for values in steps.observations
        ]
        parts.append((is_known, steps.kinds, steps.rewards, steps.group_rewards, *chosen, *seen))
    is_known, kinds, rewards, group_rewards, continuous, discrete, *observations = map(
        np.concatenate, zip(*parts, strict=True)
    )
    if not is_known.any():
        raise TrainerError(
            f"{demo_path} shows no action. Unity does not record an episode's last one, so record episodes "
            "of two decisions or more."
        )
    episodes = np.cumsum(~is_known) - ~is_known
    allowed = np.ones((len(kinds), sum(spec.action_spec.discrete_branches)), np.bool_)
    choices = Choices(continuous, discrete, continuous[:, :0])
    return Trajectories(episodes, kinds, rewards, group_rewards, allowed, choices, observations)


def _check_fit(demo: Demo, path: Path, behavior: str, spec: BehaviorSpec) -> None:
    pairs = list(zip_longest(demo.steps.spec.observation_specs, spec.observation_specs))
    rows = [
        (
            f"sensor {index}",
            _sensor(recorded),
            _sensor(real),
            bool(recorded and real and recorded.shape == real.shape),
        )
        for index, (recorded, real) in enumerate(pairs)
    ]
    (size, branches), (continuous, discrete) = spec.action_spec, demo.chosen
    rows.append(("continuous actions", str(continuous.shape[1]), str(size), continuous.shape[1] == size))
    used = (discrete.max(0) + 1).tolist()
    has_room = len(used) == len(branches) and (discrete >= 0).all() and (discrete < branches).all()
    rows.append(
        ("discrete branches", f"{used}" + " or larger" * bool(used), str(list(branches)), bool(has_room))
    )
    if not all(fits for *_, fits in rows):
        lines = [
            f"  {what}: {recorded} in the demo, {real} in the game{'' if fits else '  <-- differs'}"
            for what, recorded, real, fits in rows
        ]
        advice = "Record it again with the agent as it is now, or correct demo_path."
        raise TrainerError("\n".join([f"{path} does not fit behavior '{behavior}':", *lines, advice]))


def _sensor(sensor: ObservationSpec | None) -> str:
    return f"{sensor.name} {list(sensor.shape)}".strip() if sensor else "none"
