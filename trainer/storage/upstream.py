"""Turns a checkpoint of mlagents-learn into one of ours."""

import re
from pathlib import Path
from typing import Any

import onnx
import torch
from google.protobuf.message import DecodeError

from trainer.networks import attention
from trainer.storage.layout import GOALS
from trainer.storage.transplant import Tensors

_BODY = r"network_body\.(?:_body_endoder|linear_encoder)\."  # sic; older releases have the second name
_SENSES = r"network_body\.(?:observation_encoder\.)?"
_SENSOR = _SENSES + r"processors\.(\d+)\."
_ACTIONS = r"action_model\._continuous_distribution\."
# Each is matched at the start of a name. Their hidden layers are numbered with the activations in between.
_RENAMES: list[tuple[str, Any]] = [
    (_BODY + r"layers\.\d+\.hypernet\.([02])\.", r"encoder.steered.goal_layers.\1."),
    (_BODY + r"layers\.\d+\.hypernet\.5\.", "encoder.steered.generator."),
    (_BODY + r"(?:seq_)?layers\.(\d+)\.", lambda match: f"encoder.layers.{int(match[1]) // 2}."),
    (r"network_body\.lstm\.lstm\.", "encoder.memory."),
    (_SENSOR + r"sequential\.(\d+)\.layers\.1\.", r"senses.encoders.\1.convolutions.\2.first."),
    (_SENSOR + r"sequential\.(\d+)\.layers\.3\.", r"senses.encoders.\1.convolutions.\2.second."),
    (_SENSOR + r"(?:conv_layers|sequential)\.", r"senses.encoders.\1.convolutions."),
    (_SENSOR + r"dense\.(?:0\.)?", r"senses.encoders.\1.dense."),
    (_SENSOR + r"normalizer\.", r"scaling.normalizers.\1."),
    (_SENSOR + r"self_ent_encoder\.seq_layers\.0\.", r"buffers.\1."),
    (_SENSES + r"x_self_encoder\.seq_layers\.0\.", "senses.attention.own_encoding."),
    *(
        (_SENSES + rf"rsa\.fc_{theirs}\.", f"senses.attention.{ours}.")
        for theirs, ours in {"q": "query", "k": "key", "v": "value", "out": "output"}.items()
    ),
    (_ACTIONS + r"mu\.", "head.mean."),
    (_ACTIONS + r"log_sigma\.", "head.log_deviations."),
    (_ACTIONS + r"log_sigma$", "head.log_deviation"),
    (r"action_model\._discrete_distribution\.branches\.", "branches."),
]
_ENCODERS_BY_FIRST_KERNELS = {(16, 8): "simple", (32, 8): "nature_cnn", (16, 3): "resnet", (35, 3): "match3"}


def is_upstream(checkpoint: Any) -> bool:
    return isinstance(checkpoint, dict) and {"Policy", "global_step"} <= checkpoint.keys()


def converted(checkpoint: dict[str, Any], path: Path, signals: list[str]) -> dict[str, Any]:
    """Its layout has only the entries that can be told from the files."""
    actor = _renamed(checkpoint["Policy"])
    branches = _join_branches(actor)
    _split_embeddings(actor)
    _restate_normalizers(actor)
    layer_count = sum(bool(re.fullmatch(r"encoder\.layers\.\d+\.bias", name)) for name in actor)
    last_bias = actor[f"encoder.layers.{layer_count - 1}.bias"]
    if "encoder.steered.generator.bias" in actor:
        actor["encoder.steered.bias"] = actor.pop(f"encoder.layers.{layer_count - 1}.bias")

    is_sac, is_poca = "Optimizer:policy_optimizer" in checkpoint, "Optimizer:adam" in checkpoint
    cells = actor.get("encoder.memory.weight_hh_l0")
    layout: dict[str, Any] = {
        "trainer_type": "sac" if is_sac else "poca" if is_poca else "ppo",
        "continuous actions": len(actor.get("head.mean.bias", ())),
        "discrete branches": branches,
        "hidden_units": len(last_bias),
        "num_layers": layer_count,
        "memory_size": None if cells is None else 2 * cells.shape[1],
        "vis_encode_type": _image_encoder(actor),
    }
    if shapes := _sensor_shapes(path):
        layout["observation shapes"] = shapes
    if any(name.startswith("scaling.") for name in actor) or any(len(shape) == 1 for shape in shapes):
        layout["normalize"] = any(name.startswith("scaling.") for name in actor)
    if "encoder.steered.bias" not in actor:
        layout[GOALS] = None

    networks = {f"actor.{name}": tensor for name, tensor in actor.items()}
    # Only this kind of critic is built like ours.
    if layout["trainer_type"] == "ppo" and not any(
        re.match("senses|encoder.steered", name) for name in actor
    ):
        networks |= _critic(checkpoint.get("Optimizer:critic", {}), signals)
    (step,) = checkpoint["global_step"].values()
    return {"is_upstream": True, "layout": layout, "networks": networks, "step": int(step), "seconds": 0.0}


