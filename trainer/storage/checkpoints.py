"""Turns a behavior's state into a checkpoint's bytes, and back. docs/format.md describes the format."""

import contextlib
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

from trainer.collect.judge import Window
from trainer.collect.self_play import Rated, RosterState
from trainer.errors import TrainerError
from trainer.events import Episode
from trainer.networks.onnx_graph import OnnxGraph
from trainer.storage import upstream
from trainer.storage.labels import Label, add_label, is_whole
from trainer.storage.layout import GOALS

FORMAT_VERSION = 3


def encode_checkpoint(state: dict[str, Any], label: Label) -> bytes:
    buffer = io.BytesIO()
    torch.save({"format_version": FORMAT_VERSION, "lessons": label.curriculum.lessons, **state}, buffer)
    add_label(buffer, label)
    return buffer.getvalue()


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    """Around code that takes a checkpoint apart."""
    try:
        yield
    except (LookupError, TypeError, AttributeError) as error:
        raise TrainerError(
            f"{path} was written neither by this trainer nor by a release of mlagents-learn that it can "
            f"read ({error!r}). Choose another checkpoint, or start a new run."
        ) from error


def read_checkpoint(path: Path, signals: list[str]) -> dict[str, Any]:
    """In today's format. `signals` are the rewards whose values to take from one of mlagents-learn."""
    try:
        if not is_whole(path):
            raise ValueError("its checksums do not match")
        # Only tensors and plain values, so that a file cannot run code.
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # what a damaged file raises depends on where the damage is
        raise TrainerError(
            f"{path} is damaged, or holds more than weights. Choose a numbered .pt file from its folder, "
            "with --checkpoint or init_path."
        ) from error
    if upstream.is_upstream(checkpoint):
        return upstream.converted(checkpoint, path, signals)
    version = checkpoint["format_version"]
    if version > FORMAT_VERSION:
        raise TrainerError(f"{path} was written by a newer release of this trainer. Upgrade to open it.")
    for migrate in (_from_format_1, _from_format_2)[version - 1 :]:
        checkpoint = migrate(checkpoint)
    return checkpoint


def _from_format_2(checkpoint: dict[str, Any]) -> dict[str, Any]:
    if "target" in checkpoint["algorithm"]:
        checkpoint["algorithm"] |= {"paid_until": {}, "refill_size": 0}
    if (replay := checkpoint["replay"]) is not None:
        replay["end"] = max((end for _, _, end in replay["files"]), default=0)
    return checkpoint | {"torch_random": None, "acting_random": None, "recent_rewards": []}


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


def packed_window(window: Window) -> dict[str, Any]:
    episodes = [(float(one.reward), float(one.group_reward), bool(one.left_early)) for one in window.episodes]
    return {"lessons": window.lessons and dict(window.lessons), "episodes": episodes}


def unpacked_window(packed: dict[str, Any] | None) -> Window:
    if not packed:
        return Window()
    episodes = [Episode(own, group, 0, False, left_early=left) for own, group, left in packed["episodes"]]
    return Window(packed["lessons"], episodes)
