"""Reads and writes checkpoints. docs/results.md describes the format."""

import io
import time
from pathlib import Path
from typing import Any

import torch
from mlagents_envs.base_env import BehaviorSpec

from trainer.config.behavior import BehaviorSettings
from trainer.errors import TrainerError
from trainer.networks.kinds import IMAGE, steering_goals
from trainer.run.folder import RunFolder, write_atomically, write_json

FORMAT_VERSION = 2


def layout_of(spec: BehaviorSpec, settings: BehaviorSettings) -> dict[str, Any]:
    """What must be equal for saved weights to fit. What a behavior does not use is None, or absent."""
    network = settings.network_settings
    shapes = [list(sensor.shape) for sensor in spec.observation_specs]
    return {
        "observation shapes": shapes,
        "continuous actions": spec.action_spec.continuous_size,
        "discrete branches": list(spec.action_spec.discrete_branches),
        "trainer_type": settings.trainer_type,
        "hidden_units": network.hidden_units,
        "num_layers": network.num_layers,
        "normalize": network.normalize,
        "shared_critic": getattr(settings.hyperparameters, "shared_critic", False),
        "vis_encode_type": network.vis_encode_type if IMAGE in map(len, shapes) else None,
        "memory_size": network.memory.memory_size if network.memory else None,
        "sensors under goal_conditioning_type hyper": steering_goals(spec, network) or None,
    }


def read_checkpoint(path: Path) -> dict[str, Any]:
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # what a damaged file raises depends on where the damage is
        raise TrainerError(
            f"{path} is damaged, or is not a checkpoint. Replace it with a numbered .pt file from its folder."
        ) from error
    if not isinstance(checkpoint, dict) or "format_version" not in checkpoint:
        raise TrainerError(
            f"{path} was not written by this trainer. Checkpoints from mlagents-learn cannot be loaded yet; "
            "start a new run with another --run-id."
        )
    if checkpoint["format_version"] > FORMAT_VERSION:
        raise TrainerError(f"{path} was written by a newer release of this trainer. Upgrade to open it.")
    if checkpoint["format_version"] == 1:
        checkpoint |= {"uses_barracuda": False, "replay": None}
        checkpoint["networks"]["critic.unit"] = torch.ones(())
    return checkpoint


def write_checkpoint(
    folder: RunFolder, behavior: str, state: dict[str, Any], model: bytes, reward: float | None, keep: int
) -> None:
    """Old checkpoints are deleted only once the new one is whole. `keep` 0 keeps them all."""
    step = state["step"]
    buffer = io.BytesIO()
    torch.save({"format_version": FORMAT_VERSION, **state}, buffer)
    numbered, numbered_model = (folder.numbered(behavior, step, suffix) for suffix in (".pt", ".onnx"))
    for path in (folder.checkpoint(behavior), numbered):
        write_atomically(path, buffer.getvalue())
    for path in (numbered_model, folder.model(behavior)):
        write_atomically(path, model)

    # The layout of mlagents-learn, misspelling included, for the tools that read it.
    entry = {
        "steps": step,
        "file_path": str(numbered_model),
        "reward": reward,
        "creation_time": time.time(),
        "auxillary_file_paths": [str(numbered)],
    }
    status = folder.read_status()
    earlier = status.get(behavior, {}).get("checkpoints", [])
    entries = [*(other for other in earlier if other["steps"] != step), entry]
    status[behavior] = {
        "checkpoints": entries[-keep:],
        "final_checkpoint": entry | {"file_path": str(folder.model(behavior))},
    }
    status.setdefault("metadata", {}).update(
        stats_format_version="0.3.0", torch_version=str(torch.__version__)
    )
    write_json(folder.status, status)
    for expired in entries[:-keep]:
        for suffix in (".pt", ".onnx"):
            folder.numbered(behavior, int(expired["steps"]), suffix).unlink(missing_ok=True)
