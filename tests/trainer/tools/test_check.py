"""`trainer check`, as installed, on samples that are sound and on samples that are broken."""

import numpy as np
import pytest
from PIL import Image

from communicator.unity.client import Client
from tests.support.builders import make_spec, make_steps
from tests.support.command import free_port
from tests.support.demos import random_play, write_demo
from tests.support.outside import ROOT
from trainer.tools.players import RandomPlayer


def check(command, scene, *arguments, code=0):
    return command.tool("check", "--env", f"sample:{scene}", "--seconds", 1.5, *arguments, code=code).out


@pytest.mark.parametrize("scene", ["balance", "body", "corridor", "forage", "soccer"])
def test_a_sound_sample_has_no_problem(command, scene):
    assert check(command, scene).endswith("Nothing seems wrong.\n")
    assert not (command.folder / "results").exists()


def test_it_describes_a_behavior_and_saves_what_its_camera_saw(command):
    output = check(command, "grid")
    for fact in (
        "'CameraSensor': an image of 84x84",
        "branches of 5",
        "12 agents deciding",
        "Reward at random",
    ):
        assert fact in output
    colors = {color for _, color in Image.open(command.folder / "check" / "Grid-0.png").getcolors()}
    assert {(0, 0, 0), (0, 0, 255)} < colors


@pytest.mark.parametrize(
    ("scene", "fault", "problem"),
    [
        ("corridor", "endless", "No episode has ever ended: 12 agents are mid-episode, for up to"),
        ("balance", "one-step", "episodes lasted one decision"),
        ("balance", "no-reward", "The reward has been 0"),
        ("balance", "blank", "has shown every agent the same values every time: 0, 0"),
        ("balance", "huge", "reaches a size of"),
        ("grid", "blank", "one flat color"),
        ("grid", "frozen", "does not change"),
    ],
)
def test_a_broken_sample_has_just_that_problem(command, scene, fault, problem):
    output = check(command, scene, "--env-args", "--fault", fault, code=1)
    assert problem in output and output.count("Problem: ") == 1


def test_a_behavior_that_the_config_misnames_is_a_problem_both_ways(command):
    output = check(command, "balance", "--config", command.config("behaviors: {Ball: {}}"), code=1)
    assert "the config only has 'Ball'" in output and "only 'Balance' appeared" in output


@pytest.mark.parametrize(
    ("connects", "problem"), [(False, "No game has connected"), (True, "Decision Requester")]
)
def test_a_silent_game_is_a_problem(command, connects, problem):
    running = command.start_tool("check", "--base-port", port := free_port(), "--timeout-wait", 4)
    running.wait_for("Press Play")
    game = connects and Client(port)
    assert problem in running.finish(code=1).out and bool(game) == connects


def test_it_describes_a_demo_and_a_model(command):
    spec = make_spec([4], 1, (3,))
    output = command.tool("check", write_demo(command.folder / "a.demo", spec, random_play(spec, 30))).out
    assert "4 values" in output and "1 continuous; discrete branches of 3" in output
    output = command.tool("check", ROOT / "tests/stored_runs/format-3-ppo/Corridor.onnx").out
    assert "discrete branches of 4" in output and "Memory: 8." in output


def test_random_play_takes_every_allowed_action_and_no_other():
    steps = make_steps(make_spec(branches=(3, 2)), range(100), allowed=[True, False, True, False, True])
    actions = RandomPlayer(np.random.default_rng(0)).act(steps, None)[0]
    assert set(map(tuple, actions.discrete.tolist())) == {(0, 1), (2, 1)}
