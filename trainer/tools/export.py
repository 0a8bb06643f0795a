"""`trainer export`: the model of any checkpoint, with no game."""

from pathlib import Path
from typing import Any, NamedTuple

import torch
from mlagents_envs.base_env import (
    ActionSpec,
    BehaviorSpec,
    DimensionProperty,
    ObservationSpec,
    ObservationType,
)

from trainer.config.behavior import NetworkSettings
from trainer.errors import TrainerError
from trainer.events import Emit, Notice
from trainer.networks.actor import Actor
from trainer.networks.export import unity_graph
from trainer.storage.checkpoints import read_checkpoint, reading
from trainer.storage.files import write_atomically
from trainer.storage.folder import file_name
from trainer.storage.layout import GOALS, OWN_ENCODER, Layout
from trainer.tools.runs import checkpoints_of, find_run


class Model(NamedTuple):
    behavior: str
    step: int
    content: bytes


def export(source: str, results_dir: str, checkpoint: str | None, output: Path, emit: Emit) -> None:
    """`source` is a run or a .pt file, and `output` a folder or an .onnx file."""
    paths = [Path(source).expanduser()]
    if paths[0].suffix.lower() == ".onnx":
        raise TrainerError(f"{source} is a model already. Give a run, or a .pt checkpoint.")
    if not paths[0].is_file():
        paths = [one.path for one in checkpoints_of(find_run(source, results_dir), checkpoint, emit).values()]
    names_a_file = output.suffix.lower() == ".onnx"
    if names_a_file and len(paths) > 1:
        raise TrainerError(f"{source} has {len(paths)} behaviors, so give --output a folder.")
    for model in map(model_of, paths):
        target = output if names_a_file else output / f"{file_name(model.behavior)}-{model.step}.onnx"
        write_atomically(target, model.content)
        emit(Notice(f"Exported {target}"))


def model_of(path: Path) -> Model:
    """For the package that the game had."""
    with reading(path):
        checkpoint = read_checkpoint(path, ["extrinsic"])
        layout: Layout = checkpoint["layout"]
        behavior, step = checkpoint.get("behavior", path.parent.name), checkpoint["step"]
        if layout.get(OWN_ENCODER):  # whose code a checkpoint must not be able to import
            return Model(behavior, step, checkpoint["model"].numpy().tobytes())
        if not {"observation shapes", GOALS} <= layout.keys():
            raise TrainerError(
                f"{path} is from mlagents-learn, and does not tell enough about its sensors. Use the .onnx "
                "beside it, or --resume the run with its game for a few steps."
            )
        actor = Actor(_spec(layout), _network(layout), squashed=layout["trainer_type"] == "sac")
        graph = unity_graph(actor, checkpoint.get("uses_barracuda", False), checkpoint.get("interface", ""))
        saved: dict[str, torch.Tensor] = checkpoint["networks"]
        actor.load_state_dict({name: saved[f"actor.{name}"] for name in actor.state_dict()})
        return Model(behavior, step, graph.serialize())


def _spec(layout: Layout) -> BehaviorSpec:
    sensors = [
        ObservationSpec(
            tuple(shape),
            (DimensionProperty.UNSPECIFIED,) * len(shape),
            ObservationType.GOAL_SIGNAL if index in (layout[GOALS] or ()) else ObservationType.DEFAULT,
            f"obs_{index}",
        )
        for index, shape in enumerate(layout["observation shapes"])
    ]
    return BehaviorSpec(sensors, ActionSpec(layout["continuous actions"], tuple(layout["discrete branches"])))


def _network(layout: Layout) -> NetworkSettings:
    names = ("hidden_units", "num_layers", "normalize", "vis_encode_type")
    values: dict[str, Any] = {name: layout[name] for name in names if layout.get(name) is not None}
    memory = {"memory_size": layout["memory_size"]} if layout["memory_size"] else None
    return NetworkSettings.model_validate(values | {"memory": memory})