def _renamed(tensors: Tensors) -> Tensors:
    """Drops what has no counterpart, such as the constants for export."""
    renamed = {}
    for name, tensor in tensors.items():
        for pattern, replacement in _RENAMES:
            if re.match(pattern, name):
                renamed[re.sub(pattern, replacement, name, count=1)] = tensor
                break
    return renamed


def _numbers(tensors: Tensors, pattern: str) -> list[int]:
    return sorted(int(match[1]) for name in tensors if (match := re.fullmatch(pattern, name)))


def _join_branches(actor: Tensors) -> list[int]:
    numbers = _numbers(actor, r"branches\.(\d+)\.bias")
    sizes = [len(actor[f"branches.{number}.bias"]) for number in numbers]
    for part in ("weight", "bias") if numbers else ():
        actor[f"head.logits.{part}"] = torch.cat(
            [actor.pop(f"branches.{number}.{part}") for number in numbers]
        )
    return sizes


def _split_embeddings(actor: Tensors) -> None:
    """Theirs is one layer over the agent joined to an entity."""
    own_size = attention.SIZE if "senses.attention.own_encoding.bias" in actor else 0
    for index, sensor in enumerate(_numbers(actor, r"buffers\.(\d+)\.bias")):
        weight, bias = actor.pop(f"buffers.{sensor}.weight"), actor.pop(f"buffers.{sensor}.bias")
        actor[f"senses.attention.entity_embeddings.{index}.weight"] = weight[:, own_size:]
        actor[f"senses.attention.entity_embeddings.{index}.bias"] = bias
        if own_size:
            actor[f"senses.attention.own_embeddings.{index}.weight"] = weight[:, :own_size]
            actor[f"senses.attention.own_embeddings.{index}.bias"] = torch.zeros_like(bias)


def _restate_normalizers(actor: Tensors) -> None:
    for sensor in _numbers(actor, r"scaling\.normalizers\.(\d+)\.running_mean"):
        prefix = f"scaling.normalizers.{sensor}."
        count, mean, squares = (
            actor.pop(prefix + name) for name in ("normalization_steps", "running_mean", "running_variance")
        )
        values = {
            "count": count.expand(len(mean)),
            "mean": mean,
            "exact_mean": mean,
            "squared_deviations": squares,
            "inverse_deviation": (squares / count).rsqrt(),
        }
        actor |= {prefix + name: tensor for name, tensor in values.items()}


def _critic(theirs: Tensors, signals: list[str]) -> Tensors:
    heads = [f"value_heads.value_heads.{signal}." for signal in signals]
    if not all(f"{head}bias" in theirs for head in heads):
        return {}
    critic = {
        f"critic.{name}": tensor for name, tensor in _renamed(theirs).items() if name.startswith("encoder.")
    }
    for part in ("weight", "bias"):
        critic[f"critic.head.{part}"] = torch.cat([theirs[head + part] for head in heads])
    return critic | {"critic.unit": torch.ones(len(signals))}


def _image_encoder(actor: Tensors) -> str | None:
    for sensor in _numbers(actor, r"senses\.encoders\.(\d+)\.dense\.bias"):
        first = actor.get(f"senses.encoders.{sensor}.convolutions.0.weight")
        return "fully_connected" if first is None else _ENCODERS_BY_FIRST_KERNELS[len(first), first.shape[2]]
    return None


def _sensor_shapes(checkpoint: Path) -> list[list[int]]:
    """Only the model that was exported beside it tells where one vector sensor ends and the next begins."""
    folder = checkpoint.parent
    for path in filter(
        Path.is_file, [checkpoint.with_suffix(".onnx"), folder.parent / f"{folder.name}.onnx"]
    ):
        try:
            inputs = {value.name: value for value in onnx.load_from_string(path.read_bytes()).graph.input}
        except DecodeError:
            continue
        names = [f"obs_{index}" for index in range(sum(name.startswith("obs_") for name in inputs))]
        if set(names) <= set(inputs):
            return [
                [axis.dim_value for axis in inputs[name].type.tensor_type.shape.dim[1:]] for name in names
            ]
    return []
