"""SAC, sensors, memory and devices, through the installed command."""

import re

import numpy as np
import onnx
import pytest
import torch

from communicator.unity.conversation import STOP_REPLY
from tests.support import captures
from tests.support.command import raw_exchange
from tests.support.recorder import decode_capture
from trainer.experience import pictures
from trainer.experience.replay import Replay
from trainer.storage.replay_files import ReplayFiles

SAC = """
default_settings:
  trainer_type: sac
  hyperparameters: {batch_size: 16, steps_per_update: 1, save_replay_buffer: true}
  network_settings: {hidden_units: 8, vis_encode_type: match3}
"""


def replay_capture(command, name, *arguments):
    trainer, port = command.wait_for_editor(*arguments)
    with raw_exchange(port) as exchange:
        if [exchange(request) for request in captures.frames(name)[0]][-1] != STOP_REPLY:
            exchange(STOP_REPLY)
    trainer.finish()
    ((behavior, expected),) = captures.counted_episodes(name).items()
    rows = command.episodes(behavior)
    assert [(float(row["reward"]), int(row["length"]), row["ended_by"]) for row in rows] == expected
    return trainer, torch.load(command.run_folder / behavior / "checkpoint.pt")


def test_the_sensors_capture_replays_exactly_with_memory(command):
    settings = ["batch_size=32", "buffer_size=64", "memory={sequence_length: 8}", "hidden_units=16"]
    trainer, checkpoint = replay_capture(command, "sensors", *(f"--set={setting}" for setting in settings))
    assert "up to 4 entities of 3 values" in trainer.out
    assert checkpoint["algorithm"]["optimizers"]["policy"]["step_count"] > 10
    assert "recurrent_in" in [value.name for value in onnx.load(command.run_folder / "Seer.onnx").graph.input]


@pytest.mark.parametrize("name", ["visual", "visual_sdk2", "visual_sdk3", "visual_sdk4_develop"])
def test_each_visual_capture_replays_exactly_and_is_learned_from_unscrambled(command, name):
    flags = ["--float-image-order", "chw"] if name == "visual_sdk4_develop" else []
    trainer, checkpoint = replay_capture(command, name, command.config(SAC), *flags)
    assert ("--float-image-order" in trainer.out) == (name == "visual")
    assert checkpoint["uses_barracuda"] == (name == "visual_sdk2")

    spec = decode_capture(name)[0].steps[0].spec
    replay = Replay(spec, 1000, 1)
    ReplayFiles(replay, 1).read(command.run_folder / "Painter" / "replay", checkpoint["replay"], "Painter")
    rows, columns = np.mgrid[:6, :8]
    picture = np.stack([10 + 40 * rows, 5 + 30 * columns, np.full((6, 8), 200)])
    stored = zip(replay.observations(np.array([1])), spec.observation_specs, strict=True)
    images = [
        pictures.unpacked(planes, sensor.shape)[0] for planes, sensor in stored if len(sensor.shape) == 3
    ]
    assert len(images) == 4
    for image in images:
        np.testing.assert_allclose(image[-3:], picture if len(image) > 1 else picture.mean(0)[None], atol=0.5)


def test_sac_resumes_with_its_replay_and_temperature_in_two_games(command):
    arguments = (
        command.config(SAC),
        "--env",
        "sample:corridor",
        "--num-envs",
        2,
        "--set",
        "memory={sequence_length: 8}",
    )
    first = command.run(*arguments, "--max-steps", 600)
    assert "Learning on cpu." in first.out and "600 steps of experience, in about 1 MB" in first.out
    saved = {path: path.read_bytes() for path in command.run_folder.glob("Corridor/replay/*")}
    temperature = torch.load(command.run_folder / "Corridor/checkpoint.pt")["algorithm"]["log_temperatures"]

    second = command.run(*arguments, "--max-steps", 1200, "--resume")
    assert int(re.search(r"has (\d+) steps of saved experience", second.out)[1]) > 350
    assert saved and all(path.read_bytes() == content for path, content in saved.items())
    later = torch.load(command.run_folder / "Corridor/checkpoint.pt")["algorithm"]["log_temperatures"]
    assert later < 1.5 * temperature < 0


def test_a_buffer_too_large_for_the_machine_is_refused_and_leaves_no_run(command):
    config = command.config(
        "behaviors: {Grid: {trainer_type: sac, max_steps: 1e9, hyperparameters: {buffer_size: 1e9}}}"
    )
    assert "Lower buffer_size" in command.error(config, "--env", "sample:grid")
    assert not list(command.run_folder.glob("Grid*"))


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has a GPU")
def test_an_unusable_device_ends_the_run_before_play(command):
    assert "--torch-device cpu" in command.error("--env", "sample:balance", "--torch-device", "cuda:0")
    assert "cpu, cuda" in command.error("--env", "sample:balance", "--torch-device", "gpu")


def test_what_would_silently_spoil_a_run_is_pointed_out(command):
    config = command.config(
        "default_settings: {reward_signals: {rnd: {}}, batch_size: 4096, buffer_size: 99}"
    )
    flags = "--env", "sample:balance", "--max-steps", 200
    warnings = command.run(config, *flags, "--env-args", "--seed", 1, "--run-id", "mine").err
    assert "'--run-id' went to the game" in warnings and "--seed" not in warnings
    assert "does not learn from the game's reward" in warnings and "lower batch_size" in warnings
    copy = command.run(config, *flags, "--run-id", "copy", "--initialize-from", "results/ppo")
    assert "uses the networks of" in copy.out
    assert "--time-scale 1" in command.start("--slow").finish(code=2).err
