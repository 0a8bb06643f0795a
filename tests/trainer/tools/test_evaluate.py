"""`trainer eval` and `trainer export`, as installed."""

import contextlib
import json

import numpy as np
import pytest

from communicator.game import DECISION, DONE
from communicator.unity.agents import Behavior, Records, vector_sensor
from communicator.unity.client import Client, TrainerLeft
from tests.support.builders import make_settings, make_spec, make_steps
from tests.support.command import free_port, is_gone, wait_until, write_build
from tests.support.outside import ROOT, needs_posix
from tests.support.training import save
from trainer.collect.policy import Policy
from trainer.run.learner import Learner
from trainer.storage.folder import RunFolder
from trainer.tools.export import model_of
from trainer.tools.players import ModelPlayer, UnityModel

STORED = ROOT / "tests" / "stored_runs"
BALANCE_MODEL = STORED / "format-1" / "Balance.onnx"


def test_short_episodes_get_no_more_than_their_share(command):
    """One agent ends an episode at every step, worth 0. The other three take 40 steps, worth 1."""
    port, behavior = free_port(), Behavior("Any", [vector_sensor(8)], 2)
    evaluation = command.start_tool("eval", BALANCE_MODEL, "--episodes", 6, "--json", "--base-port", port)
    evaluation.wait_for("Press Play")
    game = Client(port)
    with contextlib.suppress(TrainerLeft):
        for step in range(100_000):
            ending = [0, 1, 2, 3] if step and not step % 40 else [0] * bool(step)
            ids, kinds = np.array([*ending, 0, 1, 2, 3]), np.array([DONE] * len(ending) + [DECISION] * 4)
            game.exchange([Records(behavior, ids, kinds, [np.zeros((len(ids), 8))], (ids > 0) * kinds)])
    figures = json.loads(evaluation.finish().out)["Any"]
    assert (figures["episodes"], figures["mean_reward"], figures["mean_length"]) == (6, 0.5, 20.5)


def test_a_live_run_is_scored_on_its_own_game_and_exported(command):
    flags = "--env", "sample:corridor", "--base-port", free_port(), "--autosave-seconds", 0.3
    trainer = command.start(ROOT / "configs" / "corridor.yaml", *flags, "--max-steps", 10**6, "--seed", 1)
    trainer.wait_for("Step: 20000")
    figures = json.loads(command.tool("eval", "ppo", "--episodes", 50, "--json").out)["Corridor"]
    assert figures["episodes"] == 50 and figures["mean_reward"] > 0.75  # which takes its memory
    family = trainer.descendants()
    trainer.process.kill()
    wait_until(lambda: all(map(is_gone, family)))  # the learner may be in the middle of a save
    assert "WARNING" not in trainer.err

    before = command.snapshot()
    command.tool("export", "results/ppo", "--output", "mine.onnx")
    assert (command.folder / "mine.onnx").is_file() and command.snapshot() == before


def test_a_seed_decides_a_score_and_a_model_that_does_not_fit_is_explained(command):
    first, second = (
        command.tool("eval", BALANCE_MODEL, "--env", "sample:balance", "--seed", 4).out for _ in range(2)
    )
    assert first == second and "Balance: 100 episodes" in first and "95% confidence" in first
    wrong = command.tool("eval", BALANCE_MODEL, "--env", "sample:corridor", code=1)
    assert "sensors [[8]] in it, [[4]] in the game" in wrong.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["eval", "nothing"], "There is no run"),
        (["eval", "nothing.onnx"], "no model at"),
        (["eval", "text.onnx"], "git lfs pull"),
        (["check", "text.onnx.txt"], "is no .demo or .onnx"),
    ],
)
def test_bad_input_gets_a_message(command, arguments, message):
    (command.folder / "text.onnx").write_text("version 1")
    assert message in command.tool(*arguments, code=1).err


@pytest.mark.parametrize(
    "stored", sorted(STORED.glob("format-3*/*/checkpoint.pt")), ids=lambda p: p.parent.name
)
def test_an_export_is_the_model_that_training_wrote(stored):
    assert model_of(stored).content == stored.parent.with_suffix(".onnx").read_bytes()


@pytest.mark.parametrize("name", ["format-1", "format-2"])
def test_an_older_checkpoint_is_exported_too(name):
    steps = make_steps(make_spec([8], 2), range(5), observations=[np.random.default_rng(0).random((5, 8))])
    contents = (
        model_of(STORED / name / "Balance/checkpoint.pt").content,
        (STORED / name / "Balance.onnx").read_bytes(),
    )
    memories = np.zeros((5, UnityModel(contents[1], name).memory_size), np.float32)
    new, old = (ModelPlayer(UnityModel(one, name), True, False).act(steps, memories)[0] for one in contents)
    np.testing.assert_allclose(new.continuous, old.continuous, atol=1e-6)


@pytest.mark.parametrize("for_barracuda", [False, True])
def test_an_exported_model_with_every_kind_of_sensor_acts_as_the_policy_does(tmp_path, for_barracuda):
    spec, random = make_spec([3, (3, 20, 20), (4, 2), 2], 2, (3, 2), goals=[3]), np.random.default_rng(0)
    steps = make_steps(
        spec, range(5), observations=[random.random((5, *s.shape)) for s in spec.observation_specs]
    )
    settings = make_settings(hidden_units=16, memory={"memory_size": 8})
    learner = Learner("Test", spec, settings, 0, print, uses_barracuda=for_barracuda)
    save(learner, RunFolder(tmp_path))
    model = UnityModel(model_of(tmp_path / "Test" / "checkpoint.pt").content, "model")
    policy = Policy(spec, learner.acting_graph(), random, deterministic=True)
    memories = random.random((5, 8), np.float32)
    ours, theirs = ModelPlayer(model, True).act(steps, memories), policy.act(steps, memories)
    for first, second in zip((*ours[0], ours[2]), (*theirs[0], theirs[2]), strict=True):
        np.testing.assert_allclose(first, second, atol=1e-5)


def test_a_game_that_quits_does_not_hold_up_the_others_episodes(command):
    def play(port, exchange_count):
        game, behavior, one = Client(port), Behavior("Any", [vector_sensor(8)], 2), np.zeros(1, int)
        with contextlib.suppress(TrainerLeft):
            for step in range(exchange_count):
                game.exchange([Records(behavior, one, one + step % 2 * DONE, [np.zeros((1, 8))], one)])
            game.quit()

    port = free_port()
    evaluation = command.start_tool("eval", BALANCE_MODEL, "--json", "--base-port", port, "--num-envs", 2)
    evaluation.wait_for("Press Play")
    play(port, 1)
    play(port + 1, 400)
    assert json.loads(evaluation.finish().out)["Any"]["episodes"] == 100


@needs_posix
def test_nor_does_a_build_that_quits(command):
    script = """
        if mkdir first; then timeout -s INT 2 $PYTHON -m unity_sample balance --fault endless "$@"; touch gone
        else until [ -e gone ]; do sleep 0.1; done; $PYTHON -m unity_sample balance "$@"; fi"""
    build = write_build(command.folder / "game.x86_64", script)
    result = command.tool("eval", BALANCE_MODEL, "--json", "--env", build, "--num-envs", 2)
    assert "has quit" in result.err and json.loads(result.out)["Balance"]["episodes"] == 100
