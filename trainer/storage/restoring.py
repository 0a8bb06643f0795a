"""Puts a checkpoint's weights into a behavior's networks, and says what did not carry over."""

from pathlib import Path
from typing import Any, NamedTuple

from torch import nn

from trainer.errors import TrainerError
from trainer.storage.layout import GOALS, OWN_ENCODER, bridgeable_differences
from trainer.storage.transplant import Transplant

_PARTS = {
    "critic.": "the critic",
    "rewards.curiosity.": "curiosity",
    "rewards.rnd.": "RND",
    "rewards.gail.": "GAIL",
}


class Restored(NamedTuple):
    notes: list[str]
    fresh_parts: list[str]  # those that the checkpoint did not fit exactly


def restore(
    networks: nn.Module,
    layout: dict[str, Any],
    checkpoint: dict[str, Any],
    path: Path,
    behavior: str,
    resume: bool,
) -> Restored:
    was = layout | {"sensor names": None} | checkpoint["layout"]
    differing = bridgeable_differences(was, layout, path, behavior, resume)

    fresh, saved = networks.state_dict(), checkpoint["networks"]
    if {"trainer_type", "shared_critic"} & set(differing):
        saved = {name: tensor for name, tensor in saved.items() if not name.startswith("critic.")}
    if resume:  # the sensors are the same, whatever they are called now
        was["sensor names"] = layout["sensor names"]
    transplant = Transplant(saved, was, fresh, layout)
    # A shared encoder is listed under both networks.
    names = [name for name in fresh if not (layout["shared_critic"] and name.startswith("critic.encoder."))]
    fitting = {
        name: transplant.tensors[name]
        for name in names
        if name in transplant.tensors and transplant.tensors[name].shape == fresh[name].shape
    }
    unfit = [name for name in names if name not in fitting]
    unfit += [name for name in transplant.tensors if name not in fresh and name.startswith("rewards.")]
    unfit_actor = [name for name in unfit if name.startswith("actor.")]
    if unfit_actor and not differing and not transplant.notes:
        raise TrainerError(
            f"{path} does not fit behavior '{behavior}' at {unfit_actor[0]}. "
            "Use the game and the network_settings that it was trained with."
        )
    if unfit_actor and layout[OWN_ENCODER]:
        transplant.notes.append(f"these no longer fit, and start anew: {', '.join(unfit_actor)}")
    networks.load_state_dict(fitting, strict=False)
    present = [prefix for prefix in _PARTS if any(name.startswith(prefix) for name in fresh)]
    parts = [_PARTS[prefix] for prefix in present if any(name.startswith(prefix) for name in unfit)]
    if was[GOALS] and not layout[GOALS]:
        transplant.notes.append("the goal signal is gone, so the last hidden layer starts anew")
    return Restored(transplant.notes, parts)
