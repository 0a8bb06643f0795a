"""Reads and writes checkpoints. docs/results.md describes the format."""

import io
import time
from pathlib import Path
from typing import Any

import torch
from mlagents_envs.base_env import BehaviorSpec

from trainer.collect.self_play import Rated, RosterState
from trainer.config.behavior import BehaviorSettings
from trainer.errors import TrainerError
from trainer.networks.kinds import IMAGE, steering_goals
from trainer.networks.onnx_graph import OnnxGraph
from trainer.run import upstream
from trainer.run.folder import RunFolder, write_atomically, write_json
from trainer.run.transplant import GOALS

FORMAT_VERSION = 2


def layout_of(spec: BehaviorSpec, settings: BehaviorSettings) -> dict[str, Any]:
    """What decides the networks' shapes. What a behavior does not use is None."""
    network = settings.network_settings
    shapes = [list(sensor.shape) for sensor in spec.observation_specs]
    return {
        "observation shapes": shapes,
        "sensor names": [sensor.name for sensor in spec.observation_specs],
        "reward signals": list(settings.reward_signals.enabled()),
        "continuous actions": spec.action_spec.continuous_size,
        "discrete branches": list(spec.action_spec.discrete_branches),
        "trainer_type": settings.trainer_type,
        "hidden_units": network.hidden_units,
        "num_layers": network.num_layers,
        "normalize": network.normalize,
        "shared_critic": getattr(settings.hyperparameters, "shared_critic", False),
        "vis_encode_type": network.vis_encode_type if IMAGE in map(len, shapes) else None,
        "memory_size": network.memory.memory_size if network.memory else None,
        GOALS: steering_goals(spec, network) or None,
    }


def read_checkpoint(path: Path, signals: list[str]) -> dict[str, Any]:
    """In today's format. `signals` are the rewards whose values to take from one of mlagents-learn."""
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # what a damaged file raises depends on where the damage is
        raise TrainerError(
            f"{path} is damaged, or is not a checkpoint. Replace it with a numbered .pt file from its folder."
        ) from error
    unknown = TrainerError(
        f"{path} was written neither by this trainer nor by a release of mlagents-learn that it can read. "
        "Start a new run with another --run-id."
    )
    if upstream.is_upstream(checkpoint):
        try:
            return upstream.converted(checkpoint, path, signals)
        except KeyError as error:
            raise unknown from error
    if not isinstance(checkpoint, dict) or "format_version" not in checkpoint:
        raise unknown
    if checkpoint["format_version"] > FORMAT_VERSION:
        raise TrainerError(f"{path} was written by a newer release of this trainer. Upgrade to open it.")
    return _from_format_1(checkpoint) if checkpoint["format_version"] == 1 else checkpoint


def _from_format_1(checkpoint: dict[str, Any]) -> dict[str, Any]:
    networks = checkpoint["networks"]
    networks["critic.unit"] = torch.ones(1)
    for name in [name for name in networks if name.endswith(".count")]:
        networks[name] = networks[name].expand(len(networks[name.replace(".count", ".mean")]))
    checkpoint["layout"] |= dict.fromkeys(["vis_encode_type", "memory_size", GOALS]) | {
        "reward signals": ["extrinsic"]
    }
    return checkpoint | {
        "replay": None,
        "self_play": None,
        "reward_optimizers": {},
        "cloning_optimizer": None,
    }


def packed_roster(roster: RosterState, graph: OnnxGraph) -> dict[str, Any]:
    """Snapshots are stored as weights, which outlast any change to the acting graph."""
    snapshots = [{"elo": rated.elo, "weights": graph.weights_in(rated.graph)} for rated in roster.snapshots]
    return roster._asdict() | {"snapshots": snapshots}


def unpacked_roster(saved: dict[str, Any], graph: OnnxGraph) -> RosterState:
    snapshots = [
        Rated(graph.serialize(snapshot["weights"]), snapshot["elo"]) for snapshot in saved["snapshots"]
    ]
    return RosterState(**saved)._replace(snapshots=snapshots)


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
    if state["self_play"]:
        status[behavior]["elo"] = state["self_play"]["elo"]
    for parameter, lesson in state["lessons"].items():
        status.setdefault(parameter, {})["lesson_num"] = lesson
    status.setdefault("metadata", {}).update(
        stats_format_version="0.3.0", torch_version=str(torch.__version__)
    )
    write_json(folder.status, status)
    for expired in entries[:-keep]:
        for suffix in (".pt", ".onnx"):
            folder.numbered(behavior, int(expired["steps"]), suffix).unlink(missing_ok=True)
