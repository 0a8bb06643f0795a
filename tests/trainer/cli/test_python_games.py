"""gym: and python: games, through the installed command."""

import json
import shutil

import pytest

from tests.support import python_games


@pytest.fixture
def command(command):
    shutil.copy(python_games.__file__, command.folder / "games.py")
    return command


def test_cartpole_is_learned_with_no_config_in_several_processes(command):
    command.run("--env", "gym:CartPole-v1", "--num-envs", 2, "--num-areas", 8, "--max-steps", 25000)
    scores = json.loads(command.tool("eval", "ppo", "--episodes", 16, "--json", "--deterministic").out)
    assert scores["CartPole-v1"]["mean_reward"] > 150


def test_frames_arguments_and_the_game_stay_with_the_run_and_its_model(command):
    frames = "--frame-stack", 2, "--image-size", "24x20", "--grayscale"
    game = "--env", "python:games:Counter", "--env-args", "length=3", "terminates=false"
    assert "an image of 24x20x2" in command.run("--max-steps", 30, *frames, *game).out
    command.run("--resume", "--max-steps", 60)
    episodes = {(row["reward"], row["length"], row["ended_by"]) for row in command.episodes("Counter")}
    assert episodes == {("6", "3", "interrupted")}
    assert "Mean reward 6 " in command.tool("eval", "results/ppo/Counter.onnx", "--episodes", 2, *game).out

    elsewhere = command.folder / "download"
    shutil.copytree(command.run_folder, elsewhere / "results" / "ppo")
    command.folder = elsewhere
    assert "not used on this machine before: --env python:games" in command.error("--resume")


@pytest.mark.parametrize(
    ("fault", "symptom"),
    [("crash", "exited with code 3"), ("raise", "ZeroDivisionError"), ("hang", "sent nothing for 4 seconds")],
)
def test_a_game_that_goes_wrong_is_restarted(command, fault, symptom):
    game = "--env", "python:games:Fragile", "--env-args", f"fault={fault}"
    finished = command.run("--max-steps", 600, "--timeout-wait", 4 if fault == "hang" else 60, *game)
    assert symptom in finished.err and "Saved Fragile at step 600" in finished.out
    assert {row["reward"] for row in command.episodes("Fragile")} == {"21"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["gym:CartPol-v1"], "Did you mean"),
        (["python:game:Counter"], "No module named 'game'"),
        (["python:games:Counter", "--env-args", "size=3"], "unexpected keyword argument 'size'"),
        (["gym:CartPole-v1", "--env-args", "3"], "KEY=VALUE"),
        (["sample:grid", "--frame-stack", 2], "frame_stack is for Python games"),
    ],
)
def test_mistakes_are_named(command, arguments, message):
    assert message in command.error("--env", *arguments)
